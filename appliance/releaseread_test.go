package appliance

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/gateway"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/releasetest"
	"unseenet-box/internal/schedule"
	"unseenet-box/internal/vault"
)

// inventory is what is found in a stored box.
type inventory struct {
	*datedBox
	household
	in    string
	lines []string
}

func inventoryOf(t *testing.T, dir, data string) *inventory {
	v := &inventory{in: dir}
	known, err := os.ReadFile(filepath.Join(dir, "household.json"))
	if err := errors.Join(err, json.Unmarshal(known, &v.household)); err != nil {
		t.Fatal(err)
	}
	v.datedBox = boxOn(t, filepath.Join(dir, data), v.Now)
	return v
}

func (v *inventory) add(lines ...string) { v.lines = append(v.lines, lines...) }

// addIf is for what is so or not.
func (v *inventory) addIf(so bool, line string) {
	if so {
		v.add(line)
	} else {
		v.t.Error("it is not so that", line)
	}
}

func (h household) passphrase() (string, error) { return h.Passphrase, nil }

func digest(data []byte) string {
	return fmt.Sprintf("%d octets, SHA-256 %x", len(data), sha256.Sum256(data))
}

func vaultOn(stick string) string { return filepath.Join(stick, "Unseenet", "data", "unseenet.vault") }

func readFolder(t *testing.T, dir string) []string {
	v := inventoryOf(t, dir, "data")
	v.findAll(func() {
		// A backup has none of these.
		v.add("certificate " + v.page.Certificate.Load().Fingerprint())
		for _, day := range v.s.home.history.Month(v.Now.AddDate(0, 0, -15)) {
			if day.Taken > 0 {
				v.add(fmt.Sprint("charts: ", day.Taken, " articles on ", time.Unix(day.Start, 0).UTC().Format(time.DateOnly)))
			}
		}
		a := v.measured()
		v.addIf(a.Repairs.Count == 0, "the store needed no repair")
		v.addIf(!a.Fill.First, "the peer has been pulled from before")
		v.until("the peer's queue is read", func() bool { a = v.measured(); return a.Peers[0].Queue <= v.Owed })
		v.add(fmt.Sprint("the peer is owed ", a.Peers[0].Queue, " of ", a.Taken, " articles"))
	})
	return v.lines
}

func readBackup(t *testing.T, dir string) []string {
	v := inventoryOf(t, dir, "restored")
	v.restore("backup.tar.age")
	v.findAll(func() {})
	return v.lines
}

func readLocked(t *testing.T, dir string) (lines []string) {
	for _, data := range []string{"locked", "restored"} {
		v := inventoryOf(t, dir, data)
		if data == "restored" {
			v.restore("locked.tar.age")
		}
		v.box.Passphrase = "another"
		_, _, err := v.box.keys()
		v.addIf(err != nil, "another passphrase is refused")
		v.box.Passphrase = v.Passphrase
		v.findKeys()
		for _, line := range v.lines {
			lines = append(lines, data+": "+line)
		}
	}
	return lines
}

func (v *inventory) restore(name string) {
	file, err := os.ReadFile(filepath.Join(v.in, name))
	v.must(errors.Join(err, v.box.Restore(v.t.Context(), bytes.NewReader(file), v.passphrase)))
}

// findAll calls more once the node has answered, before anything is posted.
func (v *inventory) findAll(more func()) {
	v.findKeys()
	v.findDates()
	v.findTunnel()
	v.findGateway()
	v.on("")
	v.findArticles()
	more()
	v.findChoices()
	v.findWithdrawals()
	v.findPeople()
	v.off()
}

func (v *inventory) findKeys() {
	k, locked, err := v.box.keys()
	v.must(err)
	v.add("node key "+k.Node().Public().String(), "onion address "+k.OnionKey().Address(), fmt.Sprint("locked: ", locked))
	ripening, err := v.box.chains().Keys()
	v.must(err)
	for _, key := range ripening {
		chain, err := v.box.chains().Chain(key)
		v.must(err)
		v.add(fmt.Sprint("chain of ", key, ": ", len(chain), " segments, ", chain.End().T, " steps"))
	}
}

func (v *inventory) findDates() {
	// A box that wakes too early goes by the time that it saved.
	early := Box{Data: v.box.Data, Now: func() time.Time { return v.Now.AddDate(-1, 0, 0) }, Log: slog.New(slog.DiscardHandler)}
	v.add("saved time " + early.openClock().Now().UTC().Format(time.DateOnly))
	timers := v.box.openTimers(v.box.openClock())
	timers.Add(schedule.Timer{Name: v.Timer, Kept: true})
	v.add("the timer is due on " + timers.List()[0].Due.UTC().Format(time.DateOnly))
	note, err := backup.Last(v.kept()).Load()
	v.must(err)
	v.add("last backup " + note.Made.UTC().Format(time.RFC3339))
}

func (v *inventory) findTunnel() {
	t := v.tunnel()
	invitation, err := t.Recall(v.Device)
	status := t.Status()
	v.must(errors.Join(err, status.Problem))
	v.add(fmt.Sprint("tunnel: port ", status.Port, ", address ", status.Box, ", from outside ", status.Outside))
	v.add(releasetest.Values(v.t, "tunnel: devices", status.Devices)...)
	for _, setting := range regexp.MustCompile(`(?m)^(PublicKey|PresharedKey|Endpoint) = .*`).FindAllString(invitation.File, -1) {
		v.add("tunnel: the device's " + setting)
	}
}

