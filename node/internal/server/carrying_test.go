package server

import (
	"net"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

// farListener makes its callers strangers, as Tor's are.
type (
	farListener struct{ net.Listener }
	farConn     struct{ net.Conn }
)

func (l farListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return farConn{conn}, err
}

func (farConn) RemoteAddr() net.Addr { return &net.UnixAddr{Net: "unix"} }

func (c caller) info() canon.Value {
	c.t.Helper()
	c.ask("LIST UNSEENET.NODEINFO", "215 ")
	info, err := canon.ParseCanonical(strings.TrimSpace(c.block()))
	if err != nil {
		c.t.Fatal(err)
	}
	return info
}

func TestRFC0055Section3_1NodeInformationSaysWhatIsCarried(t *testing.T) {
	info := start(t, func(s *setup) {
		s.Carries.Groups, s.Carries.Partial, s.Carries.Prefixes = "alt.*,!alt.x.*", true, []string{"0", "a7"}
		s.Sites, s.NewGroups, s.TrustedOwners = settings.Accept, settings.Trusted, []keys.Public{articletest.Key("owner").Public()}
		s.Blobs.RefusalKeys, s.Card.Archive = s.TrustedOwners, true
		s.Forms.Issuers = []settings.Issuer{{Key: s.TrustedOwners[0]}}
		s.Operator.Description = strings.Repeat("æ", 2049)
	}).dial().info()
	none := start(t, func(s *setup) { s.Carries.Partial = true }).dial().info()
	for want, got := range map[string]canon.Value{
		`{"files":false,"groups":["alt.*","!alt.x.*"],"key_bound":"part","new":true,"sites":true}`: info.Get("carries"),

		`["0","a7"]`:                          info.Get("key_bound"),
		`[true,true]`:                         canon.Array(info.Get("policy").Get("refusal_lists"), info.Get("policy").Get("archive")),
		`"` + strings.Repeat("æ", 2048) + `"`: info.Get("description"),
		`["` + articletest.Key("owner").Public().String() + `"]`: info.Get("policy").Get("report_issuers"),
		`[[],"none"]`: canon.Array(none.Get("key_bound"), none.Get("carries").Get("key_bound")),
	} {
		if string(got.Canonical()) != want {
			t.Errorf("got %s, want %s", got.Canonical(), want)
		}
	}
}

func TestRFC0055Section3_4AGroupThatIsNoLongerCarriedIs411(t *testing.T) {
	f := start(t)
	post, local, kept := f.add("A post"), f.create("family", `"local":true`), f.create("dk.snak", "")
	f.Settings.Carries.Groups = "dk.*" // before anybody connects
	c := f.dial()
	c.ask("GROUP "+f.group, "411 ")
	c.ask("LISTGROUP "+f.group, "411 ")
	for _, command := range []string{"ARTICLE ", "STAT ", "OVER "} {
		c.ask(command+post.ID.String(), "430 ")
	}
	c.ask("XUN-MANIFESTS\r\n"+f.group+"\r\n.", "296 ")
	c.want("411 " + f.group)
	c.list("LIST ACTIVE", "215 ", kept.Group+" 1 1 y", local.Group+" 1 1 y")
	c.list("NEWGROUPS 20000101 000000 GMT", "231 ", kept.Group+" 1 1 y", local.Group+" 1 1 y")
	c.list("NEWNEWS * 20000101 000000 GMT", "230 ", ids(kept, local)...)
	c.ask("GROUP "+local.Group, "211 ")
}

func TestStrangersCannotListWhichKeysWereAskedFor(t *testing.T) {
	f := start(t, func(s *setup) {
		s.Carries.Partial = true
		s.listener = func(l net.Listener) net.Listener { return farListener{l} }
	})
	watcher := f.dial()
	watcher.ask("XUN-WATCH *", "290 ")
	inbox := articletest.Manifest(t, articletest.Key("contact"), "inbox", f.now(), `"type":"inbox"`)
	if err := f.Judge.Need(inbox.Group); err != nil {
		t.Fatal(err)
	}
	if err := f.Judge.Accept(t.Context(), rules.Origin{Peer: true}, inbox.Raw)[0]; err != nil {
		t.Fatal(err)
	}
	post := f.add("A post")
	watcher.want("291 " + f.group + " 2 " + post.ID.String())

	const since = " 20000101 000000 GMT"
	c, all := f.dial(), strings.Repeat("0", 64)+" end"
	c.list("NEWNEWS *"+since, "230 ", ids(f.manifest, post)...)
	c.list("NEWNEWS "+inbox.Group[:8]+"*"+since, "230 ")
	c.list("XUN-RECONCILE\r\n"+all+" L 0\r\n.", "295 ", all+" L 0")
	c.list("NEWNEWS "+inbox.Group+since, "230 ", ids(inbox)...)
	f.peer().list("NEWNEWS *"+since, "230 ", ids(f.manifest, inbox, post)...)
}

func TestRFC0012Section5_3OnlyAnArchivePeerIsOfferedOldPosts(t *testing.T) {
	for _, archivePeer := range []bool{false, true} {
		f := start(t, func(s *setup) { s.Card.Archive, s.Peers[0].Archive = true, archivePeer })
		old := f.add("An old post")
		f.pass(91 * manifest.Day)
		listed := []*article.Article{f.manifest, old, f.add("A new post")}
		const command = "NEWNEWS * 20000101 000000 GMT"
		reader := f.dial()
		reader.ask("STAT "+old.ID.String(), "223 ")
		reader.list(command, "230 ", ids(listed[0], listed[2])...)
		if !archivePeer {
			listed = []*article.Article{listed[0], listed[2]}
		}
		f.peer().list(command, "230 ", ids(listed...)...)
	}
}

func TestOffersArePutOffWhileTheClockIsInDoubt(t *testing.T) {
	f := start(t, func(s *setup) {
		s.options = func(f *fixture, o *Options) {
			guard := clock.Open(clock.Options{Machine: f.now, Built: f.now().AddDate(1, 0, 0), Saved: &machine.RecordInMemory{}, Log: o.Log})
			o.Judge = rules.New(rules.Options{Store: f.Store, Settings: f.Settings, Now: f.now, Clock: guard, Log: o.Log})
		}
	})
	c := f.peer()
	c.ask("CHECK "+unknownID, "431 ")
	c.ask("IHAVE "+unknownID, "436 ")
	c.ask("CHECK "+f.manifest.ID.String(), "438 ")
}
