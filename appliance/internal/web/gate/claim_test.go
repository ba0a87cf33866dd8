package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/hw"
)

func TestALinkSurvivesAPreviewAndWorksOnce(t *testing.T) {
	b := newBox(t, "")
	earlier, key, preview, v := b.key(), b.key(), b.visitor(), b.visitor()
	b.pass(1000 * time.Hour)
	preview.get("/claim?key="+key).says(200, "Claim this box")
	preview.get("/setup").leadsTo("/claim")
	for _, wrong := range []string{"", earlier, key[1:]} {
		v.post("/claim", "key", wrong).says(422, staleLink)
	}
	v.post("/claim", "key", key).leadsTo("/setup")
	preview.post("/claim", "key", key).says(422, staleLink)

	v.get("/setup/restore").says(200, "private")
	v.get("/settings").leadsTo("/setup")
	v.get("/metrics").says(401, "token")
	preview.post("/setup/restore").leadsTo("/claim")
	if strings.Contains(b.log.String(), key) {
		t.Error("the link is in the log")
	}
}

func TestOnlyTheLastToShowItsHandMayChooseThePassword(t *testing.T) {
	b := newBox(t, "")
	first, second := b.visitor(), b.visitor()
	first.post("/claim", "key", b.key())
	second.post("/claim", "key", b.key())
	first.get("/setup").leadsTo("/claim")
	second.get("/setup").says(200, "private")
	b.pass(holderIdle + time.Second)
	second.get("/setup").leadsTo("/claim")
}

func TestOnlyTheCommandMakesALink(t *testing.T) {
	b := newBox(t, "")
	owner := b.owner()
	owner.via = web.ViaLoopback
	owner.post(linkPath).says(403, "unseenet-box claim")
	command := b.visitor()
	command.via = web.ViaSocket
	command.post(linkPath).says(200, "within 15 minutes. It works once:\n  "+origin+"/claim?key=")
}

func TestAForgottenPasswordIsResetByAFreshLink(t *testing.T) {
	b := newBox(t, "")
	old, v := b.owner(), b.visitor()
	late := b.key()
	b.pass(linkLife)
	v.post("/claim", "key", late).says(422, staleLink)
	v.post("/claim/password", "password", "a new password", "again", "a new password").leadsTo("/claim")
	old.post("/claim/password", "password", "a new password", "again", "a new password").leadsTo("/claim")

	v.post("/claim", "key", b.key()).leadsTo("/claim/password")
	v.get("/").leadsTo("/login") // nobody gets in without the owner noticing
	v.get("/setup/restore").leadsTo("/login?next=%2Fsetup%2Frestore")
	v.post("/claim/password", "password", "short", "again", "short").says(422, "at least 8")
	v.post("/claim/password", "password", "a new password", "again", "a new password").leadsTo("/")
	v.get("/").says(200, "private")
	old.get("/").leadsTo("/login")
	b.restart()
	old.logIn(secret).says(422, "not the box")
	old.logIn("a new password").leadsTo("/")
}

func TestAResetOnAFullDiskStillLetsTheOwnerIn(t *testing.T) {
	b := newBox(t, "")
	b.owner()
	b.jam()
	v := b.visitor()
	v.post("/claim", "key", b.key())
	v.post("/claim/password", "password", "a new password", "again", "a new password").says(422, "logged in for now")
	v.get("/settings").says(200, "private")
	b.must(os.Remove(b.dir))
	v.post("/claim/password", "password", "a new password", "again", "a new password").leadsTo("/")
}

type stickAtBoot struct{ hw.Stick }

func (stickAtBoot) WasIn() bool { return true }

type freshStick struct{ hw.Stick }

func (freshStick) WasIn() bool { return false }

func TestATouchClaimsOnlyForTheOneBrowserThatIsWaiting(t *testing.T) {
	for name, touch := range map[string]func(*box){
		"button": func(b *box) { b.Pressed(hw.ShortPress) }, "stick": func(b *box) { b.Plugged(freshStick{}) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t, t.TempDir())
			v, stranger := b.visitor(), b.visitor()
			touch(b) // before anybody asked
			v.post("/claim/wait")
			b.Plugged(stickAtBoot{})
			b.Pressed(hw.LongPress)
			v.get("/claim/wait").says(200, "Now press")

			stranger.post("/claim/wait")
			touch(b)
			v.get("/claim/wait").says(200, "Another browser")
			stranger.get("/claim/wait").says(200, "Another browser")

			// The owner comes to the box a little late, and the stranger has kept asking.
			b.pass(waitLife + lateness - time.Second)
			stranger.post("/claim/wait")
			touch(b)
			stranger.get("/setup").leadsTo("/claim")

			b.pass(waitLife + lateness)
			touch(b)
			stranger.get("/claim/wait").says(200, "The time is up")
			v.post("/claim/wait")
			touch(b)
			v.get("/claim/wait").leadsTo("/setup")
			stranger.get("/setup").leadsTo("/claim")
		})
	}
}

