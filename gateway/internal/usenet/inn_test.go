//go:build slow

package usenet

import (
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/inn"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) {
	inn.Install()
	rig.Isolate(m)
}

const user, password = "gateway", "correct horse"

// world is a new group on the one INN.
type world struct {
	t         *testing.T
	inn       *inn.Server
	newsgroup string
	tap       *tap
}

func newWorld(t *testing.T, s *inn.Server) *world {
	w := &world{t: t, inn: s, newsgroup: fmt.Sprintf("local.g%.6x", sha256.Sum256([]byte(t.Name()))), tap: startTap(t, s)}
	s.NewGroup(t, w.newsgroup, "y")
	return w
}

// options reach INN with nothing between.
func (w *world) options(gateway string) Options {
	return Options{
		Address: w.inn.TLSAddr, TLS: Implicit, Roots: w.inn.Roots, User: user, Password: password, Dial: onntp.Direct,
		Host: gateway + ".example.org", Abuse: "abuse@example.org", Secret: sha256.Sum256([]byte(gateway)), Patience: 24 * time.Second,
	}
}

func (w *world) Open(gateway string) network.Source {
	o := w.options(gateway)
	o.Dial = w.tap.dial
	return open(w.t, o, w.newsgroup)
}

func (w *world) Say(lines ...networktest.Line) []string {
	var posts []inn.Post
	for _, l := range lines {
		p := inn.Post{Groups: w.newsgroup, Body: l.Text, Date: l.At, References: strings.Fields(l.Parent), Locked: len(lines) == 1}
		if l.NoArchive {
			p.Headers = []string{"X-No-Archive: yes"}
		}
		posts = append(posts, p)
	}
	return w.inn.Post(w.t, posts...)
}

func (w *world) TakeBack(id string) { w.inn.Cancel(w.t, w.newsgroup, id, w.inn.Key(w.t, id)) }

func (w *world) Forge(id string) {
	w.inn.Cancel(w.t, w.newsgroup, id, w.inn.Key(w.t, "<another@example.org>"))
}

func (w *world) Drop(id string)                      { w.TakeBack(id) }
func (w *world) Texts() []string                     { return w.inn.Articles(w.t, w.newsgroup) }
func (w *world) Trouble(trouble networktest.Trouble) { w.tap.set(trouble) }

func TestWithINN(t *testing.T) {
	s := inn.Start(t, inn.Options{Groups: []string{group}, TLS: true, User: user, Password: password})
	networktest.Run(t, networktest.Abilities{Dates: true, NoArchive: true, Locks: true}, func(t *testing.T) networktest.World {
		t.Parallel()
		return newWorld(t, s)
	})
	for name, run := range map[string]func(*testing.T, *world){
		"TLS and login":                   connects,
		"exports as a peer":               exportsAsPeer,
		"a Message-ID that was rejected":  takesNoRejectionForDelivery,
		"an export that the server lacks": cancelsWhatOthersKeep,
		"exports any text":                exportsAnyText,
		"moderated and read-only groups":  staysOutOfClosedGroups,
		"crossposts, large and old texts": importsOnce,
		"Supersedes":                      supersedes,
		"a move to another server":        movesServer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newWorld(t, s))
		})
	}
}

func connects(t *testing.T, w *world) {
	for _, c := range []struct {
		change func(*Options)
		want   string
	}{
		{func(*Options) {}, "All about local.test."},
		{func(o *Options) { o.Address, o.TLS = w.inn.Addr, StartTLS }, "All about"},
		{func(o *Options) { o.Address, o.TLS, o.Proxied = w.inn.Addr, Automatic, true }, "All about"},
		{func(o *Options) { o.Address, o.TLS = w.inn.FeedAddr, Clear }, "All about"},
		{func(o *Options) { o.Roots = x509.NewCertPool() }, "not trusted"},
		{func(o *Options) { o.Address, o.TLS, o.Roots = w.inn.Addr, StartTLS, x509.NewCertPool() }, "not trusted"},
		{func(o *Options) { o.Address = w.inn.Addr }, "check the port"},
		{func(o *Options) { o.Password = "wrong" }, "refuses the login"},
		{func(o *Options) { o.User, o.Password = "", "" }, "wants a user"},
	} {
		o := w.options("ours")
		c.change(&o)
		source := open(t, o, group)
		checked := source.server.Check(t.Context())
		if d, err := source.Describe(t.Context()); !strings.Contains(fmt.Sprint(d.About, err), c.want) || (checked == nil) != (err == nil) {
			t.Errorf("%q is missing in %+v, %v and %v", c.want, d, err, checked)
		}
	}
}

