package admission

import (
	"fmt"
	"slices"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
)

// maxQuestions are remembered for one request.
const maxQuestions = 8

const howToAnswer = `Reply to this post, signed with your operator's key, with one of these as the first line:

  approve
  decline REASON

The reason is sent to the gateway.
`

// tellOperator queues what the operator has not heard of.
func (d *Desk) tellOperator() {
	for id, r := range d.requests.All() {
		if !r.open() || r.Checked.IsZero() || r.Told == r.State || r.State == Approved && d.holdsKeyOf(d.manifests[r.Group]) {
			continue
		}
		allowed := r.State == Approved
		if !allowed {
			d.count(func(t *tally) { allowed = spend(&t.Questions, d.o.Now()) })
		}
		if allowed {
			d.queue(questionKey(id), letter{Inbox: d.o.Contact, Message: d.question(r), About: id})
			r.Told = r.State
			d.requests.Put(id, r)
		}
	}
	d.tellOfInvitations()
	d.forward()
}

func (d *Desk) question(r request) article.Message {
	if r.State == Approved {
		return post("The group key is needed: "+r.Group, fmt.Sprintf(`You approved the gateway %s for %s.
This gateway does not hold the key that owns the group, so nothing has changed yet.

Approve the request %s on the gateway's desk with the group key at hand, or run create-groups.
If the group is another's, ask its owner to add the gateway's key to its moderators.
`, r.Gateway, r.Group, r.ID))
	}
	return r.reply("Join request: ", fmt.Sprintf(`A gateway asks to serve %s with you (request %s).

Its key:  %s

It says of itself:
Name:     %s
Account:  %s
Operator: %s
Contact:  %s

%s Nothing proves that the account or the operator is this gateway's.
An admitted gateway can forge messages from the other network, so admit only one whose operator you know.

%s`, r.Group, r.ID, r.Gateway, r.Name, r.Account, r.Operator, r.Contact, r.Finding(), howToAnswer))
}

// answer takes a post by the operator as the verdict on a request, if it replies to a question.
func (d *Desk) answer(l home.Letter) bool {
	references := l.Inner.References()
	named := func(id article.ID) bool { return slices.Contains(references, id.String()) }
	for _, i := range d.invitations.All() {
		if slices.ContainsFunc(i.Questions, named) {
			d.answerInvitation(i, l.Inner.Body)
			return true
		}
	}
	verdict, reason := parseAnswer(l.Inner.Body)
	for id, r := range d.requests.All() {
		switch asked := slices.ContainsFunc(r.Questions, named); {
		case !asked && !named(r.Letter):
			continue
		case !r.open():
		case !asked && verdict == Declined && r.Told == "":
			d.decline(r, reason, false) // it was answered under a journal that has been lost
		case !asked:
			return false // an old approval must not bring back a gateway that was removed since
		case verdict == Declined:
			d.decline(r, reason, true)
		case verdict == Approved:
			d.move(id, Pending, Approved)
		default:
			d.queue(questionKey(id), letter{Inbox: d.o.Contact, About: id, Message: post("Not understood: "+r.Group,
				"Your answer to the request "+id+" was neither of the two, so nothing was done.\n\n"+howToAnswer)})
		}
		return true
	}
	return false
}

// noteQuestion lets a reply to a letter count as an answer to a request.
func (d *Desk) noteQuestion(id string, question article.ID) {
	with := func(all []article.ID) []article.ID { return append(all[max(0, len(all)+1-maxQuestions):], question) }
	if r, ok := d.requests.Get(id); ok {
		r.Questions = with(r.Questions)
		d.requests.Put(id, r)
	} else if i, ok := d.invitations.Get(id); ok {
		i.Questions = with(i.Questions)
		d.invitations.Put(id, i)
	}
}
