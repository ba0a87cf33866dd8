package keeper_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	nameshook "unseenet-box/appliance/internal/naming"
	namescreens "unseenet-box/appliance/internal/web/names"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// openRegistrar is for a home with namescreens.Part, before its first docking.
func (h *home) openRegistrar() {
	h.publish(registrar(), "claims", `"type":"inbox","retention_days":30`)
	h.publish(registrar(), "unseenet.names", fmt.Sprintf(`"type":"channel","claims":%q`, manifest.GroupID("claims", registrar().Public())))
	nameshook.RegistrarsCall.Answer(&h.calls, func(context.Context, struct{}) ([]string, error) {
		return []string{manifest.GroupID("unseenet.names", registrar().Public())}, nil
	})
}

// grant fails unless the holder has asked for the name once in the last day. It then gives the certificate.
func (h *home) grant(name string, holder keys.Private, serial int) string {
	h.Helper()
	h.ask(func(c *onntp.Client) error {
		g, err := c.Group(manifest.GroupID("claims", registrar().Public()))
		asked := 0
		for n := g.Low; n <= g.High; n++ {
			raw, _ := c.Article(strconv.FormatInt(n, 10))
			if a, err := article.Read(raw); err == nil && h.Now().Sub(a.Date) < day {
				if inner, sender, _ := inbox.Open(a, registrar()); sender != nil && *sender == holder.Public() && strings.Contains(inner.Body, `"renew","name":"`+name) {
					asked++
				}
			}
		}
		if err == nil && asked != 1 {
			err = fmt.Errorf("by %v the renewal of @%s was sent %d times", h.Now(), name, asked)
		}
		return err
	})
	return h.certify(name, holder, serial)
}

func TestTheRegistrarsAnswerWaitsWithTheKeeperForNextYearsDocking(t *testing.T) {
	h, anna := newHome(t, namescreens.Part), articletest.Key("anna")
	h.openRegistrar()
	m := h.join("Anna", []string{naming(h.certify("annabel", anna, 1))}, "anna")
	for serial := 2; serial <= 3; serial++ {
		if h.pass(340 * day); len(h.keeper.Reminders()) != 1 {
			t.Fatalf("the reminders are %v", h.keeper.Reminders())
		}
		if h.dock(m); len(h.keeper.Reminders()) > 0 {
			t.Errorf("after the renewal the reminders are %v", h.keeper.Reminders())
		}
		if got := m.stick.Look("naming", "seen", anna.Public().String()); serial == 3 && !strings.Contains(string(got.Canonical()), `serial\":2`) {
			t.Errorf("the stick has %s", got.Canonical())
		}
		h.Wait(time.Hour)
		letter := inbox.Letter{
			Inbox: manifest.GroupID("inbox", anna.Public()), To: anna.Public(), Form: inbox.OneEnvelope, Sender: new(registrar()),
			Inner: article.Message{Body: h.grant("annabel", anna, serial)}.With("Subject", "name annabel: issued"),
		}
		draft, oneTime, err := letter.Seal(rand.Reader, h.Now())
		h.Must(err)
		h.post(articletest.Sign(h, oneTime, draft))
		h.pass(time.Hour)
	}
}
