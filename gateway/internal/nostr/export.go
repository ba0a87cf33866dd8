package nostr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/nostrevent"
)

const (
	// skew is how far behind the clock of another gateway may be.
	skew = 24 * time.Hour
	// maxExports is the memory that the exports of one search may take.
	maxExports = 32 << 20
)

// Prepare follows UN-RFC 0026 section 5.2, but a chat line that answers nothing stays a chat line.
func (s *Source) Prepare(ctx context.Context, o network.Outgoing) (network.Prepared, error) {
	const commentTags = 7
	limits, err := s.relay.inform(ctx)
	if err != nil {
		return network.Prepared{}, err
	}
	place, err := s.answered(ctx, o.Parents)
	if err != nil {
		return network.Prepared{}, err
	}
	body := strings.TrimRight(nostrevent.LF(strings.ToValidUTF8(o.Body, "\uFFFD")), "\n")
	root, parent := targets(place)
	kind, tags, url := nostrevent.KindChat, []nostrevent.Tag{{marker, o.ID.String()}}, s.url
	if !o.Expires.IsZero() { // NIP-40
		tags = append(tags, nostrevent.Tag{"expiration", strconv.FormatInt(o.Expires.Unix(), 10)})
	}
	switch {
	case place.ID == "" && o.Chat:
	case place.ID == "":
		kind, tags = nostrevent.KindThread, append(tags, nostrevent.Tag{"title", cmp.Or(network.OneLine(o.Subject, network.MaxSubject), firstLine(body))})
	case parent.kind == strconv.Itoa(nostrevent.KindChat), s.repliesAsChat.Load(), exceeds(commentTags+len(tags), limits.maxTags):
		tags = append(tags, parent.pointer("q", url))
	default:
		kind, tags = nostrevent.KindComment, slices.Concat(tags, root.tags("E", "K", "P", url), parent.tags("e", "k", "p", url))
	}
	content := fmt.Sprintf("%s\n\n— %s (%.4s), on Unseenet", body, cmp.Or(network.OneLine(o.From, network.MaxFrom), "anonymous"), o.Author.Fingerprint())
	e, err := s.sign(kind, o.Now, content, tags...)
	if err != nil {
		return network.Prepared{}, err
	}
	if exceeds(utf8.RuneCountInString(content), limits.maxContent) || exceeds(len(nostrevent.Publish(e)), limits.maxMessage) {
		return network.Prepared{}, network.Refused{Why: "it is longer than the Nostr relay takes; send it in shorter parts"}
	}
	return network.Prepared{Bytes: e.JSON()}, nil
}

func exceeds(n, limit int) bool { return limit > 0 && n > limit }

// Send publishes the event. A relay keeps one of each id.
func (s *Source) Send(ctx context.Context, p network.Prepared) (network.Place, error) {
	e, err := nostrevent.Parse(p.Bytes)
	if err != nil {
		return network.Place{}, network.Stale{Why: err.Error()}
	}
	answer, err := s.relay.publish(ctx, e)
	if err != nil {
		return network.Place{}, err
	}
	if taken(answer) {
		return placeOf(e), nil
	}
	// A relay may judge an event before it sees that it has it from an attempt whose answer was lost.
	if served, err := s.Serves(ctx, []string{e.ID}); err != nil {
		return network.Place{}, err
	} else if len(served) > 0 {
		return placeOf(e), nil
	}
	return network.Place{}, s.refusal(e, answer.Text)
}

func taken(ok nostrevent.Answer) bool { return ok.Accepted || prefix(ok.Text) == "duplicate" }

// refusal says what follows from an "OK false". NIP-01 has no word for a bad date or too many tags, so those go by the text.
func (s *Source) refusal(e nostrevent.Event, reason string) error {
	why := "the Nostr relay refuses it: " + network.OneLine(reason, maxReason)
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(reason), word) })
	}
	switch word := prefix(reason); {
	case word == "error", word == "auth-required":
	case mentions("created_at", "creation date", "timestamp", "too old", "too far", "in the future", "in the past"):
		if passed(s.relay.now(), e.Time(), time.Minute) {
			return network.Stale{Why: why}
		}
		why += "; check the gateway's clock"
	case e.Kind == nostrevent.KindComment && mentions("tags", "kind"):
		s.repliesAsChat.Store(true)
		return network.Stale{Why: why}
	case word == "blocked", word == "restricted":
		s.joining.doubt()
		return network.Refused{Why: why}
	case word == "invalid", word == "pow", word == "mute", word == "unsupported", word == "deleted":
		return network.Refused{Why: why}
	}
	return errors.New(why)
}

// Exports compares the tag itself, since relays index only those of one letter (UN-RFC 0026 section 6.1).
// Any member can write the tag. A flood of it must not stop all exports, so then only the gateway's own are given.
func (s *Source) Exports(ctx context.Context, since time.Time) ([]network.Message, error) {
	f := s.said()
	exports, err := s.marked(ctx, f, since)
	if errors.Is(err, errTooMany) {
		f.Authors = []string{s.relay.public}
		exports, err = s.marked(ctx, f, since)
	}
	return exports, err
}

var errTooMany = errors.New("the gateway has sent too many messages to the Nostr group lately to search them; lower export_per_hour")

func (s *Source) marked(ctx context.Context, f nostrevent.Filter, since time.Time) ([]network.Message, error) {
	var stamps []stamp
	weight := 0
	w := walk{
		relay: s.relay, filter: f, floor: max(0, since.Add(-skew).Unix()),
		wanted: func(e nostrevent.Event) bool { return e.Has(marker) },
		visit: func(st stamp) {
			if weight += st.weight; weight <= s.exportsRoom {
				stamps = append(stamps, st)
			}
		},
	}
	if err := w.run(ctx); err != nil {
		return nil, err
	}
	if weight > s.exportsRoom {
		return nil, errTooMany
	}
	slices.SortFunc(stamps, stamp.compare)
	var exports []network.Message
	for weight = 0; len(stamps) > 0; {
		ids := batch(stamps)
		events, err := s.relay.fetch(ctx, ids...)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if e := events[id]; f.Matches(e) && e.Has(marker) {
				if m, ok := convert(e, s.relay.now()); ok {
					exports, weight = append(exports, m), weight+len(m.Body)
				}
			}
		}
		if stamps = stamps[len(ids):]; weight > s.exportsRoom {
			return nil, errTooMany
		}
	}
	return exports, nil
}

// Retract asks the relay to delete an event of the gateway's own (UN-RFC 0026 section 6.1). One that is gone needs nothing.
func (s *Source) Retract(ctx context.Context, id string) error {
	events, err := s.relay.fetch(ctx, id)
	if err != nil || events[id].ID == "" {
		return err
	}
	if events[id].PubKey != s.relay.public {
		return network.Refused{Why: "another account sent that message to Nostr, and only it can take the message back"}
	}
	// A deletion that is dated before its event may not count.
	at := time.Unix(max(s.relay.now().Unix(), events[id].CreatedAt+1), 0)
	deletion, err := s.sign(nostrevent.KindDeletion, at, "", nostrevent.Tag{"e", id}, nostrevent.Tag{"k", strconv.Itoa(events[id].Kind)})
	if err != nil {
		return err
	}
	answer, err := s.relay.publish(ctx, deletion)
	if err != nil || taken(answer) {
		return err
	}
	return s.refusal(deletion, answer.Text)
}
