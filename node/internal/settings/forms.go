package settings

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/tomlfile"
)

// Forms are the operator's choices about the newer kinds of article.
type Forms struct {
	// Emoji is Accept on a node that carries groups' own emoji (UN-RFC 0056 section 5).
	Emoji string
	// Issuers are those whose reports the node follows (UN-RFC 0045 section 6).
	Issuers []Issuer
}

// Issuer is a key whose spam reports are followed, and what is done about them.
type Issuer struct {
	Key keys.Public
	// Group is its reports@.
	Group                                     string
	DeletesPosts, RefusesKeys, SurchargesKeys bool
}

const maxIssuers = 64

func defaultForms() Forms { return Forms{Emoji: "refuse"} }

func (s *Settings) readForms(t tables) {
	s.Forms.Emoji = t.node.policy("emoji", s.Forms.Emoji)
	for _, entry := range t.root.tables(reportsTable, maxIssuers) {
		s.Forms.Issuers = append(s.Forms.Issuers, readIssuer(entry))
	}
}

func readIssuer(t *table) Issuer {
	key, err := keys.ParsePublic(strings.TrimSpace(t.line("issuer", "", maxName)))
	if err != nil {
		t.fail("issuer", `must be the issuer's key, like "ed25519:..."`)
	}
	// Other nodes hide by default. That can be undone, so deleting does not silently stand in for it.
	posts := t.line("posts", "hide", maxName)
	if posts != "delete" && posts != "ignore" {
		t.fail("posts", `must be "delete" or "ignore"; this box cannot hide a post and keep it`)
	}
	reported := t.line("keys", "ignore", maxName)
	if known := []string{"refuse", "surcharge", "ignore"}; !slices.Contains(known, reported) {
		t.fail("keys", fmt.Sprintf(`must be "refuse", "surcharge" or "ignore"; did you mean %q?`, tomlfile.Nearest(reported, known)))
	}
	for _, name := range t.unknown() {
		t.warn(name, "is not a setting and has no effect; "+t.suggest(name, nil))
	}
	return Issuer{key, manifest.GroupID(manifest.ReportsName, key), posts == "delete", reported == "refuse", reported == "surcharge"}
}
