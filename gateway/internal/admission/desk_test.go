package admission

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/manifest"
)

func TestApprovalByReply(t *testing.T) {
	inWorld(t, func(w *world) {
		w.ann.holdKey()
		ben, r := w.asked()
		same(w, "place", ben.pass().Groups[0].Place, Asked)
		same(w, "joined there", ben.source.joined, 1)
		same(w, "membership", r.Membership, network.Member)

		w.reply(ben.key, "approve")
		w.reply(w.operator.key, "perhaps")
		s := w.ann.pass()
		same(w, "after a stranger's yes and the operator's maybe", s.Requests[0].State, Pending)
		same(w, "letters to the operator", len(w.letters(w.operator)), 3) // the question, "not understood", and the stranger's post
		w.must(w.ann.Dismiss(strings.ToUpper(s.Mail[0].ID)))

		question := w.letters(w.operator)[0]
		w.write(w.operator.key, post("Re", "Approve\n> decline").With("References", question.Outer.ID.String()))
		same(w, "state", w.ann.pass().Requests[0].State, Admitted)
		same(w, "place", ben.pass().Groups[0].Place, Serving)
		w.fails(w.ann.Decline(r.ID, ""), "remove it")

		w.must(w.ann.Remove(w.Context(), w.group, ben.key.Public(), nil))
		time.Sleep(silence)
		asks := len(w.letters(w.ann.person))
		same(w, "place", ben.pass().Groups[0].Place, Removed)
		same(w, "letters after the removal", len(w.letters(w.ann.person)), asks)
		w.ann.loseJournal()
		w.ann.pass()
		w.ann.pass()
		same(w, "gateways after an old approval is read again", len(w.manifest().Moderators), 1)
	})
}

func TestApprovalWaitsForTheKey(t *testing.T) {
	inWorld(t, func(w *world) {
		ben, r := w.asked()
		same(w, "error", w.ann.Approve(w.Context(), r.ID, nil), ErrNoKey)
		w.reply(w.operator.key, "approve")
		w.ann.pass()
		same(w, "state", w.ann.pass().Requests[0].State, Approved)
		told := w.letters(w.operator)
		same(w, "told", fmt.Sprint(len(told), " ", told[len(told)-1].Inner.Get("Subject")), "2 The group key is needed: "+w.group)
		w.ann.create(Changed)
		same(w, "place", ben.pass().Groups[0].Place, Serving)
		w.ann.create(Unchanged)
	})
}

func TestRefusalIsHeard(t *testing.T) {
	inWorld(t, func(w *world) {
		ben, _ := w.asked()
		w.node.Write(articletest.Key("stranger"), ben.key.Public(), post("No", "go away").With("From", "x").With(requestHeader, declinedWord).With(groupHeader, w.group))
		same(w, "after a stranger's no", ben.pass().Groups[0].Place, Asked)
		w.reply(w.operator.key, "decline We are enough.")
		w.ann.pass()
		w.ann.loseJournal()
		same(w, "after a lost journal", w.ann.pass().Requests[0].State, Declined)
		same(w, "letters to ben", len(w.letters(ben.person)), 2)

		time.Sleep(silence)
		for range 2 {
			s := ben.pass().Groups[0]
			same(w, "refusal", string(s.Place)+": "+s.Refusal, "declined: We are enough.")
			ben.loseJournal()
		}
		ben.pass()
		same(w, "state", w.ann.pass().Requests[0].State, Declined)
		w.must(ben.AskAgain(w.group))
		same(w, "place", ben.pass().Groups[0].Place, Asked)
		r := w.ann.pass().Requests[0]
		same(w, "state", r.State, Pending)
		w.must(w.ann.Approve(w.Context(), r.ID, &w.owner))
		same(w, "place", ben.pass().Groups[0].Place, Serving)
	})
}

func TestSilenceIsBrokenOnceAWeek(t *testing.T) {
	inWorld(t, func(w *world) {
		cal := w.person("cal")
		w.must(w.ann.Admit(w.Context(), w.group, cal.key.Public(), &w.owner))
		ben, _ := w.asked()
		for _, want := range []string{"1 0", "1 1", "2 1"} {
			ben.restart()
			ben.pass()
			same(w, "requests to ann and cal", fmt.Sprint(len(w.letters(w.ann.person)), len(w.letters(cal))), want)
			time.Sleep(silence)
		}
		same(w, "requests", len(w.ann.pass().Requests), 1)
		same(w, "questions", len(w.letters(w.operator)), 1)

		astray := w.gateway("astray", true)
		astray.source.profile.Source = "ws://127.0.0.1:6969'other"
		_, err := astray.Pass(w.Context(), "nostr", true)
		w.fails(err, "correct the Group ID")
	})
}

