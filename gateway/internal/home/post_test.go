package home_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
)

func TestPostageIsLearnt(t *testing.T) {
	run(t, func(w *world) {
		pays := func(why string, bits int) {
			w.Helper()
			a := must(w.Sign(w.Context(), draft(w.group, why)))
			w.said()
			if err := w.Post(w.Context(), a.Raw); err != nil || a.Paid() != bits || strings.Count(w.said(), "POST\r\n") != 1 {
				w.Errorf("%s: paid %d, want %d at the first try: %v", why, a.Paid(), bits, err)
			}
		}
		pays("the least", 12)
		w.configure("min_pow = 7\nmin_ripe = '-'")
		w.restart()
		pays("the node's", 13)

		w.node.Post(must(article.Sign(w.Context(), w.manifest(`"serial":2,"min_pow":8`).Message, w.owner.Key, 13)))
		a := must(w.Sign(w.Context(), draft(w.group, "before the price was known")))
		if err := w.Post(w.Context(), a.Raw); err != nil || a.Paid() != 13 || !must(w.Holds(w.Context(), a.ID)) {
			w.Errorf("it was not paid again under its Message-ID: %v", err)
		}
		pays("the refusal's", 14)
		w.restart()
		pays("the group's", 14)
		w.options.Floor = 15
		w.restart()
		pays("the operator's", 15)
	})
}

