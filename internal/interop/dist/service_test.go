//go:build slow

package dist_test

import (
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

const unit = "/usr/lib/systemd/system/unseenet-box.service"

func TestTheUnitsCommandServesThePageAndTheOwnersCommands(t *testing.T) {
	k := native(t)
	root, page := k.unpack(t), rig.FreeAddr(t)
	line := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(read(t, root+unit))[1]
	flags := "--no-tor --http " + page + " --listen " + rig.FreeAddr(t)
	words := strings.Fields(strings.NewReplacer("/usr/", root+"/usr/", "/var/", root+"/var/", "$ARGS", flags).Replace(line))
	service := k.away(t, words...)
	must(t, service.Start())
	t.Cleanup(func() { _ = service.Process.Kill() }) // it has ended, unless the test failed
	command := func(args ...string) *exec.Cmd {
		return k.away(t, append([]string{words[0]}, append(args, "--data", root+"/var/lib/unseenet-box")...)...)
	}

	var link []string
	rig.Eventually(t, "claim prints a link", time.Minute, func() bool {
		said, _ := command("claim").Output()
		link = regexp.MustCompile(`/claim\?key=(\w+)`).FindStringSubmatch(string(said))
		return link != nil
	})
	owner := rig.SetUp(t, "http://"+page, url.Values{"key": {link[1]}})
	rig.AwaitPage(t, owner, "http://"+page+"/", "ed25519:", time.Minute)
	rig.Eventually(t, "status finds all well", time.Minute, func() bool { return command("status").Run() == nil })
	backup := command("backup", t.TempDir())
	backup.Env = []string{"UNSEENET_BACKUP_PASSPHRASE=seven words that nobody would ever guess"}
	holds(t, rig.Run(t, backup), "Wrote ")
	must(t, service.Process.Signal(syscall.SIGTERM), service.Wait())
}

func TestSystemdFindsTheUnitSoundAndHardened(t *testing.T) {
	root := native(t).unpack(t)
	must(t, os.WriteFile(root+"/usr/lib/systemd/system/sysinit.target", []byte("[Unit]\n"), 0o644))
	if said, err := exec.Command("systemd-analyze", "verify", "--man=no", "--root", root, "unseenet-box.service").CombinedOutput(); err != nil || len(said) > 0 {
		t.Errorf("%v: %s", err, said)
	}
	run(t, "systemd-analyze", "security", "--offline=yes", "--threshold=20", root+unit) // of 100
}

func TestPurgingLeavesTheKeys(t *testing.T) {
	root, deb := t.TempDir(), native(t).deb(t)
	keys, enabled := root+"/var/lib/unseenet-box/keys", root+"/etc/systemd/system/multi-user.target.wants/unseenet-box.service"
	must(t, os.MkdirAll(root+"/var/lib/dpkg", 0o755), os.Mkdir(root+"/etc", 0o755), os.Symlink("usr/lib", root+"/lib"))
	// With these the package's scripts run here, and act on that root alone.
	dpkg := func(args ...string) string {
		return run(t, append([]string{"dpkg", "--root", root, "--log", root + "/log", "--force-script-chrootless", "--force-depends"}, args...)...)
	}
	there := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	holds(t, dpkg("--install", deb), "unseenet-box claim")
	holds(t, read(t, root+"/etc/passwd"), "unseenet-box:", "nologin")
	if !there(enabled) {
		t.Error("the service is not enabled")
	}
	must(t, os.Mkdir(root+"/var/lib/unseenet-box", 0o700), os.WriteFile(keys, []byte("the only copy"), 0o600), os.Remove(enabled))
	if dpkg("--install", deb); there(enabled) {
		t.Error("an upgrade enabled the service that its owner had disabled")
	}
	holds(t, dpkg("--purge", "unseenet-box"), "keys and posts are kept")
	if read(t, keys) != "the only copy" || there(root+"/usr/bin/unseenet-box") || there(root+"/etc/default/unseenet-box") {
		t.Error("the purge removed too much or too little")
	}
}
