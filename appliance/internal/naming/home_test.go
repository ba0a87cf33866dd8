package naming_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/naming"
	namescreens "unseenet-box/appliance/internal/web/names"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

const day = manifest.Day

func key(name string) keys.Public { return articletest.Key(name).Public() }
func group() string               { return manifest.GroupID("unseenet.names", key("project")) }
func claims() string              { return manifest.GroupID("claims", key("inbox key")) }

// home has a registrar with one replica, and a node that keeps posts for 90 days. It begins on 1 January 2027.
type home struct {
	*desktest.Home
	// kept is what the keeper says.
	kept *keeper.Status
	// council is a further registrar's group.
	council string
	// read is the number of the last request that wasAsked has given.
	read int64
}

func newHome(t *testing.T, parts ...desk.Part) *home {
	t.Parallel()
	h, calls := &home{}, &desk.Calls{}
	naming.RegistrarsCall.Answer(calls, func(context.Context, struct{}) ([]string, error) {
		return strings.Fields(group() + " unseenet.names@" + key("box owner").Fingerprint() + " " + h.council), nil
	})
	keeper.StatusCall.Answer(calls, func(context.Context, keys.Public) (*keeper.Status, error) { return h.kept, nil })
	keeper.ListCall.Answer(calls, func(context.Context, keys.Public) ([]keeper.Held, error) { return nil, nil })
	if parts == nil {
		parts = []desk.Part{namescreens.Part}
	}
	h.Home = desktest.New(t, desktest.Options{Parts: parts, Calls: calls})
	return h
}

func (h *home) publish(owner, name, fields string) {
	h.Helper()
	h.Post(articletest.Manifest(h, articletest.Key(owner), name, h.Now(), fields))
}

func (h *home) openRegistrar(fields string) {
	h.Helper()
	h.publish("inbox key", "claims", `"type":"inbox","min_pow":6`)
	h.publish("project", "unseenet.names", fmt.Sprintf(`"type":"channel","posters":[%q],"claims":%q%s`, key("replica"), claims(), fields))
}

// certificate is of today.
func (h *home) certificate(by, name, holder string, serial int) string {
	return articletest.Certificate(h, articletest.Key(by), name, key(holder), serial, h.Now(), "")
}

func (h *home) announce(subject, body string) {
	h.Helper()
	h.Post(articletest.Post(h, articletest.Key("replica"), group(), h.Now(), body, "Subject: "+subject))
}

// named gives a stick whose identity "anna" has @annabel until 1 January 2028, and an inbox.
func (h *home) named() *desktest.Stick {
	h.Helper()
	h.openRegistrar("")
	h.publish("anna", "inbox", `"type":"inbox","retention_days":30`)
	return h.Stick(desktest.Identity("anna"), articletest.Naming(key("replica"), h.certificate("replica", "annabel", "anna", 1)))
}

// answer writes to anna two hours on.
func (h *home) answer(from, subject, body string) {
	h.Helper()
	h.Wait(day / 12)
	letter := inbox.Letter{
		Inbox: manifest.GroupID("inbox", key("anna")), To: key("anna"), Form: inbox.OneEnvelope, Sender: new(articletest.Key(from)),
		Inner: article.Message{Body: body}.With("From", "Unseenet registrar").With("Subject", subject),
	}
	draft, oneTime, err := letter.Seal(rand.Reader, h.Now())
	h.Must(err)
	h.Post(articletest.Sign(h, oneTime, draft))
}

// dock fails unless the docking sends renewals for just those of anna's names. It gives the overview and the names' screen as one.
func (h *home) dock(s *desktest.Stick, renewed ...string) desktest.Page {
	h.Helper()
	b := h.Open(s)
	page := b.Get("/me/you/names")
	page.HTML += b.Get("/me/").HTML
	b.Eject()
	s.Pull()
	h.wasAsked("anna", renewed...)
	return page
}

// wasAsked opens the new requests as a registrar does (UN-RFC 0019 section 6.1), and gives the last.
func (h *home) wasAsked(by string, renewed ...string) (a *article.Article) {
	h.Helper()
	c := h.Client()
	defer c.Close()
	g, _ := c.Group(claims()) // some tests have none
	var requests []*article.Article
	for n := max(h.read+1, g.Low); n <= g.High; n++ {
		raw, _ := c.Article(strconv.FormatInt(n, 10))
		if a, err := article.Read(raw); err == nil && a.Encrypted() {
			requests, h.read = append(requests, a), n
		}
	}
	if len(requests) != len(renewed) {
		h.Fatalf("on %v the registrar has %d new requests; want those for %q", h.Now(), len(requests), renewed)
	}
	for i, name := range renewed {
		a = requests[i]
		inner, sender, err := inbox.Open(a, articletest.Key("inbox key"))
		h.Must(err)
		if sender == nil || *sender != key(by) || inner.MediaType() != "application/json" || inner.Get("Reply-Inbox") != manifest.GroupID("inbox", key(by)) ||
			inner.Body != `{"action":"renew","name":"`+name+`","v":1}`+"\r\n" {
			h.Fatalf("%v sent %v", sender, inner)
		}
	}
	return a
}
