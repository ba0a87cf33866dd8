package admission

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
)

func vectors(t testing.TB, name string) (all map[string]string) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err == nil {
		err = json.Unmarshal(text, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func sampleManifest(t testing.TB, name string) *manifest.Manifest {
	t.Helper()
	a, err := article.Read([]byte(vectors(t, "manifests.json")[name]))
	if err != nil {
		t.Fatal(err)
	}
	m, err := manifest.Parse(a)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestManifestHasTheReferencesForm(t *testing.T) {
	sample := sampleManifest(t, "nostr")
	theirs, _ := gatewayed.Of(sample)
	inWorld(t, func(w *world) {
		o := &w.ann.options
		o.Operator, o.Contact, o.Abuse, o.Policy, w.ann.source.profile.Host = theirs.Operator, theirs.Contact, theirs.Abuse, theirs.Policy, theirs.Host
		w.ann.restart()
		w.ann.create(Changed)
		want := strings.NewReplacer(sample.Owner.String(), w.owner.Key.Public().String(), sample.Moderators[0].String(), w.ann.key.Public().String(),
			theirs.Requests, inboxOf(w.ann.key.Public()), `"serial":1`, `"serial":2`).Replace(string(sample.Fields.Without("description").Canonical()))
		same(w, "manifest", string(w.manifest().Fields.Without("description").Canonical()), want)
		w.ann.create(Unchanged)
		w.ann.loseJournal()
		w.ann.create(Unchanged)
	})
}

func TestSettingsUndoNoOtherEdit(t *testing.T) {
	inWorld(t, func(w *world) {
		other, spammer := articletest.Key("ben").Public(), articletest.Key("spammer").Public()
		w.must(w.ann.Admit(w.Context(), w.group, other, &w.owner))
		w.must(w.ann.Ban(w.Context(), w.group, spammer, "spam", &w.owner))
		w.editElsewhere(func(v canon.Value) canon.Value {
			return v.With("title", canon.String("Ours")).With("future", canon.Int(1)).With("min_pow", canon.Int(7)).With("retention_days", canon.Int(30)).
				With("gateway", v.Get("gateway").With("stagger", canon.Int(60)).With("future", canon.Int(2)))
		})
		w.ann.create(Unchanged)
		same(w, "needs the key", w.ann.pass().Groups[0].NeedsKey, false)
		w.ann.options.Policy = "Be kind."
		w.ann.restart()
		same(w, "needs the key", w.ann.pass().Groups[0].NeedsKey, true)
		w.ann.create(Changed)
		for path, want := range map[string]string{
			"title": "Ours", "future": "1", "min_pow": "7", "retention_days": "30", "gateway.stagger": "60", "gateway.future": "2",
			"gateway.policy": "Be kind.", "submissions": "absent", "serial": "5",
		} {
			same(w, path, w.field(path), want)
		}
		if m := w.manifest(); !slices.Contains(m.Moderators, other) || !slices.Contains(m.Banned, spammer) {
			w.Fatalf("lost a gateway or a ban: %s", m.Fields.Canonical())
		}
		w.ann.options.Policy = ""
		w.ann.holdKey()
		w.ann.pass()
		same(w, "policy", w.field("gateway.policy"), "absent")

		before := w.manifest().Fields.Without("serial")
		w.node.Wipe()
		w.ann.client.Close()
		w.ann.options.Node, w.operator.client = w.node.Connect(w.ann.key), w.node.Connect(w.operator.key)
		w.ann.restart()
		w.ann.pass()
		same(w, "on a new node", string(w.manifest().Fields.Without("serial").Canonical()), string(before.Canonical()))
		same(w, "serial", w.field("serial"), "7")
	})
}

func TestSubmissionsFollowDirectionAndCount(t *testing.T) {
	inWorld(t, func(w *world) {
		ann, ben := w.ann.key.Public(), articletest.Key("ben").Public()
		turn := func(export bool) {
			w.ann.options.Groups[0].Export, w.ann.options.Groups[0].MinPostage = export, 0
			w.ann.restart()
			w.ann.create(Changed)
		}
		turn(false)
		same(w, "import", w.field("submissions")+" "+w.field("min_pow"), "absent absent")
		turn(true)
		same(w, "both", w.field("submissions")+" "+w.field("min_pow"), inboxOf(ann)+" 20")
		for range 2 {
			w.must(w.ann.Admit(w.Context(), w.group, ben, &w.owner))
		}
		same(w, "two", w.field("submissions")+" "+w.field("serial"), "absent 4")
		for range 2 {
			w.must(w.ann.Remove(w.Context(), w.group, ann, &w.owner))
		}
		same(w, "ben alone", w.field("submissions")+" "+w.field("gateway.requests")+" "+w.field("serial"), inboxOf(ben)+" "+inboxOf(ben)+" 5")
		w.ann.create(Unchanged)
		same(w, "place", w.ann.Status().Groups[0].Place, Removed)
		w.ann.holdKey()
		w.ann.loseJournal()
		w.ann.pass()
		same(w, "serial", w.field("serial"), "5")

		successor := w.gateway("successor", false)
		successor.create(Changed)
		same(w, "a new gateway key", successor.Status().Groups[0].Place, Serving)
		same(w, "host", w.field("gateway.host"), "npub-successor")
	})
}

func TestBadChangesAreRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		ctx, who, wrong := w.Context(), articletest.Key("spammer").Public(), w.signer("wrong")
		if err := w.ann.Ban(ctx, w.group, who, "", nil); !errors.Is(err, ErrNoKey) {
			w.Fatal(err)
		}
		w.fails(w.ann.Ban(ctx, w.group, who, "", &wrong), "is owned by")
		w.fails(w.ann.Ban(ctx, w.group, who, strings.Repeat("x", 201), &w.owner), "shorten")
		w.fails(w.ann.Ban(ctx, w.group, w.ann.key.Public(), "", &w.owner), "remove a gateway before")
		w.fails(w.ann.Ban(ctx, inboxOf(w.ann.key.Public()), who, "", &w.owner), "not a gatewayed group")
		w.fails(w.ann.Approve(ctx, "nothing", &w.owner), "has no request")
		_, err := w.ann.Create(ctx, w.group, wrong)
		w.fails(err, "give the group key")
		same(w, "serial", w.field("serial"), "1")

		for range 2 {
			w.must(w.ann.Ban(ctx, w.group, who, "spam", &w.owner))
		}
		w.fails(w.ann.Admit(ctx, w.group, who, &w.owner), "lift the ban")
		for range 2 {
			w.must(w.ann.Unban(ctx, w.group, who, &w.owner))
		}
		same(w, "after the ban", w.field("banned")+" "+w.field("serial"), "[] 3")

		w.group = manifest.GroupID("nostr.private", w.owner.Key.Public())
		private := w.gateway("private", false)
		private.source.trouble = network.Refused{Why: "it is private"}
		_, err = private.Create(ctx, w.group, w.owner)
		w.fails(err, "it is private")
		same(w, "place", private.pass().Groups[0].Place, Missing)
	})
}