// cutNode is a node to a gateway whose power goes at some step.
type cutNode struct {
	Node
	step func() error
}

func (n cutNode) Post(ctx context.Context, raw []byte) error {
	if err := n.step(); err != nil {
		return err
	}
	if err := n.Node.Post(ctx, raw); err != nil {
		return err
	}
	return n.step()
}

func TestOneRefusalThroughCrashes(t *testing.T) {
	inWorld(t, func(w *world) {
		left := 1000
		step := func() error {
			if left--; left < 0 {
				return errPower
			}
			return nil
		}
		w.ann.options.Journal, w.ann.options.Node = journal.Memory(step), cutNode{w.ann.client, step}
		w.ann.restart()
		for cut, crashed := 0, true; crashed; cut++ {
			for _, dark := range []time.Duration{0, 3 * time.Hour} {
				joiner := w.gateway(fmt.Sprint("joiner", cut, dark), true)
				joiner.pass()
				w.ann.pass()
				w.must(w.ann.Decline(requestID(w.group, joiner.key.Public()), "full"))
				left = cut
				_, err := w.ann.Pass(w.Context(), "nostr", false)
				crashed, left = err != nil, 1000
				time.Sleep(dark)
				w.ann.restart()
				w.ann.pass()
				same(w, "unsent", w.ann.pass().Unsent, 0)
				same(w, fmt.Sprint("refusals after a cut at step ", cut), len(w.letters(joiner.person)), 1)
				if cut == 0 && !crashed {
					w.Fatal("nothing crashed")
				}
			}
		}
	})
}

func TestBadRequests(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(w.ann.Ban(w.Context(), w.group, articletest.Key("banned").Public(), "", &w.owner))
		for _, c := range []struct {
			name, want string
			change     func(*Request)
		}{
			{"banned", "banned", func(*Request) {}},
			{"elsewhere", "does not serve", func(r *Request) { r.Group = "nostr.other@" + w.ann.key.Public().Fingerprint() }},
			{"astray", "another source", func(r *Request) { r.Source += "x" }},
			{"unwanted", "takes no requests", func(*Request) { w.ann.options.Requests = false; w.ann.restart() }},
		} {
			asker, r := w.person(c.name), w.request()
			c.change(&r)
			w.write(asker.key, r.message().With("Reply-Inbox", inboxOf(w.operator.key.Public())))
			w.ann.pass()
			if got := w.letters(asker); len(got) != 1 || !strings.Contains(got[0].Inner.Body, c.want) {
				w.Fatalf("%s was told %+v", c.name, got)
			}
		}
		same(w, "letters to the operator", len(w.letters(w.operator)), 0)

		ann := w.ann.key.Public()
		draft, oneTime, err := inbox.Letter{Inbox: inboxOf(ann), To: ann, Form: inbox.OneEnvelope, Inner: w.request().message().With("From", "x")}.Seal(rand.Reader, time.Now())
		w.must(err)
		w.node.Post(articletest.Sign(w, oneTime, draft))
		w.write(articletest.Key("broken"), post("Join", "{").With(requestHeader, joinWord))
		w.write(articletest.Key("no inbox"), w.request().message())
		s := w.ann.pass()
		same(w, "requests, mail and unsent letters", fmt.Sprint(len(s.Requests), len(s.Mail), s.Unsent), "5 2 1")
		time.Sleep(letterLife + time.Hour)
		same(w, "unsent", w.ann.pass().Unsent, 0)
	})
}

func TestRequestComesThroughWhileTheOtherNetworkIsDown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.ann.source.trouble = errPower
		_, r := w.asked()
		same(w, "membership", r.Membership, network.Unknown)
		w.ann.source.trouble = nil
		time.Sleep(recheckAfter)
		same(w, "membership", w.ann.pass().Requests[0].Membership, network.Member)
	})
}