func TestPostageHasACeilingAndCanBeGivenUp(t *testing.T) {
	w := newWorld(t, "min_pow = 25\nmin_ripe = '-'")
	_, err := w.Sign(t.Context(), draft(w.group, "31 bits"))
	wantRefusal(t, err, article.Postage)
	w.configure("min_pow = 24\nmin_ripe = '-'")
	must(w.Manifest(t.Context(), w.group))
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer stop()
	if _, err := w.Sign(ctx, draft(w.group, "30 bits")); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestEachRefusalIsToldApart(t *testing.T) {
	run(t, func(w *world) {
		post := func(m article.Message) error { return w.Post(w.Context(), articletest.Sign(w, w.options.Key, m).Raw) }
		check(w.T, errors.Join(post(draft(w.group, "twice")), post(draft(w.group, "twice"))))
		wantRefusal(w.T, post(draft("none@"+w.Key().Fingerprint(), "")), article.Group)
		wantRefusal(w.T, post(articletest.Draft(w.group, time.Now().Add(3*time.Hour), "", "From: a", "Subject: b")), article.Date)
		w.node.Post(w.manifest(`"serial":2,"type":"open","banned":[{"key":"` + w.Key().String() + `"}]`))
		wantRefusal(w.T, post(draft(w.group, "banned")), article.Permission)
		for says, want := range map[string]article.Reason{
			"441 later": article.Later, "441 rate": article.Later, "441 rate: too soon": article.Later, "441 quota": article.Later,
			"441 postage: need 12 bits": article.Postage, "441 ripening: this node cannot verify ripening": article.Ripening, "436 busy": "",
		} {
			w.forging("441 permission", says)
			if err := post(draft(w.group, "banned")); err == nil || article.ReasonOf(err) != want {
				w.Errorf("%s gave %v", says, err)
			}
		}
	})
}

func TestRFC0049Section3SlowPostageGetsALaterDate(t *testing.T) {
	run(t, func(w *world) {
		fresh := draft(w.group, "")
		time.Sleep(20 * time.Minute)
		if a := must(w.Sign(w.Context(), fresh)); a.Get("Date") != fresh.Get("Date") {
			w.Error("a Date that would do was changed")
		}
		// Each look at this clock finds it 50 minutes later, for a while.
		var ahead time.Duration
		w.options.Now = func() time.Time {
			ahead = min(ahead+50*time.Minute, 400*time.Minute)
			return time.Now().Add(ahead)
		}
		w.restart()
		if a := must(w.Sign(w.Context(), fresh)); w.options.Now().Sub(a.Date) > 10*time.Minute {
			w.Errorf("dated %v at %v", a.Date, w.options.Now())
		}
	})
}

func TestRFC0009Section3ASubmissionIsOpenedApprovedAndAnswered(t *testing.T) {
	run(t, func(w *world) {
		author := articletest.Key("author")
		if post := must(w.Letters(w.Context(), nil)); len(post.Letters) > 0 {
			w.Error("letters without an inbox")
		}
		check(w.T, w.Upkeep(w.Context()))
		group := manifest.GroupID("nostr.both", w.owner.Key.Public())
		must(w.Publish(w.Context(), group, moderated(w.owner.Key.Public(), w.Key()).With("min_pow", canon.Int(7)), w.owner))

		own, submission := manifest.GroupID(manifest.InboxName, w.Key()), articletest.Post(w, author, group, time.Now(), "hello")
		w.node.Post(articletest.Sign(w, articletest.Key("once"), articletest.Draft(own, time.Now(), "AAAA", "Encrypted: sealedbox")))
		forged := *submission
		forged.Raw = []byte(strings.Replace(string(submission.Raw), "hello", "hullo", 1))
		w.node.Submit(author, &forged, w.Key())
		w.node.Submit(author, submission, w.Key())
		letters := must(w.Letters(w.Context(), nil)).Letters
		if len(letters) != 1 || letters[0].Submission.ID != submission.ID || *letters[0].Sender != author.Public() {
			w.Fatalf("%+v", letters)
		}
		w.said()
		check(w.T, w.Post(w.Context(), must(w.Approve(w.Context(), letters[0].Submission))))
		if strings.Count(w.said(), "POST\r\n") != 1 || !must(w.Holds(w.Context(), submission.ID)) {
			w.Error("the approval did not bring the postage that was missing")
		}

		answer := article.Message{Body: "no"}.With("Subject", "Not sent")
		if _, err := w.Seal(w.Context(), letters[0].ReplyInbox, answer); !errors.Is(err, home.ErrNoGroup) {
			w.Error(err)
		}
		reader := w.node.Connect(author)
		check(w.T, reader.Upkeep(w.Context()))
		check(w.T, w.Post(w.Context(), must(w.Seal(w.Context(), letters[0].ReplyInbox, answer)).Raw))
		got := must(reader.Letters(w.Context(), nil)).Letters
		if len(got) != 1 || *got[0].Sender != w.Key() || got[0].ReplyInbox != own || got[0].Outer.Author == w.Key() || got[0].Inner.Body != "no\r\n" {
			w.Errorf("%+v", got)
		}

		_, err := w.Seal(w.Context(), w.group, answer)
		wantRefusal(w.T, err, article.Permission)
		for bits, name := range map[string]string{"7": "fair", "23": "dear"} {
			key := articletest.Key(name)
			w.node.Post(articletest.Manifest(w, key, "inbox", time.Now(), `"type":"inbox","min_pow":`+bits))
			a, err := w.Seal(w.Context(), manifest.GroupID(manifest.InboxName, key.Public()), answer)
			if name == "dear" {
				wantRefusal(w.T, err, article.Postage)
			} else if err != nil || a.Paid() != 13 || a.Get("Encrypted") != "sealedbox" {
				w.Errorf("a one-time key's surcharge: %v", err)
			}
		}
	})
}

func TestRFC0029Section4TheInboxAndProfileLastTenYears(t *testing.T) {
	run(t, func(w *world) {
		own, serials := manifest.GroupID(manifest.InboxName, w.Key()), map[int64]bool{}
		for range 40 {
			check(w.T, w.Upkeep(w.Context()))
			time.Sleep(95 * manifest.Day)
			serials[must(w.Manifest(w.Context(), own)).Serial] = true
		}
		profile := must(w.Manifest(w.Context(), manifest.GroupID(manifest.ProfileName, w.Key()))).Fields.Get("profile")
		if about, _ := profile.Get("about").Str(); len(serials) < 13 || len(serials) > 20 || !strings.Contains(about, "a gateway") || !profile.Get("bot").IsTrue() {
			w.Errorf("%d manifests, and the profile %s", len(serials), profile.Canonical())
		}
	})
}

func TestRFC0029Section4TheGatewaysGroupsAreRenewedTogetherAtAMomentOfItsOwn(t *testing.T) {
	run(t, func(w *world) {
		date := func(name string) time.Time {
			return must(w.Manifest(w.Context(), manifest.GroupID(name, w.Key()))).Date
		}
		check(w.T, w.Upkeep(w.Context()))
		time.Sleep(100 * manifest.Day)
		w.options.About = "The profile now has a later date."
		w.restart()
		check(w.T, w.Upkeep(w.Context()))
		var waits []time.Duration
		for range 3 {
			last := date(manifest.InboxName)
			for time.Sleep(time.Until(last.Add(184 * manifest.Day))); date(manifest.InboxName).Equal(last); {
				time.Sleep(manifest.Day)
				check(w.T, w.Upkeep(w.Context()))
			}
			if waits = append(waits, date(manifest.InboxName).Sub(last)); !date(manifest.ProfileName).Equal(date(manifest.InboxName)) {
				w.Errorf("the inbox is of %v, and the profile of %v", date(manifest.InboxName), date(manifest.ProfileName))
			}
		}
		if least, most := slices.Min(waits), slices.Max(waits); least < 185*manifest.Day || most > 216*manifest.Day || least == most {
			w.Errorf("renewed after %v", waits)
		}
	})
}

func TestTendWaitsOutAnOutageAndRestoresALostInbox(t *testing.T) {
	run(t, func(w *world) {
		w.node.Stop()
		ctx, stop := context.WithCancel(w.Context())
		defer stop()
		go w.Tend(ctx)
		if time.Sleep(time.Minute); w.Standing().Upkeep == "" {
			w.Error("no trouble is shown")
		}
		w.node.Start()
		if time.Sleep(time.Minute); w.Standing().Upkeep != "" || w.Standing().InboxUntil.Before(time.Now()) {
			w.Errorf("%+v", w.Standing())
		}
		w.node.Wipe()
		time.Sleep(2 * time.Hour)
		must(w.Manifest(w.Context(), manifest.GroupID(manifest.InboxName, w.Key())))
	})
}
