package nostr

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/nostrevent"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func key() nostrevent.Secret { return nostrevent.Secret{31: 7} }

// offline is a source that has read its relay's document, and can reach nothing.
func offline(t testing.TB, id string, limits information) *Source {
	t.Helper()
	r, err := NewRelay(Options{URL: "ws://127.0.0.1:6969", Secret: key(), Dial: func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed }})
	must(t, err)
	r.document = limits
	r.document.key = key().Public()
	s, err := r.Source(id, "")
	must(t, err)
	return s
}

type sample struct {
	Case    string
	Event   nostrevent.Event
	Article string
	parsed  *article.Article
}

// samples are what the reference gateway did.
func samples(t testing.TB, name string) []sample {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	must(t, err)
	var file struct{ Cases []sample }
	must(t, json.Unmarshal(text, &file))
	for i := range file.Cases {
		file.Cases[i].parsed, err = article.Read([]byte(file.Cases[i].Article))
		must(t, err)
	}
	return file.Cases
}

func imported(m network.Message) article.Message {
	return article.Message{Body: m.Body, Headers: append([]article.Header{
		{Name: "From", Value: m.From}, {Name: "Subject", Value: m.Subject}, {Name: "Origin-Network", Value: "nostr"},
		{Name: "Origin-ID", Value: m.ID}, {Name: "Origin-From", Value: m.Author}, {Name: "Origin-Proof", Value: m.Proof},
	}, m.Headers...)}
}

func TestImportsAsTheReferenceDoes(t *testing.T) {
	articles := map[string]string{}
	for _, c := range samples(t, "nostr-import.json") {
		want := c.parsed
		articles[c.Event.ID] = want.ID.String()
		m, ok := convert(c.Event, c.Event.Time())
		if len(m.Retracts) > 0 {
			if want.Get("Control") != "cancel "+articles[m.Retracts[0]] {
				t.Errorf("%s: it retracts %v", c.Case, m.Retracts)
			}
			continue
		}
		if !ok || m.Inherits != (c.Case == "comment") {
			t.Fatalf("%s: %+v", c.Case, m)
		}
		var references []string
		for _, parent := range m.Parents {
			references = append(references, articles[parent])
		}
		got := imported(m).With("References", strings.Join(references, " "))
		if !m.Expires.IsZero() {
			got = got.With("Expires", m.Expires.Format(time.RFC1123Z))
		}
		for _, name := range []string{"From", "Subject", "References", "Expires", "Message-Kind", "Nostr-Kind", "Origin-ID", "Origin-Date", "Origin-From", "Origin-Proof"} {
			later := name == "From" && want.Get(name) == "user-a" || name == "Subject" && m.Inherits
			if !later && got.Get(name) != want.Get(name) {
				t.Errorf("%s: %s is %q, not %q", c.Case, name, got.Get(name), want.Get(name))
			}
		}
		// The reference adds a line for a picture, which breaks its proof.
		if nostrevent.CheckProof(got) != nostrevent.Proven || (nostrevent.CheckProof(want.Message) == nostrevent.Proven) == (c.Case == "link to a picture") {
			t.Errorf("%s: a proof is misjudged", c.Case)
		}
	}
}

func TestExportsAsTheReferenceDoes(t *testing.T) {
	places := map[string]network.Place{}
	for _, c := range samples(t, "nostr-import.json") {
		places[c.parsed.ID.String()] = placeOf(c.Event)
	}
	source := offline(t, "sample-3eb2", information{})
	for _, c := range samples(t, "nostr-export.json") {
		a := c.parsed
		o := network.Outgoing{
			ID: a.ID, Author: a.Author, From: a.Get("From"), Subject: a.Get("Subject"), Body: a.Body,
			Chat: a.Get("Message-Kind") == "chat", Now: c.Event.Time(),
		}
		for _, reference := range a.References() {
			o.Parents = append(o.Parents, places[reference])
		}
		if o.Chat && o.Parents == nil { // the reference makes a thread without a title of it
			c.Event.Kind, c.Event.Tags = nostrevent.KindChat, c.Event.Tags[:2]
		}
		want, err := key().Sign(c.Event)
		must(t, err)
		if p, err := source.Prepare(t.Context(), o); err != nil || string(p.Bytes) != string(want.JSON()) {
			t.Errorf("got %s, %v\nwant %s", p.Bytes, err, want.JSON())
		}
	}
}