func exportsAsPeer(t *testing.T, w *world) {
	options, o := w.options("ours"), networktest.Outgoing(t.Name())
	asReader, err := open(t, options, w.newsgroup).Prepare(t.Context(), o)
	must(t, err)
	options.IHave, options.Address, options.TLS = true, w.inn.FeedAddr, Clear
	source := open(t, options, w.newsgroup)
	if _, err := source.Send(t.Context(), asReader); !errors.As(err, new(network.Stale)) {
		t.Errorf("what was prepared for POST gives %v", err)
	}
	notAPeer := w.options("ours")
	notAPeer.IHave = true
	p, err := source.Prepare(t.Context(), o)
	must(t, err)
	if _, err := open(t, notAPeer, w.newsgroup).Send(t.Context(), p); !strings.Contains(fmt.Sprint(err), "the setting ihave") {
		t.Errorf("a server for readers alone gives %v", err)
	}
	// INN has STARTTLS for readers, and not for peers.
	secure := options
	secure.TLS = StartTLS
	if _, err := open(t, secure, w.newsgroup).Send(t.Context(), p); !strings.Contains(fmt.Sprint(err), "offers no TLS") || len(w.Texts()) != 0 {
		t.Errorf("a peer's port without TLS gives %v, and has %q", err, w.Texts())
	}
	place := networktest.Export(t, source, o)
	info := fmt.Sprintf("Injection-Info: ours.example.org; posting-account=%q; mail-complaints-to=\"abuse@example.org\"\n", o.Author.Fingerprint())
	if held := w.Texts(); len(held) != 1 || !strings.Contains(held[0], info) {
		t.Fatalf("the server has %q", held)
	}
	// A gateway that has lost all but its key can cancel, and a late repeat does not bring the article back.
	must(t, open(t, options, w.newsgroup).Retract(t.Context(), place.ID))
	networktest.Export(t, source, o)
	networktest.Export(t, w.Open("theirs"), o)
	if held := w.Texts(); len(held) != 0 {
		t.Errorf("the server has %q", held)
	}
}

func takesNoRejectionForDelivery(t *testing.T, w *world) {
	options, o := w.options("theirs"), networktest.Outgoing(t.Name())
	options.IHave, options.Address, options.TLS = true, w.inn.FeedAddr, Clear
	for _, source := range []network.Source{open(t, options, "local.unwanted"), w.Open("ours")} {
		p, err := source.Prepare(t.Context(), o)
		must(t, err)
		p.Untried = true
		if _, err := source.Send(t.Context(), p); !errors.As(err, new(network.Refused)) {
			t.Errorf("%s gives %v", source.Profile().Host, err)
		}
	}
	if held := w.Texts(); len(held) != 0 {
		t.Errorf("the server has %q", held)
	}
}

func cancelsWhatOthersKeep(t *testing.T, w *world) {
	id, r := networktest.Outgoing(t.Name()).ID.String(), networktest.Reader{Source: w.Open("theirs")}
	must(t, w.Open("ours").Retract(t.Context(), id))
	secret := w.options("ours").Secret
	if got := r.Must(t); len(got) != 1 || !slices.Equal(got[0].Retracts, []string{id}) || !slices.Contains(got[0].Locks, cancelLock(secret[:], id)) {
		t.Errorf("another reader finds %+v", got)
	}
}

