package rules_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vectors"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

type scenario struct {
	Name string
	Node struct {
		MinPow    int             `json:"min_pow"`
		MinRipe   json.RawMessage `json:"min_ripe"`
		Retention int             `json:"retention_days"`
	}
	Steps []step
}

type step struct {
	Name, Via, Article, Verdict, Canonical string
	At                                     time.Time
	Raw                                    []byte      `json:"article_base64"`
	ID                                     *article.ID `json:"message_id"`
	Current                                *article.ID `json:"current_manifest"`
}

func scenarios(t testing.TB) (all []scenario) {
	for _, name := range []string{"articles", "manifests", "blobs", "ripening"} {
		all = append(all, vectors.Load[[]scenario](t, name+".scenarios.json")...)
	}
	return all
}

// byText corrects the steps in which the first implementation departs from a text that we follow.
func byText(s step) step {
	switch {
	case s.Verdict == "rate": // UN-RFC 0044 section 7.1
		s.Verdict = string(article.TooSoon)
	case s.Name == "the target: only the first early cancel was remembered": // UN-RFC 0004 section 7.2
		s.Verdict = string(article.Permission)
	case s.Name == "an ordinary group with an expires gone by": // UN-RFC 0029 section 2
		s.Verdict = "accepted"
	case s.Name == "a lower serial after expiry": // UN-RFC 0029 section 5; see TestOnlyAHigherSerialRevives
		s.Current = nil
	}
	return s
}

func TestVectors(t *testing.T) {
	for _, sc := range scenarios(t) {
		t.Run(sc.Name, func(t *testing.T) {
			f := newFixture(t, func(s *settings.Settings) {
				s.MinPow = sc.Node.MinPow
				s.MinRipe, _ = ripen.ParseLevel(strings.Trim(string(sc.Node.MinRipe), `"`))
				if sc.Node.Retention != 0 {
					s.Retention = time.Duration(sc.Node.Retention) * day
				}
			})
			for _, s := range sc.Steps {
				f.play(byText(s))
			}
		})
	}
}

func (f *fixture) play(s step) {
	f.clock.Store(s.At.Unix())
	raw := append(s.Raw, s.Article...)
	err := f.Judge.Accept(f.t.Context(), rules.Origin{Peer: s.Via == "peer"}, raw)[0]
	if (err == nil) != (s.Verdict == "accepted") || err != nil && string(article.ReasonOf(err)) != s.Verdict {
		f.t.Errorf("%s: %v, want %s", s.Name, err, s.Verdict)
	}
	a, err := article.Read(raw)
	if err != nil {
		return
	}
	if s.ID != nil && a.ID != *s.ID || s.Canonical != "" && string(a.Canonical()) != s.Canonical {
		f.t.Errorf("%s: %s with the canonical form %q", s.Name, a.ID, a.Canonical())
	}
	if g, err := f.Store.Group(a.Group); s.Current != nil && g.Manifest != *s.Current {
		f.t.Errorf("%s: the current manifest is %s, %v", s.Name, g.Manifest, err)
	}
}
