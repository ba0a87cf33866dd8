//go:build slow

package browser_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"unseenet-box/hw"
	"unseenet-box/internal/interop/rig"
)

const gatePassphrase = "seven pale herons wait"

func (p *tab) gateChoose(label, secret string) {
	p.t.Helper()
	p.Fill(label, secret)
	p.Fill("Type it again", secret)
}

func TestGateLeadsFromTheLinkThroughFiveStepsAndAPowerCut(t *testing.T) {
	b := startBox(t, boxOptions{Tor: true})
	p := b.newTab().withoutScripts()
	link := b.claimLink()
	p.Visit("/")
	p.See("Welcome to your box", "unseenet-box claim")
	p.check("claim-terminal")
	p.Visit(link)
	p.check("claim-link")
	p.Click("Claim this box")

	p.See("Step 1 of 5", "Restore a backup instead")
	p.Fill("Password", password)
	p.Fill("Type it again", "another")
	p.Click("Continue")
	p.See("The two are not the same")
	p.Lacks(password)
	p.check("setup-password")
	p.gateChoose("Password", password)
	p.Click("Continue")

	p.See("Step 2 of 5", "full reset")
	p.check("setup-role")
	p.Choose("Community")
	p.Click("Continue")

	p.See("Step 3 of 5", "thief")
	p.Choose("Locked")
	p.check("setup-lock")
	p.gateChoose("Passphrase", gatePassphrase)
	p.Click("Continue")
	p.See("Step 4 of 5")

	b.stop()
	b = startBox(t, b.boxOptions)
	p.Visit("/")
	p.Fill("Passphrase", password)
	p.Click("Unlock")
	p.See("That is not the passphrase")
	p.check("unlock")
	p.Fill("Passphrase", gatePassphrase)
	p.Click("Unlock")
	p.See("The box is unlocked")
	p.Fill("Password", password)
	p.Click("Log in")

	p.See("Step 4 of 5")
	p.Choose("Only some topics")
	p.Fill("Topics", "comp, dk")
	p.check("setup-carry")
	p.Click("Continue")

	p.See("Step 5 of 5", "Community", "Waits for its passphrase")
	p.Press("Tor is blocked here")
	p.Fill("Bridges", "not a bridge")
	if status := p.Click("Join"); status != http.StatusUnprocessableEntity || p.Value("Bridges") != "not a bridge" {
		t.Errorf("status %d", status)
	}
	p.check("setup-join")
	if light := b.Board.Light(); light != hw.Unclaimed || strings.Contains(b.output.String(), "Tor") {
		t.Errorf("before the box has joined, its light shows %d, and it said:\n%s", light, &b.output)
	}
	p.Fill("Bridges", "")
	p.Click("Join")
	p.See("The box is set up")
	b.says("Tor")
	if light := b.Board.Light(); light == hw.Unclaimed {
		t.Error("the light still asks for an owner")
	}
}

func TestGateGivesABoxToTheHandThatHoldsIt(t *testing.T) {
	_, port, _ := strings.Cut(rig.FreeAddr(t), ":")
	b := startBox(t, boxOptions{Boot: t.TempDir(), Page: rig.LANHost(t) + ":" + port})
	p := b.newTab()
	p.Visit("/")
	p.See("your browser will warn you")
	p.check("plain")
	p.Click("Go on")
	p.Press("Is this really your box?")
	p.See(b.says(`[0-9A-F]{2}( [0-9A-F]{2}){31}`))
	p.check("claim")
	p.Click("I am at the box")
	p.See("Now press the button, or plug in a stick")
	p.check("claim-wait")
	b.Board.Plug("any", t.TempDir())
	p.See("Step 1 of 5")
	p.gateChoose("Password", password)
	p.Click("Continue")
	p.Click("Log out")

	p.Click("Forgot the password?")
	p.check("forgot")
	p.Click("I am at the box")
	p.See("five times")
	for range 5 {
		b.Board.Press(hw.ShortPress)
	}
	p.See("Choose a new password")
	p.check("forgot-password")
	p.gateChoose("New password", "a second password")
	p.Click("Save the password")
	p.See("Step 2 of 5")

	p.Visit("/claim")
	p.Click("I am at the box")
	rig.Send(t, rig.Visitor(t), "https://"+b.Page+"/claim/wait", nil)
	p.See("Another browser is asking too")
	p.check("claim-crowded")
	if strings.Contains(b.output.String(), "key=") {
		t.Errorf("a box on the image printed a link:\n%s", &b.output)
	}
}

func TestGateGoesOnAfterABoardIsLockedUnderNewKeys(t *testing.T) {
	b := startBox(t, boxOptions{Boot: t.TempDir()})
	b.says("ONNTP listening")
	first, owner := b.says(`Node key: \S+`), rig.Visitor(t)
	rig.Send(t, owner, b.URL+"/claim", url.Values{"code": {b.cardCode()}})
	rig.Send(t, owner, b.URL+"/setup/password", url.Values{"password": {password}, "again": {password}})
	rig.Send(t, owner, b.URL+"/setup/role", nil)
	rig.Send(t, owner, b.URL+"/setup/lock", url.Values{"mode": {"locked"}, "passphrase": {gatePassphrase}, "again": {gatePassphrase}})
	rig.Eventually(t, "the box has new keys, and has started again", patience, func() bool {
		return b.says(`Node key: \S+`) != first && strings.Count(b.output.String(), "ONNTP listening") == 2
	})
	if page, path := rig.Send(t, owner, b.URL+"/setup/carry", nil); path != "/setup/join" || !strings.Contains(page, "Waits for its passphrase") {
		t.Errorf("at %s:\n%s", path, page)
	}
}

func TestGateLetsTheOwnerSayWhoGetsIn(t *testing.T) {
	_, p := claimedBox(t, boxOptions{})
	p.Visit("/settings/access")
	p.Fill("Name of a new token", "<b>Hall</b> display")
	p.Click("Make a token")
	p.See("<b>Hall</b> display", "box_")
	p.check("access-token")
	p.Click("I have copied it")
	p.Lacks("box_")
	p.Choose("Anybody who reaches this page")
	p.Click("Save")
	p.See("can now read")
	p.check("access")
	p.Click("Revoke")
	p.check("access-revoke")
	p.Click("Revoke the token")
	p.Lacks("Hall")

	p.Click("Unattended or locked")
	p.Choose("Locked")
	p.gateChoose("Passphrase", gatePassphrase)
	p.Fill("The page's password", password)
	p.check("access-lock")
	p.Click("Save")
	p.See("Now locked")

	p.Click("Change the password")
	p.Fill("Current password", password)
	p.gateChoose("New password", "a second password")
	p.check("access-password")
	p.Click("Change the password")
	p.Click("Log out")
	p.Fill("Password", password)
	p.Click("Log in")
	p.See("That is not the box's password")
	p.check("login")
}