func exportsAnyText(t *testing.T, w *world) {
	r := networktest.Reader{Source: w.Open("ours")}
	for i, text := range []string{"cmsg newgroup a.b", `a "b" \ <c@d>, (e`, strings.Repeat("🌱", 300), strings.Repeat("word ", 5000) + "."} {
		o := networktest.Outgoing(fmt.Sprint(t.Name(), i))
		o.From, o.Subject, o.Body = text, text, text
		id := networktest.Export(t, r.Source, o).ID
		if r.Must(t, id); r.Seen[id].Body != text+"\n" {
			t.Errorf("%.40q comes back as %.40q", text, r.Seen[id].Body)
		}
	}
	o := networktest.Outgoing(t.Name())
	o.Date = o.Date.Add(-30 * day)
	p, err := r.Source.Prepare(t.Context(), o)
	must(t, err)
	if _, err := r.Source.Send(t.Context(), p); !errors.As(err, new(network.Refused)) {
		t.Errorf("an article that is too old gives %v", err)
	}
}

func staysOutOfClosedGroups(t *testing.T, w *world) {
	for status, want := range map[string]string{"m": "moderated", "n": "read-only"} {
		w.inn.NewGroup(t, w.newsgroup, status)
		r := networktest.Reader{Source: w.Open("ours")}
		r.Must(t, w.inn.Post(t, inn.Post{Groups: w.newsgroup, Headers: []string{"Approved: moderator@example.org"}})...)
		if err := r.Source.Join(t.Context()); !errors.As(err, new(network.ReadOnly)) || !strings.Contains(err.Error(), want) {
			t.Errorf("a group of status %s gives %v", status, err)
		}
	}
	if _, err := open(t, w.options("ours"), "local.none").Describe(t.Context()); !strings.Contains(fmt.Sprint(err), "no group local.none") {
		t.Errorf("a group that is not there gives %v", err)
	}
}

func importsOnce(t *testing.T, w *world) {
	other := w.newsgroup + ".other"
	w.inn.NewGroup(t, other, "y")
	ids := w.inn.Post(t,
		inn.Post{Groups: other + "," + w.newsgroup},
		inn.Post{Groups: "local.none," + w.newsgroup + "," + other},
		inn.Post{Groups: w.newsgroup, Body: strings.Repeat("a line of a long text\n", 30_000)},
		inn.Post{Groups: w.newsgroup, Subject: "bl\xe5b\xe6r", Body: "r\xf8d"})
	o := w.options("ours")
	o.Carried = []string{w.newsgroup, other, "local.none"}
	lists(t, &networktest.Reader{Source: open(t, o, other)}, ids[0])
	r := &networktest.Reader{Source: open(t, o, w.newsgroup)}
	lists(t, r, ids[1:]...)
	if large, old := r.Seen[ids[2]], r.Seen[ids[3]]; !strings.Contains(large.Fault, "larger") || old.Subject != "blåbær" || old.Body != "rød\n" {
		t.Errorf("it lists %+v and %+v", large, old)
	}
}

func supersedes(t *testing.T, w *world) {
	r := networktest.Reader{Source: w.Open("ours")}
	old := w.Say(networktest.Line{Text: "at ten"})[0]
	r.Must(t, old)
	id := w.inn.Post(t, inn.Post{Groups: w.newsgroup, Body: "at eleven", Headers: []string{"Supersedes: " + old, "Cancel-Key: " + w.inn.Key(t, old)}})[0]
	got := r.Must(t, id)
	if len(got) != 2 || !slices.Equal(got[0].Retracts, []string{old}) || !slices.Equal(got[0].Locks, r.Seen[old].Locks) || got[1].Body != "at eleven\n" {
		t.Errorf("it lists %+v", got)
	}
}

func movesServer(t *testing.T, w *world) {
	history := inn.Post{Groups: w.newsgroup, ID: "<history@example.org>", Date: time.Now().Add(-9 * day)}
	known, news := inn.Post{Groups: w.newsgroup, ID: "<known@example.org>"}, inn.Post{Groups: w.newsgroup, ID: "<news@example.org>"}
	w.inn.Post(t, history, known)
	r := &networktest.Reader{Source: w.Open("ours"), Since: time.Now().Add(-day)}
	lists(t, r, known.ID)
	next := inn.Start(t, inn.Options{Groups: []string{w.newsgroup}})
	next.Post(t, news, history, known)
	r.Source = open(t, Options{Address: next.Addr, Dial: onntp.Direct}, w.newsgroup)
	lists(t, r, news.ID, known.ID)
	next.Stop()
	next.Start()
	lists(t, r, next.Post(t, inn.Post{Groups: w.newsgroup})...)
}
