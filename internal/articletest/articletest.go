// Package articletest makes signed articles for tests.
package articletest

import (
	"crypto/sha256"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
)

// CheapNode is the node.toml of a node that takes what this package signs.
const CheapNode = "[node]\nmin_pow = 6\nmin_ripe = \"-\"\n"

// Key gives the same key for the same name.
func Key(name string) keys.Private { return keys.FromSeed(sha256.Sum256([]byte(name))) }

// Unpaid stands in for t where no node sees what is signed. Postage is most of the work of signing.
func Unpaid(t testing.TB) testing.TB { return unpaid{t} }

type unpaid struct{ testing.TB }

// Sign signs a draft with the least postage.
func Sign(t testing.TB, author keys.Private, draft article.Message) *article.Article {
	t.Helper()
	bits := postage.Floor
	if _, ok := t.(unpaid); ok {
		bits = 0
	}
	a, err := article.Sign(t.Context(), draft, author, bits)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// Post signs an ordinary article. Each header is "Name: value", and may replace From or Subject.
func Post(t testing.TB, author keys.Private, group string, now time.Time, body string, headers ...string) *article.Article {
	t.Helper()
	return Sign(t, author, Draft(group, now, body, append([]string{"From: Test key", "Subject: A test"}, headers...)...))
}

// Control signs a control article.
func Control(t testing.TB, author keys.Private, group string, now time.Time, control, body string, headers ...string) *article.Article {
	t.Helper()
	return Sign(t, author, Draft(group, now, body, append([]string{"Control: " + control}, headers...)...))
}

// Draft is article.Draft with headers written as "Name: value".
func Draft(group string, now time.Time, body string, headers ...string) article.Message {
	draft := article.Draft(group, now, body)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		draft = draft.With(name, value)
	}
	return draft
}

// Manifest signs the first manifest of an open group, or of a key-bound one that
// lives as long as it may. The members of fields, like `"serial":2`, are laid over that.
func Manifest(t testing.TB, owner keys.Private, name string, now time.Time, fields string) *article.Article {
	t.Helper()
	group := manifest.GroupID(name, owner.Public())
	body := canon.Object().With("v", canon.Int(1)).With("name", canon.String(name)).With("serial", canon.Int(1)).
		With("type", canon.String(string(manifest.Open))).With("owner", canon.String(owner.Public().String()))
	if manifest.IsKeyBound(group) {
		body = body.With("expires", canon.String(manifest.FormatExpires(article.Rounded(now).Add(manifest.MaxLifetime))))
	}
	return Sign(t, owner, manifest.Draft(group, laidOver(t, body, fields), now))
}
