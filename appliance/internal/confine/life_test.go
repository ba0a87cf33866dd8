//go:build slow

package confine_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

const backupPassphrase = "seven words that nobody would ever guess"

func TestABoxLivesItsLifeWithEachProcessApart(t *testing.T) {
	s := newScene(t)
	s.start()
	owner := rig.SetUp(t, s.base, s.claimCode())
	post := s.post()
	s.dockAndKeep()
	s.wantApart()
	s.wantNoWayOut()

	keys := s.read(data + "/keys")
	s.plantLinks()
	file, _ := rig.Send(t, owner, s.base+"/settings/backup", url.Values{"password": {rig.Password}, "passphrase": {backupPassphrase}, "again": {backupPassphrase}})

	// The children die with run, and the next run finds the node's links.
	s.must(s.run.Process.Kill())
	rig.Eventually(t, "the children have ended", time.Minute, func() bool { return find("node")+find("desk")+find("prover") == 0 })
	s.start()
	s.wantServed(post, true)
	if !bytes.Equal(s.read(data+"/keys"), keys) || s.owner(data+"/keys") != confine.Run().UID || s.owner(data+"/records") != confine.Run().UID {
		t.Error("a link led run to the keys")
	}
	if _, err := os.Lstat(data + "/store/more"); err == nil {
		t.Error("the node's links outlast it")
	}
	s.wantFilesApart()

	rig.Send(t, owner, s.base+"/login", url.Values{"password": {rig.Password}})
	form := rig.AwaitPage(t, owner, s.base+"/settings/reset", `name="box"`, time.Minute)
	rig.Send(t, owner, s.base+"/settings/reset", url.Values{"password": {rig.Password}, "box": {hidden(form, "box")}})
	s.wantServed(post, false)
	s.wantFilesApart()

	rig.Send(t, owner, s.base+"/claim", s.claimCode())
	rig.Send(t, owner, s.base+"/setup/password", url.Values{"password": {rig.Password}, "again": {rig.Password}})
	s.restore(owner, file)
	s.wantServed(post, true)
	s.wantUser(s.process("prover"), confine.Prover(), "1000")
	s.wantFilesApart()
	if planted, _ := filepath.Glob(data + "/ripening/*/chain"); len(planted) > 0 {
		t.Errorf("the backup followed the node's link, and gave it %v", planted)
	}
	if log := string(s.read(logFile)); strings.Contains(log, "permission denied") || strings.Contains(log, "kept apart") {
		t.Error("a process lacked a right")
	}
}

func hidden(page, name string) string {
	return strings.Join(regexp.MustCompile(`name="` + name + `" value="(.*?)"`).FindStringSubmatch(page)[1:], "")
}

func (s *scene) claimCode() url.Values {
	rig.Eventually(s, "the box has a claim code", time.Minute, func() bool {
		_, err := os.Stat(filepath.Join(boot, gate.CodeFile))
		return err == nil
	})
	return url.Values{"code": {string(s.read(filepath.Join(boot, gate.CodeFile)))}}
}

func (s *scene) post() *article.Article {
	client, err := onntp.Dial(s.Context(), onntp.Direct, s.node, time.Minute)
	s.must(err)
	defer client.Close()
	author := articletest.Key("author")
	post := articletest.Post(s, author, manifest.GroupID("local.garden", author.Public()), time.Now(), "Frost on Thursday.")
	s.must(client.Post(articletest.Manifest(s, author, "local.garden", time.Now(), `"min_pow":6`).Raw), client.Post(post.Raw))
	return post
}

func (s *scene) wantServed(post *article.Article, want bool) {
	s.Helper()
	rig.Eventually(s, fmt.Sprint("the post is served: ", want), time.Minute, func() bool {
		client, err := onntp.Dial(s.Context(), onntp.Direct, s.node, time.Minute)
		if err != nil {
			return false
		}
		defer client.Close()
		_, err = client.Article(post.ID.String())
		return want && err == nil || !want && errors.Is(err, onntp.ErrNoArticle)
	})
}

