package usenet

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
)

const day = 24 * time.Hour

func lists(t *testing.T, r *networktest.Reader, want ...string) {
	t.Helper()
	if got := idsOf(r.Must(t)); !slices.Equal(got, want) {
		t.Fatalf("it lists %d, not %d: %.300s", len(got), len(want), strings.Join(got, " "))
	}
}

func TestItCrossesHolesOfMillions(t *testing.T) {
	p := new(provider)
	ids := p.add(time.Now(), 1, 900, 5_000_000, 5_000_002)
	r := p.reader(t, Options{})
	lists(t, r, ids...)
	lists(t, r)
	ids = p.add(time.Now(), 8_000_000)
	lists(t, r)
	lists(t, r, ids...)
}

func TestAFirstListingFindsItsDateWithoutReadingAll(t *testing.T) {
	p, now := new(provider), time.Now()
	p.add(now.Add(-100*day), upTo(1, 3000)...)
	ids := p.add(now, upTo(3001, 3300)...)
	p.add(now.Add(3000*day), 1500, 1501) // where the search looks first
	r := p.reader(t, Options{})
	r.Since = now.Add(-day)
	if lists(t, r, ids...); p.count("XOVER") > 12 || p.count("ARTICLE") != len(ids) {
		t.Errorf("it asked for %d overviews and %d articles", p.count("XOVER"), p.count("ARTICLE"))
	}
	lists(t, r, p.add(now.Add(-100*day), 3301)...)
}

func TestLastCountsArticlesAndAPassTakesMaxPerRun(t *testing.T) {
	p := new(provider)
	ids := p.add(time.Now(), 1, 2, 50, 51, 700)
	from := func(last int, o Options) *networktest.Reader {
		r := p.reader(t, o)
		r.Source.(*Source).Last = last
		return r
	}
	lists(t, from(9, Options{}), ids...)
	r := from(3, Options{MaxPerRun: 130})
	lists(t, r, ids[2:]...)
	for pass := range slices.Chunk(p.add(time.Now(), upTo(701, 1000)...), 130) {
		lists(t, r, pass...)
	}
	lists(t, r)
}

func TestItResumesAfterAnotherProgramsNumber(t *testing.T) {
	p := new(provider)
	ids := p.add(time.Now(), 1, 2, 3)
	r := p.reader(t, Options{})
	r.Cursor = Resume(2)
	lists(t, r, ids[2])
}

func TestARenumberingLosesNothingAndBringsNoHistory(t *testing.T) {
	for _, shift := range []int64{-900, -1, 1, 2, 90_000} {
		p, now := new(provider), time.Now()
		p.add(now.Add(-50*day), 1001, 1002)
		known := p.add(now, 1003)
		r := p.reader(t, Options{})
		r.Since = now.Add(-20 * day)
		lists(t, r, known...)
		news := append(p.add(now, 1004), p.add(now.Add(-9*day), 1005)...)
		moved := map[int64]held{}
		for n, a := range p.articles {
			moved[n+shift] = a
		}
		p.articles = moved
		lists(t, r, append(known, news...)...)
		lists(t, r)
	}
}

func TestExpiryAndAnEmptyMomentAreNoRenumbering(t *testing.T) {
	p, now := new(provider), time.Now()
	r := p.reader(t, Options{})
	lists(t, r)
	lists(t, r, p.add(now, 1, 2)...)
	all := p.articles
	p.articles = nil
	lists(t, r)
	p.articles = all
	delete(all, 2)
	lists(t, r, p.add(now.Add(-9*day), 3)...)
	clear(all)
	lists(t, r, p.add(now, 40)...)
}

func TestAGroupThatSeemedEmptyAtFirstBringsNoHistory(t *testing.T) {
	p := new(provider)
	r := p.reader(t, Options{})
	r.Since = time.Now().Add(-day)
	lists(t, r)
	p.add(time.Now().Add(-50*day), 500)
	lists(t, r, p.add(time.Now(), 501)...)
}

func TestAnArticleThatIsCountedBeforeItIsListedIsNotMissed(t *testing.T) {
	p := &provider{quirk: func(command string) string { return map[string]string{"GROUP " + group: "211 2 1 2"}[command] }}
	r := p.reader(t, Options{})
	lists(t, r, p.add(time.Now(), 1)...)
	lists(t, r, p.add(time.Now(), 2)...)
}

func TestOneWithheldArticleIsSetAsideAndASpentAccountLosesNone(t *testing.T) {
	refused := map[string]string{"ARTICLE 2": "502 not for you"}
	p := &provider{quirk: func(command string) string {
		if command == "ARTICLE 4" && len(refused) > 0 {
			refused["ARTICLE 3"], refused["ARTICLE 4"], refused["ARTICLE 5"] = "502 quota", "502 quota", "502 quota"
		}
		return refused[command]
	}}
	ids := p.add(time.Now(), upTo(1, 5)...)
	r := p.reader(t, Options{})
	if messages, err := r.Pass(t); err == nil || !slices.Equal(idsOf(messages), ids[:3]) || !strings.Contains(messages[1].Fault, "not for you") {
		t.Fatalf("it lists %+v: %v", messages, err)
	}
	clear(refused)
	lists(t, r, ids[3], ids[4], ids[1])
}

func TestAWithheldNewestArticleHoldsUpNothing(t *testing.T) {
	for said, shown := range map[string]int{"451 0 cancelled": 0, "502 Read access denied for this article": 1} {
		p := new(provider)
		ids := p.add(time.Now(), 1, 2)
		p.quirk = func(command string) string {
			return map[string]string{"ARTICLE 2": said, "STAT 2": said, "STAT " + ids[1]: said}[command]
		}
		r := p.reader(t, Options{})
		lists(t, r, ids[:1+shown]...)
		lists(t, r)
		lists(t, r, p.add(time.Now(), 3)...)
	}
}

