package relay

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/coder/websocket"

	"unseenet-box/internal/nostrevent"
)

// Person gives the key that goes with a name.
func Person(name string) nostrevent.Secret { return sha256.Sum256([]byte(name)) }

// Event signs an event of a group, or of none if that is "".
func Event(author nostrevent.Secret, group string, kind int, at time.Time, content string, tags ...nostrevent.Tag) nostrevent.Event {
	if group != "" {
		tags = append([]nostrevent.Tag{{"h", group}}, tags...)
	}
	e, _ := author.Sign(nostrevent.Event{Kind: kind, CreatedAt: at.Unix(), Content: content, Tags: tags}) // Person's keys are good
	return e
}

// Group makes a public group, whose name is its id. Tags are added to its metadata.
func (r *Relay) Group(t testing.TB, id string, tags ...nostrevent.Tag) {
	t.Helper()
	r.replace(t, nostrevent.KindMetadata, id, append(tags, nostrevent.Tag{"name", id}, nostrevent.Tag{"about", "All about " + id}))
}

// Members publishes a group's member list, of public keys in hex.
func (r *Relay) Members(t testing.TB, group string, members ...string) {
	t.Helper()
	var tags []nostrevent.Tag
	for _, member := range members {
		tags = append(tags, nostrevent.Tag{"p", member})
	}
	r.replace(t, nostrevent.KindMembers, group, tags)
}

// replace dates the event after the one that it replaces.
func (r *Relay) replace(t testing.TB, kind int, group string, tags []nostrevent.Tag) {
	t.Helper()
	at := time.Now()
	for _, old := range r.Find(t, nostrevent.Filter{Kinds: []int{kind}, Tags: map[string][]string{"d": {group}}}) {
		at = time.Unix(max(at.Unix(), old.CreatedAt+1), 0)
	}
	r.Write(t, Event(r.Key, "", kind, at, "", append([]nostrevent.Tag{{"d", group}}, tags...)...))
}

// Say writes a chat line as a person, now.
func (r *Relay) Say(t testing.TB, group, person, text string) nostrevent.Event {
	t.Helper()
	e := Event(Person(person), group, nostrevent.KindChat, time.Now(), text)
	r.Write(t, e)
	return e
}

// Write returns once the relay has accepted the events. It goes round the front.
func (r *Relay) Write(t testing.TB, events ...nostrevent.Event) {
	t.Helper()
	ask, done := r.connect(t)
	defer done()
	for _, e := range events {
		if said := ask(nostrevent.Publish(e), nostrevent.OK); !said[len(said)-1].Accepted {
			t.Fatalf("the relay refuses %s: %s", e.JSON(), said[len(said)-1].Text)
		}
	}
}

// Find gives all that the relay holds of a filter, oldest first, so long as no second has 500. It goes round the front.
func (r *Relay) Find(t testing.TB, f nostrevent.Filter) []nostrevent.Event {
	t.Helper()
	ask, done := r.connect(t)
	defer done()
	found := map[string]nostrevent.Event{}
	for f.Limit = 500; ; {
		before, oldest := len(found), int64(1<<62)
		said := ask(nostrevent.Request("find", f), nostrevent.End)
		for _, answer := range said[:len(said)-1] {
			found[answer.Event.ID], oldest = answer.Event, min(oldest, answer.Event.CreatedAt)
		}
		if len(said) <= f.Limit || len(found) == before {
			return slices.SortedFunc(maps.Values(found), func(a, b nostrevent.Event) int { return a.Time().Compare(b.Time()) })
		}
		f.Until = new(oldest + 1)
	}
}

// Holds gives a group's threads, comments and chat, oldest first.
func (r *Relay) Holds(t testing.TB, group string) []nostrevent.Event {
	t.Helper()
	kinds := []int{nostrevent.KindChat, nostrevent.KindThread, nostrevent.KindComment}
	return r.Find(t, nostrevent.Filter{Kinds: kinds, Tags: map[string][]string{"h": {group}}})
}

// connect's ask gives the events that come, and then the answer with the last label.
func (r *Relay) connect(t testing.TB) (ask func(say []byte, last nostrevent.Label) []nostrevent.Answer, done func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	conn, err := dial(ctx, r.behind)
	must(t, err)
	ask = func(say []byte, last nostrevent.Label) (said []nostrevent.Answer) {
		t.Helper()
		must(t, conn.Write(ctx, websocket.MessageText, say))
		for {
			_, text, err := conn.Read(ctx)
			must(t, err)
			switch answer, _ := nostrevent.ParseAnswer(text); answer.Label {
			case last:
				return append(said, answer)
			case nostrevent.Found:
				said = append(said, answer)
			default:
				t.Fatalf("the relay answers %s to %s", text, say)
			}
		}
	}
	return ask, func() { _ = conn.CloseNow(); cancel() }
}

func dial(ctx context.Context, url string) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // the library closes it
	if err == nil {
		conn.SetReadLimit(-1)
	}
	return conn, err
}
