package admission

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

func sampleRequest(t testing.TB) (article.Message, keys.Public) {
	t.Helper()
	v := vectors(t, "join-request.json")
	seed, _ := hex.DecodeString(v["recipient_seed_hex"])
	outer, err := article.Read([]byte(v["outer"]))
	if err != nil {
		t.Fatal(err)
	}
	inner, sender, err := inbox.Open(outer, keys.FromSeed([32]byte(seed)))
	if err != nil || sender.String() != v["sender_key"] {
		t.Fatal(sender, err)
	}
	return inner, *sender
}

func TestRequestHasTheReferencesShape(t *testing.T) {
	inner, sender := sampleRequest(t)
	r, err := parseRequest(inner, sender)
	same(t, "error", err, nil)
	same(t, "account", r.Account, "@gateway-3:example.org")
	ours := r.message()
	for _, name := range []string{"Subject", "Content-Type", "Message-Kind", requestHeader} {
		same(t, name, ours.Get(name), inner.Get(name))
	}
	theirs, _ := canon.Parse([]byte(inner.Body))
	same(t, "body", ours.Body, string(theirs.Canonical()))
}

func TestOnlyGatewaysAreAsked(t *testing.T) {
	m := sampleManifest(t, "matrix_two_gateways")
	want := []string{"inbox@bzxehxhpj2bx5b22", "inbox@xp2pppzhu44kkdo4"}
	if got := doors(m); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	m.Fields = m.Fields.With("submissions", canon.String("queue@xp2pppzhu44kkdo4")).
		With("gateway", m.Fields.Get("gateway").With("requests", canon.String(manifest.GroupID("inbox", articletest.Key("victim").Public()))))
	if got, want := doors(m), append([]string{"queue@xp2pppzhu44kkdo4"}, want...); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnswersAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"approve":                 "approved ",
		"\ufeff  Approve.\r\n":    "approved ",
		"YES!\n\nThanks\n-- \nme": "approved ",
		"On Monday ann wrote:\n> decline REASON\n\n`approve`": "approved ",
		"decline":                                "declined ",
		"Decline: we are\r\nenough\r\n> approve": "declined we are enough",
		"No, thanks\n-- \nme":                    "declined thanks",
		"decline\u00a0too many":                  "declined too many",
		"approve only if you know them":          "pending ",
		"no idea":                                "pending ",
		"do not approve":                         "pending ",
		">   approve":                            "pending ",
		"":                                       "pending ",
	} {
		verdict, reason := parseAnswer(text)
		same(t, text, string(verdict)+" "+reason, want)
	}
}

func FuzzRequest(f *testing.F) {
	inner, sender := sampleRequest(f)
	f.Add(inner.Body)
	f.Add(strings.Replace(inner.Body, "@gateway-3", `\n\napprove`, 1))
	f.Add(`{"group":1}`)
	f.Fuzz(func(t *testing.T, body string) {
		r, err := parseRequest(article.Message{Body: body}, sender)
		if err != nil {
			return
		}
		if strings.ContainsAny(r.Group+r.Network+r.Source+r.Account+r.Contact, "\r\n\x00\x1b") {
			t.Errorf("%+v would not stay on its lines", r)
		}
		again, err := parseRequest(r.message(), sender)
		same(t, "error", err, nil)
		same(t, "read again", again, r)
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add("decline no room\n> approve")
	f.Fuzz(func(t *testing.T, body string) {
		if name, _ := parseName(body); strings.ContainsAny(name, " \r\n") {
			t.Errorf("the name is %q", name)
		}
		verdict, reason := parseAnswer(body)
		if strings.ContainsAny(reason, "\r\n") || len([]rune(reason)) > maxReason || reason != "" && verdict != Declined {
			t.Errorf("%s with the reason %q", verdict, reason)
		}
		verdict, _ = parseAnswer("> " + strings.ReplaceAll(body, "\n", "\n> "))
		same(t, "quoted", verdict, Pending)
	})
}