func (v *inventory) findGateway() {
	o := v.gateway(func(m *gatewaying.Manager) { v.add(releasetest.Values(v.t, "gateway: settings", m.View().Settings)...) })
	v.add("gateway: key "+string(o.Keys.Gateway.Public()), "gateway: on Nostr "+o.Keys.Nostr.Npub(), "gateway: group key "+string(o.GroupKey.Public()))
	answer, err := gateway.Do(v.t.Context(), o, gateway.Request{Action: gateway.Save})
	v.must(err)
	v.add(releasetest.Values(v.t, "gateway: journal", answer.Saved)...)
}

func (v *inventory) findArticles() {
	c := v.client()
	defer c.Close()
	manifests, err := c.Manifests(v.Groups)
	v.must(err)
	for _, name := range v.Groups {
		if raw := manifests[name]; raw != nil {
			v.add(name + " has the manifest of " + digest(raw))
		}
		g, err := c.Group(name)
		if errors.Is(err, onntp.ErrNoGroup) {
			continue
		}
		v.must(err)
		v.add(fmt.Sprint(name, " has given out numbers up to ", g.High))
		for number := max(g.Low, 1); number <= g.High; number++ {
			if raw, err := c.Article(strconv.FormatInt(number, 10)); err == nil {
				v.add(fmt.Sprint(name, " ", number, ": ", digest(raw)))
			}
		}
	}
	file, err := c.Blob(blob.Ref{ID: v.File, Size: v.FileSize})
	v.must(err)
	v.add("attached file of " + digest(file))
	answer, err := v.s.ask(v.t.Context(), control.Request{Action: control.ListShutOut})
	v.must(err)
	v.add(releasetest.Values(v.t, "shut out", answer.ShutOut)...)
}

// findWithdrawals offers each again, and then a new post, which must take no number of theirs.
func (v *inventory) findWithdrawals() {
	c := v.client()
	defer c.Close()
	var group string
	for _, raw := range v.Withdrawn {
		a, err := article.Reread([]byte(raw))
		v.must(err)
		_ = c.Post(a.Raw) // what counts is whether it is served
		_, err = c.Article(a.ID.String())
		v.addIf(errors.Is(err, onntp.ErrNoArticle), a.ID.String()+" stays withdrawn")
		group = a.Group
	}
	v.must(c.Post(articletest.Post(v.t, articletest.Key("a newcomer"), group, v.box.Now(), "Hello.").Raw))
	g, err := c.Group(group)
	v.must(err)
	v.add(fmt.Sprint(group, " gives the next post number ", g.High))
}

func (v *inventory) findChoices() {
	state, stranger := v.s.state(), rig.Visitor(v.t)
	v.add(releasetest.Values(v.t, "profile", state.profile)...)
	v.add(fmt.Sprintf("node.toml %q", state.file), "the node's name is "+state.Settings.Name())
	v.until("the page is shown", func() bool { return v.get(stranger, "/login") != "" })
	v.addIf(v.get(stranger, "/read/") != "", "anybody may read")
	v.addIf(v.get(stranger, "/metrics") == "" && v.get(stranger, "/metrics", "Authorization", "Bearer "+v.Token) != "", "the token is needed, and works")
	v.send("/login", "password", v.Password)
	v.addIf(v.get(stranger, "/settings/access") == "" && v.get(v.owner, "/settings/access") != "", "the password is needed, and works")
	v.addIf(v.get(v.owner, "/") != "", "the setup is over")
	v.add("updates come from " + regexp.MustCompile(`https://files\.example/\w+`).FindString(v.get(v.owner, "/settings/updates")))
}

func (v *inventory) findPeople() {
	v.add(releasetest.Values(v.t, "pairings", v.s.sticks.queue.Pairings())...)
	for _, kept := range v.s.keeper.Household() {
		v.add(fmt.Sprint("keeper: ", kept.Label, " since ", kept.Since.UTC().Format(time.DateOnly), ", with posts: ", kept.Used > 0))
	}

	// This comes first, since any docking makes a new copy. The first to dock gets what the keeper holds.
	blank := v.t.TempDir()
	plugged, number := v.plug(blank, sticks.NoVault)
	v.send("/sticks/restore", "stick", number, "name", v.CopiesName, "passphrase", v.Passphrase)
	v.awaitLetter(v.Held)
	v.add("the keeper hands over the letter " + v.Held)
	v.eject(plugged)
	v.findIdentities("the copy on the box", blank)

	stick := filepath.Join(v.in, "stick")
	plugged, number = v.plug(stick, sticks.Done, sticks.Troubled)
	v.add("the stick docks without its passphrase")
	v.send("/sticks", "stick", number, "passphrase", v.Passphrase)
	v.awaitLetter(v.Received)
	v.add("the stick has the letter " + v.Received)
	v.eject(plugged)
	v.findIdentities("the stick", stick)
}

func (v *inventory) findIdentities(what, stick string) {
	file, err := os.ReadFile(vaultOn(stick))
	v.must(err)
	plaintext, err := vault.Unseal(file, v.Passphrase, 1<<20)
	v.must(err)
	opened, err := vault.Parse(plaintext)
	v.must(err)
	for _, id := range opened.Identities() {
		v.add(what + " holds " + id.Name + ", " + id.Key.Public().String())
	}
}