// dockAndKeep leaves a desk and a prover running.
func (s *scene) dockAndKeep() {
	me, path := articletest.Key("person"), sticks+"/1/Unseenet/data/unseenet.vault"
	file, err := vault.Seal(rand.Reader, rig.Passphrase, vault.FastCost(),
		fmt.Appendf(nil, `{"v": 1, "default_identity": "me", "identities": {"me": {"seed": "%x", "in_use": true}}, "groups": {}}`, me.Seed()))
	s.must(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file, 0o600), exec.Command("chown", "-R", fmt.Sprintf("%d:%[1]d", confine.Desk().UID), sticks).Run())
	stick := s.board.Plug("STICK", sticks+"/1")
	person := rig.Visitor(s)
	rig.Send(s, person, s.base+"/sticks", rig.StickForm(s, person, s.base, rig.Passphrase))
	rig.AwaitPage(s, person, s.base+"/me/", "Safe to remove", time.Minute)
	rig.Send(s, person, s.base+"/me/pairing", url.Values{"name": {"the blue one"}})
	rig.Send(s, person, s.base+"/me/keeper/on", url.Values{"identity": {me.Public().Fingerprint()}})
	if stick.Writes() == 0 || s.owner(filepath.Dir(path)+"/unseenet-box.pairing") != confine.Desk().UID {
		s.Error("the desk did not write to the stick")
	}
	rig.Eventually(s, "the prover has made a checkpoint", time.Minute, func() bool {
		journals, _ := filepath.Glob(data + "/keeper/*/work")
		return len(journals) == 1 && len(s.read(journals[0])) > 0
	})
}

func (s *scene) wantApart() {
	s.wantUser(s.run.Process.Pid, confine.Run(), "0")
	s.wantUser(s.process("node"), confine.Node(), "200")
	s.wantUser(s.process("desk"), confine.Desk(), "500")
	s.wantUser(s.process("prover"), confine.Prover(), "1000")
	s.wantFilesApart()
}

func (s *scene) wantUser(pid int, u confine.User, victim string) {
	s.Helper()
	ids, capabilities := fmt.Sprint(u.UID, u.UID, u.UID, u.UID), "0000000000000000"
	if u == confine.Run() {
		capabilities = "00000000000000eb" // chown, dac_override, fowner, kill, setgid, setuid
	}
	got := status(pid)
	for name, want := range map[string]string{"Uid": ids, "Gid": ids, "Groups": "", "NoNewPrivs": "1", "CapPrm": capabilities, "CapAmb": "0000000000000000"} {
		if got[name] != want {
			s.Errorf("%s has %s %q, not %q", u.Name, name, got[name], want)
		}
	}
	rig.Eventually(s, u.Name+" has oom_score_adj "+victim, time.Minute, func() bool {
		return string(s.read(fmt.Sprintf("/proc/%d/oom_score_adj", pid))) == victim+"\n"
	})
	if !bytes.Contains(s.read(fmt.Sprintf("/proc/%d/environ", pid)), []byte("GOMEMLIMIT=")) {
		s.Errorf("%s has no GOMEMLIMIT", u.Name)
	}
}

func (s *scene) wantFilesApart() {
	s.Helper()
	for u, want := range map[confine.User][]string{
		confine.Node(): {data + "/dates", data + "/ripening", data + "/run/node", data + "/store"},
		confine.Desk(): {sticks}, confine.Tor(): nil, confine.Prover(): nil, confine.LAN(): nil, confine.Gateway(): nil,
	} {
		if got := s.reach(u); !slices.Equal(got, want) {
			s.Errorf("%s can open %v, not %v", u.Name, got, want)
		}
	}
}

func (s *scene) wantNoWayOut() {
	pid := fmt.Sprint(s.run.Process.Pid)
	if ids := strings.Fields(string(s.read("/proc/" + pid + "/uid_map"))); !slices.Equal(ids, []string{"0", "900", "10"}) {
		s.Errorf("run's namespace maps %v", ids)
	}
	out, err := exec.Command("nsenter", "--user", "--target", pid, "unshare", "--user", "true").CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("No space left")) {
		s.Errorf("another user namespace: %v, %s", err, out)
	}
}

// plantLinks leaves links wherever run works in the node's folders.
func (s *scene) plantLinks() {
	key := data + "/ripening/" + strings.TrimPrefix(articletest.Key("any").Public().String(), "ed25519:")
	var errs []error
	as(confine.Node(), func() {
		errs = append(errs, os.Mkdir(key, 0o700), os.Symlink("../../keys", key+"/chain"), os.Symlink("../records", data+"/store/more"),
			os.Symlink("../keys", data+"/dates/link"), os.Remove(data+"/ripening/pause.lock"), os.Symlink("../made", data+"/ripening/pause.lock"))
	})
	s.must(errs...)
}

func (s *scene) restore(owner *http.Client, file string) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // which cannot fail to write to memory
	_ = form.WriteField("passphrase", backupPassphrase)
	part, _ := form.CreateFormFile("file", "backup.tar.age")
	_, _ = io.WriteString(part, file)
	_ = form.Close()
	response, err := owner.Post(s.base+"/setup/restore", form.FormDataContentType(), &body)
	s.must(err)
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !bytes.Contains(page, []byte("Your box is back")) {
		s.Fatalf("the restore gave:\n%s", page)
	}
}
