package usenet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
)

func TestItReadsFromAProviderThatCannotListItsCapabilities(t *testing.T) {
	in := false
	p := &provider{quirk: func(command string) string {
		switch {
		case command == "AUTHINFO USER ann":
			return "381 more"
		case command == "AUTHINFO PASS two words":
			in = true
			return "281 welcome"
		case !in:
			return "480 log in"
		case command == "CAPABILITIES":
			return "400 unrecognized command"
		case strings.HasPrefix(command, "XOVER"):
			return "500 what?"
		}
		return ""
	}}
	ids := p.add(time.Now(), 1, 2)
	p.reader(t, Options{User: "ann", Password: "two words"}).Must(t, ids...)
	if p.dials != 1 || p.count("MODE READER") != 2 {
		t.Errorf("in %d connections it said %q", p.dials, p.heard)
	}
}

func TestItReadsFromAProviderThatHangsUpAtEveryCommandItLacks(t *testing.T) {
	p := &provider{quirk: func(command string) string {
		if verb, _, _ := strings.Cut(command, " "); !slices.Contains([]string{"GROUP", "OVER", "ARTICLE", "STAT"}, verb) {
			return "400 Unrecognized command"
		}
		return map[string]string{"GROUP control.cancel": "211 1 1 1"}[command]
	}}
	r := p.reader(t, Options{Address: "news.example.org"})
	for n := range int64(2) {
		_, err := r.Source.Describe(t.Context())
		must(t, cmp.Or(err, r.Source.Join(t.Context())))
		lists(t, r, p.add(time.Now(), n+1)...)
	}
	if p.count("XOVER") != 1 || p.count("LIST") != 2 {
		t.Errorf("it said %q", p.heard)
	}
}

func TestAServerThatHangsUpWithThePasswordDoesNotHaveItShown(t *testing.T) {
	p := &provider{quirk: func(command string) string {
		return map[string]string{"AUTHINFO USER ann": "381 more", "AUTHINFO PASS secret": "400 bad: " + command}[command]
	}}
	err := open(t, Options{Dial: p.dial, User: "ann", Password: "secret"}, group).server.Check(t.Context())
	if said := fmt.Sprint(err); !strings.Contains(said, "400 bad") || strings.Contains(said, "secret") {
		t.Error(err)
	}
}

func TestAPasswordGoesInClearOnlyOnThisMachineOrWhenAsked(t *testing.T) {
	for _, c := range []struct {
		o    Options
		sent bool
	}{
		{Options{Address: "news.example.org"}, false},
		{Options{Address: "192.0.2.1:119"}, false},
		{Options{Address: "localhost", Proxied: true}, false},
		{Options{Address: "localhost", TLS: StartTLS}, false},
		{Options{Address: "news.example.org", TLS: Clear}, true},
		{Options{Address: "[::1]:1119"}, true},
	} {
		p := &provider{quirk: func(command string) string {
			return map[string]string{"AUTHINFO USER ann": "381 more", "AUTHINFO PASS secret": "281 welcome"}[command]
		}}
		c.o.Dial, c.o.User, c.o.Password = p.dial, "ann", "secret"
		err := open(t, c.o, group).server.Check(t.Context())
		if sent := p.count("AUTHINFO") > 0; sent != c.sent || (err == nil) != sent || !sent && !strings.Contains(err.Error(), `tls = "none"`) {
			t.Errorf("%s was told %q: %v", c.o.Address, p.heard, err)
		}
	}
	p := new(provider)
	must(t, open(t, Options{Address: "news.example.org", Dial: p.dial}, group).server.Check(t.Context()))
	if p.count("STARTTLS") != 1 {
		t.Errorf("without a login it did not try TLS: %q", p.heard)
	}
}

func TestARefusedLoginIsTriedOnceAMinuteAndNeverShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{quirk: func(command string) string {
			return map[string]string{"AUTHINFO USER ann": "381 more", "AUTHINFO PASS secret": "481 secret is wrong"}[command]
		}}
		source := open(t, Options{Dial: p.dial, User: "ann", Password: "secret"}, group)
		for range 7 {
			_, err := source.Describe(t.Context())
			if said := fmt.Sprint(err); !strings.Contains(said, "check the user") || strings.Contains(said, "secret") {
				t.Fatal(err)
			}
			time.Sleep(10 * time.Second)
		}
		if p.dials != 2 {
			t.Errorf("it dialled %d times", p.dials)
		}
	})
}

func TestARoundOfAllGroupsTakesOneConnectionAndAnIdleOneIsReplaced(t *testing.T) {
	p := &provider{quirk: func(command string) string {
		if strings.HasPrefix(command, "GROUP local.") {
			return "211 3 1 3"
		}
		return ""
	}}
	ids := p.add(time.Now(), 1, 2, 3)
	server := open(t, Options{Dial: p.dial}, group).server
	for range 2 {
		var round sync.WaitGroup
		for i := range 20 {
			round.Go(func() {
				source, _ := server.Source(fmt.Sprint("local.", i))
				if messages, err := (&networktest.Reader{Source: source}).Pass(t); !slices.Equal(idsOf(messages), ids) {
					t.Errorf("it lists %v: %v", messages, err)
				}
			})
		}
		round.Wait()
	}
	p.quirk = func(command string) string { return map[string]string{"DATE": "400 idle for too long"}[command] }
	if err := server.Check(t.Context()); err != nil || p.dials != 3 {
		t.Errorf("it dialled %d times: %v", p.dials, err)
	}
}

