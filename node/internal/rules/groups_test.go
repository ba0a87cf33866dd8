package rules_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

func TestRolesOfEachType(t *testing.T) {
	roles := `"moderators":[` + keyOf("moderator") + `],"posters":[` + keyOf("poster") + `],"banned":[{"key":` + keyOf("banned") + `}]`
	for groupType, writers := range map[string]string{
		"open": "owner moderator poster stranger", "channel": "owner moderator poster", "moderated": "owner moderator", "closed": "", "inbox": "",
	} {
		f := newFixture(t)
		f.take(f.manifest("alt.test", `"type":"`+groupType+`",`+roles))
		for _, who := range []string{"owner", "moderator", "poster", "stranger", "banned"} {
			if strings.Contains(writers, who) {
				f.take(f.post(who))
			} else {
				f.want(article.Permission, f.post(who))
			}
		}
	}
}

// adding gives an article with one more unsigned header.
func (f *fixture) adding(a *article.Article, name, value string) *article.Article {
	raw, _ := a.With(name, value).Bytes()
	changed, err := article.Read(raw)
	if err != nil {
		f.t.Fatal(err)
	}
	return changed
}

func TestApproval(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"type":"moderated","moderators":[`+keyOf("moderator")+`]`))
	post, other := f.post("author"), f.post("author")
	approved := func(by string, of *article.Article) *article.Article {
		key := articletest.Key(by)
		sig := key.Sign(keys.ForApproval, []byte(f.group+"\x00"+of.ID.String()))
		return f.adding(f.adding(post, "Approved-By", key.Public().String()), "Approval", sig.String())
	}
	f.want(article.Permission, approved("stranger", post))
	f.want(article.Permission, approved("moderator", other))
	// The spoilt copies have the good one's Message-ID, and must not shut it out.
	f.take(approved("moderator", post))
}

func TestKinds(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"kinds":["chat"]`))
	f.want(article.Permission, f.post("author"))
	f.take(f.post("author", "Message-Kind: CHAT"))
	f.take(f.manifest("alt.test", `"kinds":["post"]`))
	f.want(article.Permission, f.post("author", "Message-Kind: chat"))
	f.take(f.post("author", "Message-Kind: from-the-future"))
}

func TestLocalGroupsComeFromNoPeer(t *testing.T) {
	f := newFixture(t)
	for _, a := range []*article.Article{f.manifest("home", `"local":true`), f.post("author"), f.control("owner", "rmgroup", nil)} {
		f.from.Peer = true
		f.want(article.Group, a)
		f.from.Peer = false
		if stored, _ := f.Store.Article(f.take(a).ID); (stored.Source == rules.LocalSource) != a.IsControl("rmgroup") {
			t.Errorf("source %q", stored.Source)
		}
	}
}

func TestOperatorsChoiceOfGroups(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) {
		s.NewGroups, s.TrustedOwners, s.Excludes = settings.Trusted, []keys.Public{articletest.Key("owner").Public()}, "junk.*"
		s.Peers = []settings.Peer{{Name: "narrow", Accept: "sci.*"}}
	})
	stranger := func(name string) *article.Article {
		return articletest.Manifest(t, articletest.Key("stranger"), name, f.now(), "")
	}
	f.want(article.Group, stranger("alt.test"))
	f.want(article.Group, stranger("inbox"))
	f.take(stranger("profile"))
	f.want(article.Group, stranger("avatar"))
	f.want(article.Group, f.manifest("junk.mail", ""))
	f.want(article.Group, f.manifest("pages", `"type":"channel","view":"pages"`))
	f.from = rules.Origin{Peer: true, Name: "narrow"}
	f.take(f.manifest("sci.math", ""))
	refused := f.want(article.Group, f.manifest("alt.test", ""))
	f.from = rules.Origin{}
	f.take(refused)
}

func TestPeerWaitsForAManifest(t *testing.T) {
	for name, wait := range map[string]time.Duration{"alt.test": 15 * time.Minute, "names": 6 * time.Hour} {
		f := newFixture(t)
		group, post := f.manifest(name, ""), f.post("author")
		f.want(article.Group, post)
		f.from = rules.Origin{Peer: true, Name: "peer"}
		f.want(article.Later, post)
		if want := <-f.Judge.ManifestsWanted(); want != (rules.Want{Peer: "peer", Group: f.group}) {
			t.Error(want)
		}
		f.pass(wait)
		f.want(article.Later, post)
		f.pass(time.Second)
		f.want(article.Group, post)
		f.take(group)
		f.take(post)
	}
}

func TestRemovalIsFinal(t *testing.T) {
	f := newFixture(t)
	group, post := f.take(f.manifest("alt.test", `"moderators":[`+keyOf("moderator")+`]`)), f.take(f.post("author"))
	f.want(article.Permission, f.control("moderator", "rmgroup", nil))
	removal := f.take(f.control("owner", "rmgroup", nil))
	f.want(article.Duplicate, post)
	if _, err := f.Judge.DropGroup(f.group); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Judge.UndropGroup(f.group); err != nil {
		t.Fatal(err)
	}
	f.pass(3650 * day)
	f.maintain()
	f.Reopen(t)
	f.serves(false, group, post)
	f.serves(true, removal)
	f.want(article.Group, f.manifest("alt.test", ""))
	if got := f.Judge.Removed(f.group); got != rules.ByOwner {
		t.Error(got)
	}
}

func TestDroppedGroupCanComeBack(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.Excludes = "junk.*" })
	group, post := f.take(f.manifest("alt.test", "")), f.take(f.post("author"))
	if n, err := f.Judge.DropGroup(f.group); n != 2 || f.Judge.Removed(f.group) != rules.ByOperator || f.Judge.Excludes() != "junk.*,"+f.group {
		t.Fatalf("dropped %d, %v; excludes %s", n, err, f.Judge.Excludes())
	}
	f.serves(false, group, post)
	f.want(article.Group, group)
	for _, want := range []bool{true, false} {
		if was, err := f.Judge.UndropGroup(f.group); was != want {
			t.Fatal(was, err)
		}
	}
	f.take(group)
	if entry, _ := f.Store.Entry(f.take(post).ID); entry.Number != 4 {
		t.Errorf("a reader who had read up to 2 must find it, but its number is %d", entry.Number)
	}
}

func TestWindow(t *testing.T) {
	f := newFixture(t)
	first := f.take(f.manifest("alt.test", ""))
	current, post, late := f.take(f.manifest("alt.test", `"retention_days":10`)), f.take(f.post("author")), f.post("author")
	f.pass(10 * day)
	f.serves(true, first, post)
	f.pass(time.Second)
	f.serves(false, first, post)
	f.want(article.Date, late)
	f.maintain()
	f.want(article.Duplicate, post)
	f.state(current)
}

func TestDefaultWindowLimitsOnlyWhatIsLetIn(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.Retention = 365 * day })
	f.take(f.manifest("alt.test", ""))
	post, late := f.take(f.post("author")), f.post("author")
	f.pass(120 * day)
	f.maintain()
	f.serves(true, post)
	f.want(article.Date, late)
}
