//go:build slow

package browser_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

// settingsPost hands an article to the box's node, on a connection of its own.
func settingsPost(b *box, a *article.Article) error {
	c, err := onntp.Dial(b.t.Context(), onntp.Direct, b.Node, patience)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Post(a.Raw)
}

func TestSettingsApplyWithoutARestartOrJavaScript(t *testing.T) {
	b, p := claimedBox(t, boxOptions{})
	group := articletest.Manifest(t, articletest.Key("owner"), "alt.attic", time.Now(), "")
	if settingsPost(b, group) == nil {
		t.Fatal("a new box took a cheap article")
	}
	p.withoutScripts().Visit("/settings")
	p.check("settings")
	p.Click("Posting and visitors")
	p.Fill("Postage", "lots")
	p.Fill("Ripeness", "None")
	p.Click("Save")
	p.See("This must be a whole number from 0 to 256")
	p.check("settings-refused")
	p.Fill("Postage", "6")
	p.Click("Save")
	p.See("Saved.")
	p.Must(settingsPost(b, group))

	p.Visit("/settings/space")
	p.check("settings-space")
	p.Fill("Keep posts for", "30")
	p.Click("Save")
	p.See("older than 30 days")
	p.check("settings-confirm")
	p.Click("Yes, go ahead")
	if days := p.Value("Keep posts for"); days != "30" {
		t.Errorf("posts are kept for %s days", days)
	}
	for _, name := range []string{"groups", "tor"} { // between them they have every kind of field
		p.Visit("/settings/" + name)
		p.Press("More settings")
		p.check("settings-" + name)
	}

	p.Visit("/settings/drop?group=" + group.Group)
	p.check("settings-drop")
	p.Click("Drop the group")
	p.See("1 dropped group", group.Group)
	p.check("settings-dropped")
	again := articletest.Manifest(t, articletest.Key("owner"), "alt.attic", time.Now().Add(time.Second), "")
	if settingsPost(b, again) == nil {
		t.Error("a dropped group came back")
	}
	p.Click("Let it back")
	p.See("No group is dropped")

	p.Visit("/settings/refuse")
	p.Fill("The file's ID", " BLOB1:"+strings.Repeat("a", 52))
	p.Click("Refuse…")
	p.Fill("A note", "a <b>picture</b>")
	p.check("settings-refuse")
	p.Click("Refuse the file")
	p.See("1 refused file", "a <b>picture</b>")
}

func TestSettingsOfPeersAndTheFileAndTheLog(t *testing.T) {
	source, nobody := rig.StartBox(t, rig.Node{}), rig.FreeAddr(t)
	b, p := claimedBox(t, boxOptions{Config: "# mine\n[node]\nname = 'attic'\npull_interval = 1\n"})
	p.Visit("/settings/peers")
	p.Click("Add a peer")
	p.Fill("Name", "allotment")
	p.Fill("Address", nobody)
	p.Press("More settings")
	p.Fill("Password", "hunter2")
	p.check("settings-peer")
	p.Click("Save")
	p.See("allotment", "Failing")
	p.Press("What a peer needs")
	p.check("settings-peers")
	p.Click("Change")
	p.Lacks("hunter2")

	p.Visit("/settings/sources")
	p.Fill("Your own choice", source.Addr)
	p.Click("Save")
	p.See("Working")
	p.check("settings-sources")

	p.Visit("/settings/file")
	p.Lacks("hunter2")
	name, file := p.Download("Download")
	if name != "node.toml" || !strings.HasPrefix(string(file), "# mine\n") || !strings.Contains(string(file), `password = "(kept)"`) {
		t.Errorf("%s holds %q", name, file)
	}
	p.Fill("node.toml", "[tor]\npassword = “hunter2”")
	p.Click("Save")
	p.See("Line 2: the quotes are curly")
	p.Lacks("hunter2")
	p.check("settings-file")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.NewReplacer("\n", "\r\n", "attic", "blåbær").Replace(string(file)))
	p.Upload("Use another file", []byte(wide))
	p.Click("Upload")
	p.Click("Yes, go ahead")
	p.Visit("/settings/about")
	if name := p.Value("Name"); name != "blåbær" {
		t.Errorf("the name is %q", name)
	}

	p.Visit("/settings/log")
	p.check("settings-log")
	_, log := p.Download("Download the log")
	private := regexp.MustCompile(`allotment|hunter2|attic|127\.0|ed25519|claim\?|` + regexp.QuoteMeta(b.Dir))
	if !strings.Contains(string(log), `cause="connection refused"`) || private.Match(log) || !strings.Contains(b.output.String(), "peer=allotment") {
		t.Errorf("the shared log is\n%s", log)
	}
}

// The rule is that of UN-RFC 0023 section 6.3.
func TestSettingsRestartKeepsAllAndARoleOrAResetNothing(t *testing.T) {
	b, p := claimedBox(t, boxOptions{})
	key := func() string { return b.says(`Node key: \S+`) }
	lives := func(n int) {
		t.Helper()
		rig.Eventually(t, "the box has started again", patience, func() bool { return strings.Count(b.output.String(), "ONNTP listening") == n })
	}
	first := key()
	p.Visit("/settings/about")
	p.Fill("Name", "attic")
	p.Click("Save")
	p.Visit("/settings/speed")
	p.check("settings-speed")
	p.Visit("/settings/restart")
	p.check("settings-restart")
	p.Click("Restart now")
	lives(2)
	p.See("Log out")
	p.Visit("/settings/about")
	if p.Value("Name") != "attic" || key() != first {
		t.Error("the restart lost the name or the key")
	}

	p.Visit("/settings/role")
	p.Fill("password", "wrong")
	p.Click("become a Community box")
	p.See("not the box's password")
	p.check("settings-role")
	p.Visit("/settings/log")
	p.See("wrong password", "The settings were saved")
	p.Visit("/settings/role")
	p.Fill("password", password)
	p.Click("become a Community box")
	lives(3)
	p.See("Who is the box for?")
	p.Until("the setup is done", func() bool {
		path, _ := evaluate[string](p, "location.pathname")
		if strings.HasPrefix(path, "/setup") {
			p.Click(settingsPrimary(p))
		}
		return path == "/"
	})
	p.Visit("/settings")
	p.See("This is a Community box")
	p.Visit("/settings/file")
	second := key()
	if p.Lacks("attic"); second == first {
		t.Error("the Community box has the Home box's key")
	}

	link := b.claimLink()
	p.Visit("/settings/reset")
	p.check("settings-reset")
	p.Fill("password", password)
	p.Click("Erase everything")
	lives(4)
	p.See("Welcome to your box")
	rig.Eventually(t, "the box prints a new link", patience, func() bool { return b.claimLink() != link })
	p.Visit("/settings")
	if p.Lacks("Factory reset"); key() == second {
		t.Error("the box is not a new one")
	}
}

func settingsPrimary(p *tab) string {
	words, err := evaluate[string](p, "document.querySelector('main button.primary').innerText")
	p.Must(err)
	return words
}