func TestOffTheImageNoTouchAndNoCodeCounts(t *testing.T) {
	b := newBox(t, "")
	v := b.visitor()
	v.post("/claim/wait").leadsTo("/claim")
	b.Pressed(hw.ShortPress)
	b.Plugged(freshStick{})
	v.post("/claim", "code", "").says(422, "link")
	v.get("/setup").leadsTo("/claim")
}

func TestEverydayUseOfAClaimedBoxResetsNoPassword(t *testing.T) {
	b := newBox(t, t.TempDir())
	b.owner()
	v := b.visitor()
	v.post("/claim/wait")
	for range 2 * resetPresses {
		b.Plugged(freshStick{})
		b.Pressed(hw.ShortPress)
		b.Pressed(hw.ShortPress)
		b.pass(pressPause + time.Second)
	}
	v.get("/claim/wait").says(200, "five times")
	for range resetPresses {
		b.Pressed(hw.ShortPress)
		b.pass(time.Second)
	}
	v.get("/claim/wait").leadsTo("/claim/password")
}

func TestALostPasswordDoesNotMakeTheBoxAnybodys(t *testing.T) {
	b := newBox(t, t.TempDir())
	old := b.owner()
	twins, _ := filepath.Glob(filepath.Join(b.dir, PasswordRecord+"*"))
	for _, path := range twins {
		b.must(os.WriteFile(path, []byte("noise"), 0o600))
	}
	b.setUp = false
	b.restart()
	old.logIn("").says(422, "has lost its password")
	old.post("/claim/wait")
	b.Plugged(freshStick{})
	old.get("/claim/wait").says(200, "five times")
	old.post("/claim", "code", b.cardCode()).leadsTo("/claim/password")
}

func (b *box) cardCode() string {
	file, err := os.ReadFile(filepath.Join(b.boot, CodeFile))
	b.must(err)
	return string(file)
}

func TestTheCardsCodeOutlastsARestartAndWorksOnce(t *testing.T) {
	b := newBox(t, t.TempDir())
	code, v := b.cardCode(), b.visitor()
	b.restart()
	v.post("/claim", "code", " "+strings.ToLower(strings.NewReplacer("-", " ", "0", "O", "1", "l").Replace(code))).leadsTo("/setup")
	v.post("/setup/password", "password", secret)
	v.post("/claim", "code", code).says(422, "not the code")

	next := b.cardCode()
	b.must(os.WriteFile(filepath.Join(b.boot, CodeFile), []byte(code), 0o600)) // as if its owner had set it again
	v.post("/claim", "code", code).says(422, "no code that is unused")
	b.restart()
	if last := b.cardCode(); last == code || last == next || !IsDrawnCode(last) {
		t.Errorf("%s, then %s, then %s", code, next, last)
	}
	v.post("/claim", "code", b.cardCode()).leadsTo("/claim/password")
}

func TestGuessingTheCodeIsSlowed(t *testing.T) {
	b := newBox(t, t.TempDir())
	v := b.visitor()
	for range 5 {
		v.post("/claim", "code", "").says(422, "not the code")
	}
	v.post("/claim", "code", b.cardCode()).says(429, "Wait")
}

func TestACodeOfOnesOwnIsTakenAsPeopleTypeIt(t *testing.T) {
	for _, code := range []string{"Blåbær 2026", "“bla\u030abær–2026”\u00a0"} {
		boot := t.TempDir()
		if err := os.WriteFile(filepath.Join(boot, CodeFile), []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
		newBox(t, boot).visitor().post("/claim", "code", "BLÅBÆR2026").leadsTo("/setup")
	}
	for _, code := range []string{"", "12-34-56-7", strings.Repeat("a", 5000)} {
		if CheckCode(code) == nil {
			t.Errorf("%.20q is a good code", code)
		}
	}
}