func TestSettingsAreCheckedWithARemedy(t *testing.T) {
	for want, o := range map[string]Options{
		"write it like":  {Address: "nntp://news.example.org"},
		"like news.":     {Address: "news.example.org:0"},
		"holds no login": {Address: "ann:secret@news.example.org"},
		"one line":       {User: "ann", Password: "secret\r\nPOST"},
		"give both":      {Password: "secret"},
		`"starttls"`:     {TLS: "yes"},
	} {
		o.Address, o.Dial = cmp.Or(o.Address, "localhost"), new(provider).dial
		if _, err := NewServer(o); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
	must(t, errors.Join(CheckExport("old_name", "a+b@host"), CheckExport("gw-1.example.org", "a.b@example.org")))
	for _, pair := range [][2]string{ // RFC 5536 sections 3.1.5 and 3.2
		{"", "a@example.org"}, {"a!b", "a@example.org"}, {".POSTED", "a@example.org"}, {"example.org.", "a@example.org"}, {"a_b.example.org", "a@example.org"},
		{"192.0.2.1", "a@example.org"}, {"host", ""}, {"host", `a"@example.org`}, {"host", "a..b@example.org"}, {"host", "a@example.org."},
	} {
		if CheckExport(pair[0], pair[1]) == nil {
			t.Errorf("%q passes", pair)
		}
	}
}

func TestGroupNames(t *testing.T) {
	for newsgroup, want := range map[string]string{
		"dk.politik": "usenet.dk.politik", "Comp.Lang.C++": "usenet.comp.lang.c++", "controls.misc": "usenet.controls.misc",
		"": "", "a..b": "", "comp.*": "", "a b": "", "a\r\nPOST": "", "d\u212a.politik": "", "control.cancel": "", strings.Repeat("a", 122): "",
	} {
		if got, err := GroupName("", newsgroup); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q: %v", newsgroup, got, err)
		}
	}
}

func TestOnlyANoAboutTheArticleDropsIt(t *testing.T) {
	for want, answers := range map[string][]answer{
		"sent": {{240, "ok"}, {235, "ok"}},
		"seen": {{435, "Duplicate"}, {441, "435 Duplicate"}, {441, "Message-ID is not unique"}},
		"refused": {
			{441, "Article is empty"}, {437, "Binary in a text group"}, {441, "437 Article of 9000 bytes exceeds local limit"}, {441, "Duplicate Path header"},
			{441, "Too many quoted lines"}, {441, "HTML is not allowed"}, {441, "Banned word"}, {240, "Article received (mailed to moderator for a.b)"},
		},
		"later": {{441, "Posting limit reached"}, {441, "Too many posts today"}},
		"waits": {
			{440, "Posting not allowed"}, {436, "Retry"}, {480, "Log in"}, {502, "Access denied"}, {403, "Fault"},
			{441, "400 Server throttled"}, {441, "Try again later"}, {441, "You are banned"}, {441, "Article posted in the future"},
		},
	} {
		for _, a := range answers {
			got := "waits"
			switch err := verdict(a); {
			case err == nil:
				got = "sent"
			case errors.Is(err, errSeen):
				got = "seen"
			case errors.As(err, new(network.Refused)):
				got = "refused"
			case errors.As(err, new(network.Later)):
				got = "later"
			}
			if got != want {
				t.Errorf("%v: %s, not %s", a, got, want)
			}
		}
	}
}

// RFC 3977 section 7.6.3, and RFC 6048 section 3.1.
func TestOnlyAKnownStatusMakesAGroupReadOnly(t *testing.T) {
	for status, readOnly := range map[string]bool{"y": false, "Y": false, "q": false, "": false, "n": true, "m": true, "x": true, "j": true, "=local.other": true} {
		p := &provider{quirk: func(command string) string {
			if strings.HasPrefix(command, "LIST ACTIVE") {
				return "215 follows\n" + group + " 2 1 " + status + "\n."
			}
			return ""
		}}
		if err := open(t, Options{Dial: p.dial}, group).Join(t.Context()); errors.As(err, new(network.ReadOnly)) != readOnly || !readOnly && err != nil {
			t.Errorf("%q: %v", status, err)
		}
	}
}

// RFC 3977 section 5.3.2.
func TestAServerForPeersAloneSaysSo(t *testing.T) {
	for said, hangsUp := range map[string]bool{noReaders: true, "502 Already a reader": false} {
		p := &provider{quirk: func(command string) string { return map[string]string{"MODE READER": said}[command] }}
		if _, err := open(t, Options{Dial: p.dial}, group).Describe(t.Context()); (err != nil) != hangsUp || hangsUp && !strings.Contains(err.Error(), said) {
			t.Errorf("%s: %v", said, err)
		}
	}
}
