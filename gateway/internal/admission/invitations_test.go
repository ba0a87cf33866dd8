package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/manifest"
)

// porch is an account's open invitations. The real one is tested with Synapse.
type porch struct {
	open     []network.Invitation
	declined map[string]string
	left     []string
	hangs    bool
}

func (p *porch) Invitations(ctx context.Context) ([]network.Invitation, error) {
	if p.hangs {
		<-ctx.Done()
	}
	return slices.Clone(p.open), ctx.Err()
}

func (p *porch) Decline(_ context.Context, id, why string) error {
	p.declined[id], p.open = why, slices.DeleteFunc(p.open, func(i network.Invitation) bool { return i.ID == id })
	return nil
}

func (p *porch) Leave(_ context.Context, id, why string) error {
	p.left = append(p.left, id+" "+why)
	return nil
}

func (p *porch) invite(room, by, unfit string) {
	p.open = append(p.open, network.Invitation{ID: "!" + room, Source: "#" + room + ":x", Group: "matrix.x." + room, By: by, Unfit: unfit})
}

func (w *world) porch() *porch {
	p := &porch{declined: map[string]string{}}
	w.ann.options.Accounts, w.ann.options.Owner = map[string]Account{"matrix": {p, "matrix"}}, w.owner.Key.Public()
	w.ann.restart()
	return p
}

func (w *world) invitations() []Invitation {
	w.Helper()
	_, err := w.ann.Pass(w.Context(), "matrix", false)
	w.must(err)
	return w.ann.Status().Invitations
}

func TestAnInvitationIsAnsweredByReplyAndOutlivesABackup(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.porch()
		p.invite("tea", "@al:x", "")
		w.invitations()
		same(w, "state", w.invitations()[0].State, Pending)
		same(w, "questions", len(w.letters(w.operator)), 1)
		for _, answer := range []string{"approve please", "approve matrix..tea", "approve " + w.group} {
			w.reply(w.operator.key, answer)
			same(w, answer, w.invitations()[0].State, Pending)
		}
		w.reply(w.operator.key, "Approve Matrix.Tea-Room.\n> decline")
		w.invitations()
		told := w.letters(w.operator)
		same(w, "told", told[len(told)-1].Inner.Get("Subject"), "The group key is needed: #tea:x")

		records, err := Save(w.ann.options.Journal)
		w.must(err)
		w.ann.options.Journal = journal.Memory(nil)
		w.must(Restore(w.ann.options.Journal, records))
		w.ann.restart()
		carried := w.ann.Carried()[0]
		same(w, "group", carried.Group, manifest.GroupID("matrix.tea-room", w.owner.Key.Public()))

		w.must(w.ann.Decline(carried.ID, "No more room."))
		w.invitations()
		same(w, "after a refusal", fmt.Sprint(len(w.ann.Carried()), p.declined), "0 map[!tea:No more room.]")
		p.invite("tea", "@al:x", "")
		same(w, "invited again", fmt.Sprint(w.invitations()[0].State, len(p.open)), "declined0")
		same(w, "left, once", fmt.Sprint(p.left), "[!tea No more room.]")
	})
}

func TestOnlyFitInvitationsOfUnknownRoomsWaitAndOnlySoMany(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.porch()
		w.ann.Serve([]Group{{ID: w.group, Source: &source{profile: network.Profile{Network: "matrix", Source: "#known:x"}}}})
		p.invite("known", "@al:x", "")
		p.invite("secret", "@al:x", "this one is encrypted")
		unfit := w.invitations()
		same(w, "on the desk, still open, and told", fmt.Sprint(len(unfit), len(p.open), len(w.letters(w.operator))), "1 1 0")
		same(w, "why", strings.HasSuffix(p.declined["!secret"], "encrypted"), true)
		_, err := w.ann.Carry(unfit[0].ID, "")
		w.fails(err, "unencrypted")
		p.open = nil
		p.invite("secret", "@al:x", "")
		same(w, "once it is fit", w.invitations()[0].State, Pending)
		p.open = nil
		same(w, "once it is withdrawn", len(w.invitations()), 0)

		for i := range maxWaitingFromOne + 1 {
			p.invite(fmt.Sprint("spam", i), "@spammer:x", "")
		}
		same(w, "from one", len(w.invitations()), maxWaitingFromOne)
		for i := range maxWaiting {
			p.invite(fmt.Sprint("room", i), fmt.Sprint("@", i, ":x"), "")
		}
		same(w, "waiting, and open", fmt.Sprint(len(w.invitations()), len(p.open)), fmt.Sprint(maxWaiting, maxWaiting))
		same(w, "questions", len(w.letters(w.operator)), lettersPerDay)
	})
}

func TestAnAliasThatIsConfirmedLateNamesTheGroup(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.porch()
		p.open = []network.Invitation{{ID: "!tea", Source: "!tea"}}
		same(w, "at first", w.invitations()[0].Group, "")
		for _, alias := range []string{"tea", "other"} { // a name that the operator may have seen stays
			p.open[0].Source, p.open[0].Group = "#"+alias+":x", "matrix.x."+alias
			i := w.invitations()[0]
			same(w, "as "+alias, i.Source+" "+i.Group, "#tea:x matrix.x.tea")
		}
		w.must(w.ann.Decline(w.invitations()[0].ID, ""))
		w.invitations()
		same(w, "left", len(p.left), 0)
	})
}

func TestANetworkThatHangsHoldsUpNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.porch().hangs = true
		ctx, stop := context.WithCancel(w.Context())
		defer stop()
		go func() { _, _ = w.ann.Pass(ctx, "matrix", false) }()
		synctest.Wait()
		ben, r := w.asked()
		w.must(w.ann.Approve(w.Context(), r.ID, &w.owner))
		same(w, "place", ben.pass().Groups[0].Place, Serving)
	})
}
