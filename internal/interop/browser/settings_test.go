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
	p.withoutScripts().visit("/settings")
	p.check("settings")
	p.click("Posting and visitors")
	p.fill("Postage", "lots")
	p.fill("Ripeness", "None")
	p.click("Save")
	p.see("This must be a whole number from 0 to 256")
	p.check("settings-refused")
	p.fill("Postage", "6")
	p.click("Save")
	p.see("Saved.")
	p.must(settingsPost(b, group))

	p.visit("/settings/space")
	p.check("settings-space")
	p.fill("Keep posts for", "30")
	p.click("Save")
	p.see("older than 30 days")
	p.check("settings-confirm")
	p.click("Yes, go ahead")
	if days := p.value("Keep posts for"); days != "30" {
		t.Errorf("posts are kept for %s days", days)
	}
	for _, name := range []string{"groups", "tor"} { // between them they have every kind of field
		p.visit("/settings/" + name)
		p.press("More settings")
		p.check("settings-" + name)
	}

	p.visit("/settings/drop?group=" + group.Group)
	p.check("settings-drop")
	p.click("Drop the group")
	p.see("1 dropped group", group.Group)
	p.check("settings-dropped")
	again := articletest.Manifest(t, articletest.Key("owner"), "alt.attic", time.Now().Add(time.Second), "")
	if settingsPost(b, again) == nil {
		t.Error("a dropped group came back")
	}
	p.click("Let it back")
	p.see("No group is dropped")

	p.visit("/settings/refuse")
	p.fill("The file's ID", " BLOB1:"+strings.Repeat("a", 52))
	p.click("Refuse…")
	p.fill("A note", "a <b>picture</b>")
	p.check("settings-refuse")
	p.click("Refuse the file")
	p.see("1 refused file", "a <b>picture</b>")
}

func TestSettingsOfPeersAndTheFileAndTheLog(t *testing.T) {
	source, nobody := rig.StartBox(t, rig.Node{}), rig.FreeAddr(t)
	b, p := claimedBox(t, boxOptions{Config: "# mine\n[node]\nname = 'attic'\npull_interval = 1\n"})
	p.visit("/settings/peers")
	p.click("Add a peer")
	p.fill("Name", "allotment")
	p.fill("Address", nobody)
	p.press("More settings")
	p.fill("Password", "hunter2")
	p.check("settings-peer")
	p.click("Save")
	p.see("allotment", "Failing")
	p.press("What a peer needs")
	p.check("settings-peers")
	p.click("Change")
	p.lacks("hunter2")

	p.visit("/settings/sources")
	p.fill("Your own choice", source.Addr)
	p.click("Save")
	p.see("Working")
	p.check("settings-sources")

	p.visit("/settings/file")
	p.lacks("hunter2")
	name, file := p.download("Download")
	if name != "node.toml" || !strings.HasPrefix(string(file), "# mine\n") || !strings.Contains(string(file), `password = "(kept)"`) {
		t.Errorf("%s holds %q", name, file)
	}
	p.fill("node.toml", "[tor]\npassword = “hunter2”")
	p.click("Save")
	p.see("Line 2: the quotes are curly")
	p.lacks("hunter2")
	p.check("settings-file")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.NewReplacer("\n", "\r\n", "attic", "blåbær").Replace(string(file)))
	p.upload("Use another file", []byte(wide))
	p.click("Upload")
	p.click("Yes, go ahead")
	p.visit("/settings/about")
	if name := p.value("Name"); name != "blåbær" {
		t.Errorf("the name is %q", name)
	}

	p.visit("/settings/log")
	p.check("settings-log")
	_, log := p.download("Download the log")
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
	p.visit("/settings/about")
	p.fill("Name", "attic")
	p.click("Save")
	p.visit("/settings/speed")
	p.check("settings-speed")
	p.visit("/settings/restart")
	p.check("settings-restart")
	p.click("Restart now")
	lives(2)
	p.see("Log out")
	p.visit("/settings/about")
	if p.value("Name") != "attic" || key() != first {
		t.Error("the restart lost the name or the key")
	}

	p.visit("/settings/role")
	p.fill("password", "wrong")
	p.click("become a Community box")
	p.see("not the box's password")
	p.check("settings-role")
	p.visit("/settings/log")
	p.see("wrong password", "The settings were saved")
	p.visit("/settings/role")
	p.fill("password", password)
	p.click("become a Community box")
	lives(3)
	p.see("Who is the box for?")
	p.until("the setup is done", func() bool {
		path, _ := evaluate[string](p, "location.pathname")
		if strings.HasPrefix(path, "/setup") {
			p.click(settingsPrimary(p))
		}
		return path == "/"
	})
	p.visit("/settings")
	p.see("This is a Community box")
	p.visit("/settings/file")
	second := key()
	if p.lacks("attic"); second == first {
		t.Error("the Community box has the Home box's key")
	}

	link := b.claimLink()
	p.visit("/settings/reset")
	p.check("settings-reset")
	p.fill("password", password)
	p.click("Erase everything")
	lives(4)
	p.see("Welcome to your box")
	rig.Eventually(t, "the box prints a new link", patience, func() bool { return b.claimLink() != link })
	p.visit("/settings")
	if p.lacks("Factory reset"); key() == second {
		t.Error("the box is not a new one")
	}
}

func settingsPrimary(p *tab) string {
	words, err := evaluate[string](p, "document.querySelector('main button.primary').innerText")
	p.must(err)
	return words
}
