package share_test

import (
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/share"
)

const (
	group     = "dk.c++@ph5fc5hop5232qsz"
	commented = "Share-Of: <9f2e41@unseenet>\nShare-Group: " + group + "\n"
	plain     = commented + "Message-Kind: Share\n"
	address   = "\nunseenet:" + group + "?m=9f2e41@unseenet\n"
)

func TestRFC0060Section4_1_Headers(t *testing.T) {
	for text, valid := range map[string]bool{
		plain + "Subject:\n" + address:                               true,
		plain + "\nunseenet:" + group + "?m=<9f2e41@unseenet>":       true,
		plain + "\nunseenet:" + group + "?m=%3C9f2e41%40unseenet%3E": true,
		commented + "Subject: Look\nLink-Card: a\nBlobs: b\n\nLook!": true,

		plain + "\nunseenet:" + group + "?m=other@unseenet":    false,
		plain + address + "and more":                           false,
		plain + "Subject: Look\n" + address:                    false,
		plain + "Link-Card: a\n" + address:                     false,
		plain + "Blobs: b\n" + address:                         false,
		plain + "References: <a@b>\n" + address:                false,
		commented + "\n \n":                                    false,
		"Message-Kind: share\n" + address:                      false,
		"Share-Of: <a@b>\nShare-Group: dk.snak\n\nLook!":       false,
		"Share-Of: <a> <b>\nShare-Group: " + group + "\n\nSee": false,
	} {
		m, err := article.ParseMessage([]byte(text))
		if err != nil || !share.Is(m) {
			t.Fatalf("%q is no share: %v", text, err)
		}
		want := share.Share{Of: "<9f2e41@unseenet>", Group: group, Plain: strings.HasPrefix(text, plain)}
		if s, err := share.Read(m); valid && s != want || !valid && article.ReasonOf(err) != article.Syntax {
			t.Errorf("%q: %+v, %v", text, s, err)
		}
	}
	for _, text := range []string{"Share-Group: a\n\n", commented + "Encrypted: sealedbox\n\n", commented + "Control: cancel <a@b>\n\n"} {
		if m, _ := article.ParseMessage([]byte(text)); share.Is(m) {
			t.Errorf("%q is taken for a share", text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(plain + address)
	f.Fuzz(func(t *testing.T, text string) {
		m, _ := article.ParseMessage([]byte(text))
		s, err := share.Read(m)
		if err != nil && article.ReasonOf(err) != article.Syntax || err == nil && (s.Of == "" || s.Plain && !strings.Contains(m.Body, s.Group)) {
			t.Fatalf("%+v, %v", s, err)
		}
	})
}