func TestConvertsOddEvents(t *testing.T) {
	now, id := time.Unix(1_800_000_000, 0).UTC(), strings.Repeat("a", 64)
	type tags = []nostrevent.Tag
	type outcome struct {
		subject string
		parents []string
		expires time.Duration
		fault   bool
	}
	for name, c := range map[string]struct {
		kind    int
		content string
		tags    tags
		want    *outcome
	}{
		"no title":            {11, "\n \nFirst\tline\r\nsecond", tags{{"title"}, {}}, &outcome{subject: "First line"}},
		"a title of tricks":   {11, "x", tags{{"title", "a\r\nControl: \u202eb\x00"}}, &outcome{subject: "a Control: b"}},
		"a long title":        {11, "x", tags{{"title", strings.Repeat("æ", 300)}}, &outcome{subject: strings.Repeat("æ", 255) + "…"}},
		"no content":          {11, " \n", tags{{"title", "x"}}, &outcome{fault: true}},
		"e before q":          {9, "x", tags{{"q", strings.Repeat("b", 64)}, {"e", id}}, &outcome{parents: []string{id}}},
		"a comment of a page": {1111, "x", tags{{"E", "https://example.org"}, {"e", id}}, &outcome{subject: "Re: x", parents: []string{id}}},
		"expired":             {9, "x", tags{{"expiration", "1800000000"}}, nil},
		"expires in years":    {9, "x", tags{{"expiration", "9000000000000000000"}}, &outcome{expires: network.MaxUnarchived}},
		"expires unreadably":  {9, "x", tags{{"expiration", "soon"}}, &outcome{expires: network.MaxUnarchived}},
		"an empty marker":     {9, "x", tags{{"unseenet"}}, nil},
		"not text":            {9, "a\x00", nil, &outcome{fault: true}},
		"deletes nothing":     {5, "", tags{{"e", "x"}}, nil},
	} {
		m, ok := convert(nostrevent.Event{ID: id, PubKey: id, Kind: c.kind, Content: c.content, Tags: c.tags}, now)
		var got *outcome
		if ok {
			got = &outcome{subject: m.Subject, parents: append([]string(nil), m.Parents...), fault: m.Fault != ""}
			if !m.Expires.IsZero() {
				got.expires = m.Expires.Sub(now)
			}
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestClassesRefusals(t *testing.T) {
	for want, reasons := range map[string][]string{
		"refused": {"blocked: banned", "restricted: not a member", "invalid: too large", "pow: 20 bits", "mute: nobody listens"},
		"stale":   {"invalid: event creation date is too far off", "blocked: event too old", "blocked: too many indexable tags"},
		"wait":    {"error: the timestamp column is locked", "auth-required: who?", "", "a new word: no"},
	} {
		for _, reason := range reasons {
			err, got := offline(t, "g", information{}).refusal(nostrevent.Event{Kind: nostrevent.KindComment}, reason), "wait"
			if errors.As(err, new(network.Refused)) {
				got = "refused"
			} else if errors.As(err, new(network.Stale)) {
				got = "stale"
			}
			if got != want {
				t.Errorf("%q is %s, not %s", reason, got, want)
			}
		}
	}
	fresh := nostrevent.Event{CreatedAt: time.Now().Unix()}
	if err := offline(t, "g", information{}).refusal(fresh, "invalid: created_at too late"); !strings.Contains(err.Error(), "clock") {
		t.Errorf("signing anew cannot mend a wrong clock, but it gives %v", err)
	}
}

func TestKeepsToPublishedLimits(t *testing.T) {
	limits, err := parseInformation([]byte(`{"pubkey":"` + key().Npub() + `","supported_nips":["x",77],"limitation":{"max_content_length":99,"max_event_tags":6}}`))
	if err != nil || limits != (information{key: key().Public(), inventories: true, maxContent: 99, maxTags: 6}) {
		t.Fatalf("%+v, %v", limits, err)
	}
	source := offline(t, "g", limits)
	if _, err := source.Prepare(t.Context(), network.Outgoing{Body: strings.Repeat("x", 99)}); !errors.As(err, new(network.Refused)) {
		t.Errorf("a text that is too long gives %v", err)
	}
	p, err := source.Prepare(t.Context(), network.Outgoing{Body: "x", Parents: []network.Place{{ID: "a", Thread: "11"}}})
	if e, _ := nostrevent.Parse(p.Bytes); err != nil || e.Kind != nostrevent.KindChat {
		t.Errorf("a reply is %s, %v", p.Bytes, err)
	}
}

func TestNamesGroups(t *testing.T) {
	for _, c := range [][4]string{
		{"", "Table.Mesh æ", "", "nostr.table-mesh--"}, {"test.nostr", "x9", "pyramid.mesh", "test.nostr.pyramid.mesh"},
		{"", "_", "", ""}, {"", "_", "all", "nostr.all"}, {"", "", "x", ""}, {"", "relay'id", "", ""}, {"", strings.Repeat("a", 123), "", ""},
	} {
		if got, err := GroupName(c[0], c[1], c[2]); got != c[3] || (err != nil) != (got == "") {
			t.Errorf("%q gives %q, %v", c, got, err)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(uint8(0), int64(0), "a\r\r\nb\n\n", "title", "x\u2028y")
	f.Add(uint8(1), int64(1<<62), "\u2028<\x7f\b", "e", strings.Repeat("a", 64))
	f.Add(uint8(2), int64(-1), "x\r", "expiration", "\xff")
	f.Fuzz(func(t *testing.T, kind uint8, at int64, content, tag, value string) {
		e, err := key().Sign(nostrevent.Event{Kind: []int{11, 1111, 9, 5}[kind%4], CreatedAt: at, Content: content, Tags: []nostrevent.Tag{{tag, value}}})
		must(t, err)
		m, ok := convert(e, time.Unix(1_800_000_000, 0))
		if !ok || m.From == "" {
			return
		}
		raw, err := imported(m).Bytes()
		must(t, err)
		read, err := article.ParseMessage(raw)
		must(t, err)
		if m.Proof != "" && nostrevent.CheckProof(read) != nostrevent.Proven || utf8.RuneCountInString(m.Subject) > network.MaxSubject {
			t.Errorf("its proof fails, or its subject is too long:\n%q", raw)
		}
	})
}

func FuzzDocuments(f *testing.F) {
	f.Add([]byte(`{"self":"` + key().Public() + `","name":"a\nb","limitation":{"max_event_tags":1}}`))
	f.Add((&cursor{Format: cursorFormat, Serial: 3}).bytes())
	f.Fuzz(func(t *testing.T, text []byte) {
		if document, err := parseInformation(text); err == nil && !nostrevent.IsHex(document.key) {
			t.Errorf("the relay's key is %q", document.key)
		}
		if name := nameIn(string(text)); strings.ContainsAny(name, "\r\n\x00") || utf8.RuneCountInString(name) > network.MaxFrom {
			t.Errorf("the name is %q", name)
		}
		if c := parseCursor(text); c != (cursor{Format: cursorFormat}) && !slices.Equal(c.bytes(), text) {
			t.Error("a cursor is not written as it was read")
		}
	})
}