func TestFloodIsBounded(t *testing.T) {
	inWorld(t, func(w *world) {
		var log strings.Builder
		w.ann.options.Log = slog.New(slog.NewTextHandler(&log, nil))
		w.ann.restart()
		_, member := w.asked()
		time.Sleep(time.Hour)
		// Past the node, whose own limits would slow the flood down.
		w.must(w.ann.write(func() {
			for i := range maxRequests + 4 {
				sender := articletest.Key(fmt.Sprint("flood", i)).Public()
				w.ann.sort(home.Letter{Outer: &article.Article{ID: article.ID{byte(i)}, Date: time.Now()}, Inner: w.request().message(), Sender: &sender})
				w.ann.sort(home.Letter{Outer: &article.Article{ID: article.ID{byte(i), 1}, Date: time.Now()}, Inner: post("Buy", "this")})
			}
		}))
		w.ann.pass()
		s := w.ann.pass()
		same(w, "mail and dropped", fmt.Sprint(len(s.Mail), s.Dropped), "200 9")
		same(w, "warnings", strings.Count(log.String(), `level=WARN msg="the desk is full`), 1)
		same(w, "the member's request stays", slices.ContainsFunc(s.Requests, func(r Request) bool { return r.ID == member.ID }), true)
		same(w, "letters to the operator", len(w.letters(w.operator)), lettersPerDay+1)
	})
}

func TestComplaintsReachTheOperator(t *testing.T) {
	inWorld(t, func(w *world) {
		writer := articletest.Key("writer")
		w.write(writer, post("Remove my post", "Please.\x1b[2J\nNow."))
		w.node.Submit(writer, articletest.Post(w, writer, w.group, time.Now(), "for the engine"), w.ann.key.Public())
		mail := w.ann.pass().Mail
		same(w, "mail", fmt.Sprint(len(mail), " ", mail[0].Text, " ", *mail[0].Sender), "1 Please. [2J\nNow. "+writer.Public().String())
		w.write(writer, post("Again", "Well?"))
		w.must(w.ann.Dismiss(mail[0].ID))
		same(w, "mail", w.ann.pass().Mail[0].Subject, "Again")
		told := w.letters(w.operator)
		if len(told) != 1 || !strings.Contains(told[0].Inner.Body, "> Now.") {
			w.Fatalf("the operator was told %+v", told)
		}
		time.Sleep(forwardAfter)
		w.ann.pass()
		time.Sleep(manifest.Day)
		same(w, "mail", len(w.ann.pass().Mail), 1)
		same(w, "letters to the operator", len(w.letters(w.operator)), 2)
	})
}

func TestBackupKeepsTheDesk(t *testing.T) {
	inWorld(t, func(w *world) {
		ben, r := w.asked()
		w.must(w.ann.Decline(r.ID, "full"))
		w.must(w.ann.Refuse(ben.key.Public()))
		saved, err := Save(w.ann.options.Journal)
		w.must(err)
		text, err := json.Marshal(saved)
		w.must(err)
		var restored Records
		w.must(json.Unmarshal(text, &restored))
		w.ann.loseJournal()
		w.must(Restore(w.ann.options.Journal, restored))
		same(w, "reason", w.ann.pass().Requests[0].Reason, "full")
		same(w, "refused", w.ann.Refuses(ben.key.Public()), true)
		w.must(w.ann.Allow(ben.key.Public()))
		same(w, "refused", w.ann.Refuses(ben.key.Public()), false)
	})
}

func TestAnotherProgramsQuestionIsAnswered(t *testing.T) {
	inWorld(t, func(w *world) {
		ben, question := articletest.Key("ben").Public(), article.ID{1}
		w.ann.holdKey()
		w.must(Restore(w.ann.options.Journal, Records{Requests: []Record{{Request: Request{Group: w.group, Gateway: ben, State: Pending, Date: time.Now()}, Question: question}}}))
		w.ann.pass()
		w.write(w.operator.key, post("Re", "approve").With("References", question.String()))
		w.ann.pass()
		same(w, "admitted", w.manifest().Moderates(ben), true)
		same(w, "letters to the operator", len(w.letters(w.operator)), 0)
	})
}

func TestOperatorWithoutAnInboxIsAskedOnceThereIsOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.ann.options.Operator = articletest.Key("late").Public()
		w.ann.restart()
		w.asked()
		same(w, "unreachable", w.ann.Status().OperatorUnreachable, true)
		late := w.person("late")
		time.Sleep(letterRest)
		same(w, "unreachable", w.ann.pass().OperatorUnreachable, false)
		same(w, "questions", len(w.letters(late)), 1)
	})
}