func TestAnArticleThatLagsBehindLaterOnesIsNotMissed(t *testing.T) {
	now, lagging := time.Now(), map[string]string{"ARTICLE 3": "430 no such article"}
	p := &provider{quirk: func(command string) string { return lagging[command] }}
	r := p.reader(t, Options{Now: func() time.Time { return now }})
	lists(t, r, p.add(now, 1)...)
	ids := p.add(now, 3, 5)
	lists(t, r, ids[1])
	lists(t, r, p.add(now, 2)...)
	clear(lagging)
	now = now.Add(day)
	lists(t, r, ids[0])
	p.heard = nil
	if lists(t, r); p.count("XOVER") > 0 {
		t.Errorf("it still asks %q", p.heard)
	}
}

func TestASpentAccountLosesNoCancel(t *testing.T) {
	said := map[string]string{
		"GROUP control.cancel": "211 1 1 1", "XHDR Newsgroups 1-1": "221 follows\n1 " + group + "\n.", "HEAD 1": "502 quota",
	}
	r := (&provider{quirk: func(command string) string { return said[command] }}).reader(t, Options{})
	lists(t, r)
	said["HEAD 1"] = "221 follows\nMessage-ID: <c@b>\nControl: cancel <a@b>\nCancel-Key: sha1:a\n."
	lists(t, r, "<c@b>")
	lists(t, r)
}

func TestACancelFarBackIsPassedOnlyIfTheNewestIsGiven(t *testing.T) {
	const cancel = "221 follows\nMessage-ID: <c@b>\nControl: cancel <a@b>\nCancel-Key: sha1:a\n."
	for newest, want := range map[string][]string{"502 quota": {"<c@b>"}, "221 follows\nMessage-ID: <d@b>\n.": nil} {
		said := map[string]string{"GROUP control.cancel": "211 1 1 1", "XHDR Newsgroups 1-1": "221 follows\n1 " + group + "\n.", "HEAD 1": "502 quota"}
		r := (&provider{quirk: func(command string) string { return said[command] }}).reader(t, Options{})
		lists(t, r)
		said["GROUP control.cancel"], said["HEAD 1500"] = "211 1500 1 1500", newest
		said["XHDR Newsgroups 1-1000"], said["XHDR Newsgroups 1001-1500"] = said["XHDR Newsgroups 1-1"], "221 follows\n."
		lists(t, r)
		said["HEAD 1"] = cancel
		lists(t, r, want...)
	}
}

func TestOnlyAnAnswerShowsThatAnArticleWasNotTaken(t *testing.T) {
	for said, declined := range map[string]bool{"436 later": true, "437 rate limit": true, "437 no valid newsgroups": true, "no answer": false} {
		p := &provider{quirk: func(command string) string {
			if strings.HasPrefix(command, "IHAVE") {
				return said
			}
			return ""
		}}
		source := open(t, Options{Dial: p.dial, IHave: true}, group)
		prepared, err := source.Prepare(t.Context(), networktest.Outgoing(t.Name()))
		must(t, err)
		if _, err := source.Send(t.Context(), prepared); err == nil || errors.As(err, new(network.Declined)) != declined {
			t.Errorf("%s gives %#v", said, err)
		}
	}
}

func TestAnArticleFarLargerThanItsOverviewSaysHoldsUpNoOther(t *testing.T) {
	for _, size := range []int{maxArticle, 17 << 20} {
		p := new(provider)
		ids := p.add(time.Now(), 1, 2)
		p.articles[1] = held{ids[0], time.Now(), strings.Repeat("x", size)}
		r := p.reader(t, Options{})
		if lists(t, r, ids...); r.Seen[ids[0]].Fault == "" || r.Seen[ids[1]].Fault != "" {
			t.Errorf("it lists %+v", r.Seen)
		}
	}
}

// recording is a connection that plays what a server said, whatever it is asked.
type recording struct {
	net.Conn
	io.Reader
}

func (r recording) Read(p []byte) (int, error) { return r.Reader.Read(p) }
func (recording) Write(p []byte) (int, error)  { return len(p), nil }
func (recording) Close() error                 { return nil }
func (recording) SetDeadline(time.Time) error  { return nil }

func FuzzList(f *testing.F) {
	f.Add("200 a\n200 b\n211 1 1 1\n224 c\n1\ts\tf\td\t<a@b>\t\t9\t1\n.\n220 d\nMessage-ID: <a@b>\n\ntext\n.\n"+
		"211 1 1 1\n225 e\n1 local.test\n.\n221 f\nMessage-ID: <c@b>\nControl: cancel <a@b>\nCancel-Key: sha1:a\n.\n", "", uint8(0))
	f.Add("200 a\n200 b\n211 9 1 999\n430 c\n223 0 <a@b>\n423 d\n", `{"V":1,"Next":3,"Number":2,"Anchor":"<a@b>","Gaps":[{"Number":1}]}`, uint8(2))
	f.Fuzz(func(t *testing.T, said, stored string, last uint8) {
		dial := func(context.Context, string) (net.Conn, error) {
			return recording{Reader: strings.NewReader(said)}, nil
		}
		source := open(t, Options{Dial: dial}, group)
		source.Last = int(last)
		page, err := source.List(t.Context(), []byte(stored), time.Time{})
		if _, unread := readCursor(page.Cursor); err == nil && (unread != nil || page.Cursor == nil) {
			t.Errorf("its cursor is %q", page.Cursor)
		}
		for _, m := range page.Messages {
			checkMessage(t, m)
		}
	})
}
