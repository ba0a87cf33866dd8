package admission

import (
	"strings"
	"testing"

	"unseenet-box/gateway/internal/network"
)

func TestRFC0038Section11TheOperatorIsToldWhatWasCheckedAndWhomToAdmit(t *testing.T) {
	inWorld(t, func(w *world) {
		cal := w.gateway("cal", true)
		cal.pass()
		r := w.ann.pass().Requests[0]
		same(w, "membership", r.Membership, network.Stranger)
		same(w, "gateways before an answer", len(w.manifest().Moderators), 1)
		question := w.letters(w.operator)[0].Inner.Body
		for _, words := range []string{cal.key.Public().String(), "npub-cal", r.Finding(), "only one whose operator you know"} {
			if !strings.Contains(question, words) {
				w.Errorf("no %q in:\n%s", words, question)
			}
		}
	})
}