func TestHandOver(t *testing.T) {
	inWorld(t, func(w *world) {
		ctx, heir, third := w.Context(), w.signer("heir"), w.signer("third")
		ben := w.gateway("ben", true)
		w.must(w.ann.Admit(ctx, w.group, ben.key.Public(), &w.owner))
		w.fails(w.ann.Offer(ctx, w.group, w.owner.Key.Public(), &w.owner), "name another key")
		w.must(w.ann.Offer(ctx, w.group, third.Key.Public(), &w.owner))
		w.fails(w.ann.Offer(ctx, w.group, heir.Key.Public(), &w.owner), "wait until then")
		time.Sleep(offerLasts + time.Minute)
		w.fails(ben.Accept(ctx, w.group, &third), "no open offer")

		for range 2 {
			w.must(w.ann.Offer(ctx, w.group, heir.Key.Public(), &w.owner))
		}
		w.must(w.ann.Ban(ctx, w.group, articletest.Key("spammer").Public(), "", &w.owner))
		same(w, "the offer's serial", w.field("offer.serial")+" "+w.field("serial"), "5 5")
		same(w, "offered to", ben.pass().Groups[0].Offer.To, heir.Key.Public())
		w.fails(ben.Accept(ctx, w.group, &third), "no open offer")
		w.must(ben.Accept(ctx, w.group, &heir))
		same(w, "owner", w.manifest().Owner, heir.Key.Public())
		same(w, "handed over", w.field("offer")+" "+w.field("gateway.requests"), "absent "+inboxOf(ben.key.Public()))
		w.ann.create(Foreign)
		w.fails(w.ann.Remove(ctx, w.group, ben.key.Public(), &w.owner), "ask its owner")

		w.must(ben.Offer(ctx, w.group, third.Key.Public(), &heir))
		w.must(ben.Accept(ctx, w.group, &third))
		same(w, "links", len(w.manifest().FormerOwners), 2)
	})
}
