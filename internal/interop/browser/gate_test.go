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
	p.fill(label, secret)
	p.fill("Type it again", secret)
}

func TestGateLeadsFromTheLinkThroughFiveStepsAndAPowerCut(t *testing.T) {
	b := startBox(t, boxOptions{Tor: true})
	p := b.newTab().withoutScripts()
	link := b.claimLink()
	p.visit("/")
	p.see("Welcome to your box", "unseenet-box claim")
	p.check("claim-terminal")
	p.visit(link)
	p.check("claim-link")
	p.click("Claim this box")

	p.see("Step 1 of 5", "Restore a backup instead")
	p.fill("Password", password)
	p.fill("Type it again", "another")
	p.click("Continue")
	p.see("The two are not the same")
	p.lacks(password)
	p.check("setup-password")
	p.gateChoose("Password", password)
	p.click("Continue")

	p.see("Step 2 of 5", "full reset")
	p.check("setup-role")
	p.choose("Community")
	p.click("Continue")

	p.see("Step 3 of 5", "thief")
	p.choose("Locked")
	p.check("setup-lock")
	p.gateChoose("Passphrase", gatePassphrase)
	p.click("Continue")
	p.see("Step 4 of 5")

	b.stop()
	b = startBox(t, b.boxOptions)
	p.visit("/")
	p.fill("Passphrase", password)
	p.click("Unlock")
	p.see("That is not the passphrase")
	p.check("unlock")
	p.fill("Passphrase", gatePassphrase)
	p.click("Unlock")
	p.see("The box is unlocked")
	p.fill("Password", password)
	p.click("Log in")

	p.see("Step 4 of 5")
	p.choose("Only some topics")
	p.fill("Topics", "comp, dk")
	p.check("setup-carry")
	p.click("Continue")

	p.see("Step 5 of 5", "Community", "Waits for its passphrase")
	p.press("Tor is blocked here")
	p.fill("Bridges", "not a bridge")
	if status := p.click("Join"); status != http.StatusUnprocessableEntity || p.value("Bridges") != "not a bridge" {
		t.Errorf("status %d", status)
	}
	p.check("setup-join")
	if light := b.Board.Light(); light != hw.Unclaimed || strings.Contains(b.output.String(), "Tor") {
		t.Errorf("before the box has joined, its light shows %d, and it said:\n%s", light, &b.output)
	}
	p.fill("Bridges", "")
	p.click("Join")
	p.see("The box is set up")
	b.says("Tor")
	if light := b.Board.Light(); light == hw.Unclaimed {
		t.Error("the light still asks for an owner")
	}
}

func TestGateGivesABoxToTheHandThatHoldsIt(t *testing.T) {
	_, port, _ := strings.Cut(rig.FreeAddr(t), ":")
	b := startBox(t, boxOptions{Boot: t.TempDir(), Page: rig.LANHost(t) + ":" + port})
	p := b.newTab()
	p.visit("/")
	p.see("your browser will warn you")
	p.check("plain")
	p.click("Go on")
	p.press("Is this really your box?")
	p.see(b.says(`[0-9A-F]{2}( [0-9A-F]{2}){31}`))
	p.check("claim")
	p.click("I am at the box")
	p.see("Now press the button, or plug in a stick")
	p.check("claim-wait")
	b.Board.Plug("any", t.TempDir())
	p.see("Step 1 of 5")
	p.gateChoose("Password", password)
	p.click("Continue")
	p.click("Log out")

	p.click("Forgot the password?")
	p.check("forgot")
	p.click("I am at the box")
	p.see("five times")
	for range 5 {
		b.Board.Press(hw.ShortPress)
	}
	p.see("Choose a new password")
	p.check("forgot-password")
	p.gateChoose("New password", "a second password")
	p.click("Save the password")
	p.see("Step 2 of 5")

	p.visit("/claim")
	p.click("I am at the box")
	rig.Send(t, rig.Visitor(t), "https://"+b.Page+"/claim/wait", nil)
	p.see("Another browser is asking too")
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
	p.visit("/settings/access")
	p.fill("Name of a new token", "<b>Hall</b> display")
	p.click("Make a token")
	p.see("<b>Hall</b> display", "box_")
	p.check("access-token")
	p.click("I have copied it")
	p.lacks("box_")
	p.choose("Anybody who reaches this page")
	p.click("Save")
	p.see("can now read")
	p.check("access")
	p.click("Revoke")
	p.check("access-revoke")
	p.click("Revoke the token")
	p.lacks("Hall")

	p.click("Unattended or locked")
	p.choose("Locked")
	p.gateChoose("Passphrase", gatePassphrase)
	p.fill("The page's password", password)
	p.check("access-lock")
	p.click("Save")
	p.see("Now locked")

	p.click("Change the password")
	p.fill("Current password", password)
	p.gateChoose("New password", "a second password")
	p.check("access-password")
	p.click("Change the password")
	p.click("Log out")
	p.fill("Password", password)
	p.click("Log in")
	p.see("That is not the box's password")
	p.check("login")
}
