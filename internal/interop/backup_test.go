package interop_test

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

const backupPassphrase = "five words make it good"

// backupScene runs commands that have the backup's passphrase and no other.
type backupScene struct{ *testing.T }

func newBackupScene(t *testing.T) backupScene {
	t.Parallel()
	return backupScene{t}
}

func (s backupScene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s backupScene) box(args ...string) *exec.Cmd {
	return boxWith(s.T, []string{noNodePassphrase, "UNSEENET_BACKUP_PASSPHRASE=" + backupPassphrase}, args...)
}

func (s backupScene) path(name string) string { return filepath.Join(s.TempDir(), name) }

// household starts an unattended box with a local group.
func (s backupScene) household(n rig.Node) (box *rig.Process, group string) {
	n.Config, n.Env = articletest.CheapNode+"name = \"our house\"\n", append(n.Env, noNodePassphrase)
	box = rig.StartBox(s.T, n)
	return box, plantGroup(s.T, box.Addr, "family", `"local":true`)
}

func (s backupScene) backup(dir string, more ...string) (file, said string) {
	s.Helper()
	file = s.path("box.tar.age")
	return file, rig.Run(s.T, s.box(append([]string{"backup", "--data", dir, file}, more...)...))
}

// serves starts a box without --config, and wants a group's manifest and post from it.
func (s backupScene) serves(dir, group string, env ...string) *rig.Process {
	s.Helper()
	box := rig.StartBox(s.T, rig.Node{Dir: dir, Env: append([]string{noNodePassphrase}, env...)})
	if g, err := readerOf(s.T, box.Addr).Group(group); err != nil || g.Count != 2 {
		s.Errorf("the group is %+v, %v", g, err)
	}
	return box
}

func (s backupScene) smallDisk(size string) string {
	dir := s.TempDir()
	s.must(unix.Mount("card", dir, "tmpfs", 0, "size="+size))
	s.Cleanup(func() { s.must(unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// held puts a file among the keeper's, which makes a backup as large as a test needs.
func (s backupScene) held(dir, name string, size int) {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	s.must(errors.Join(os.MkdirAll(dir+"/keeper", 0o700), os.WriteFile(dir+"/keeper/"+name, content, 0o600)))
}

// age runs a shell command in a terminal, where alone the age program takes a passphrase.
func (s backupScene) age(dir, command string, typed int) {
	s.Helper()
	cmd := exec.Command("script", "--quiet", "--return", "--command", command, "/dev/null")
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(strings.Repeat(backupPassphrase+"\n", typed))
	rig.Run(s.T, cmd)
}

func TestARestoredBoxHasItsAddressKeySettingsAndGroups(t *testing.T) {
	for name, args := range map[string][]string{"bare": nil, "with its page": {"--http", rig.FreeAddr(t)}, "stopped": nil} {
		t.Run(name, func(t *testing.T) {
			s := newBackupScene(t)
			old, group := s.household(rig.Node{Args: args})
			var flags []string
			if name == "stopped" {
				old.Stop()
				flags = []string{"--config", scratchFile(t, old.Config)}
			}
			file, said := s.backup(old.Dir, flags...)
			textHolds(t, said, "1 local group and 2 posts")

			dir := s.path("new")
			textHolds(t, rig.Run(t, s.box("restore", "--data", dir, file)), "Onion address: "+regexp.MustCompile(`\w{56}\.onion`).FindString(said)+"\n")
			box := s.serves(dir, group)
			textHolds(t, box.Output(), "Node key: "+shownKey(t, old.Dir))
			plantGroup(t, box.Addr, "cheap", "") // as only the old settings allow
			// The key file is what Tor is given its key from.
			want, _ := os.ReadFile(old.Dir + "/keys")
			if got, err := os.ReadFile(dir + "/keys"); err != nil || !bytes.Equal(got, want) {
				t.Error("the key files differ", err)
			}
		})
	}
}

func TestAStoppedBoxsBackupSaysIfItHasTheDefaultSettings(t *testing.T) {
	s := newBackupScene(t)
	old, _ := s.household(rig.Node{})
	old.Stop()
	for config, want := range map[string]bool{"": true, scratchFile(t, old.Config): false} {
		said, err := s.box("backup", "--data", old.Dir, "--config", config, s.TempDir()).CombinedOutput()
		if err != nil || bytes.Contains(said, []byte("has the node's default settings; if the box runs with --config")) != want {
			t.Errorf("with --config %q: %v: %s", config, err, said)
		}
	}
}

func TestAgeAndTarOpenABackupAndMakeOne(t *testing.T) {
	s := newBackupScene(t)
	old, group := s.household(rig.Node{})
	s.held(old.Dir, "post", 10)
	work := t.TempDir()
	costly := s.box("backup", "--data", old.Dir, work+"/box.tar.age")
	costly.Env = append(costly.Env, "UNSEENET_INSECURE_FAST_KDF=")
	rig.Run(t, costly)

	s.age(work, "age --decrypt box.tar.age | tar -x", 1)
	for name, want := range map[string]string{"node.toml": "our house", "store/00000001.jsonl": "A post", "backup.json": `"unseenet-box-backup":1`} {
		text, _ := os.ReadFile(filepath.Join(work, name))
		textHolds(t, string(text), want)
	}
	s.age(work, "tar -c --sort=name backup.json keys.json node.toml files store | age --passphrase -o again.tar.age", 2)
	rig.Run(t, s.box("restore", "--data", work+"/new", work+"/again.tar.age"))
	s.serves(work+"/new", group)
}

func TestALockedBoxComesBackLocked(t *testing.T) {
	s := newBackupScene(t)
	old := rig.StartBox(t, rig.Node{Config: articletest.CheapNode})
	group, file := plantGroup(t, old.Addr, "family", `"local":true`), s.path("box.tar.age")
	boxRefuses(t, s.box("backup", "--data", old.Dir, file), "is locked")
	piped := boxWith(t, []string{noNodePassphrase}, "backup", "--data", old.Dir, file)
	piped.Stdin = strings.NewReader(rig.Passphrase + "\r\n" + backupPassphrase + "\r\n")
	textHolds(t, rig.Run(t, piped), "will be locked under the backup's passphrase")

	dir := s.path("new")
	textHolds(t, rig.Run(t, s.box("restore", "--data", dir, file)), "locked, now under the backup's passphrase")
	boxRefuses(t, s.box("run", "--data", dir, "--show-key"), "is locked")
	s.serves(dir, group, "UNSEENET_NODE_PASSPHRASE="+backupPassphrase)
}

func TestABoxThatWaitsForItsPassphraseIsBackedUp(t *testing.T) {
	s := newBackupScene(t)
	old := rig.StartBox(t, rig.Node{Config: articletest.CheapNode})
	plantGroup(t, old.Addr, "family", `"local":true`)
	old.Stop()
	startUntil(t, s.box("run", "--no-tor", "--data", old.Dir, "--listen", old.Addr, "--http", rig.FreeAddr(t)), "page is at")
	said := rig.Run(t, boxWith(t, []string{"UNSEENET_BACKUP_PASSPHRASE=" + backupPassphrase}, "backup", "--data", old.Dir, t.TempDir()))
	textHolds(t, said, "box-backup-2", "1 local group and 2 posts")
}

func TestARefusedRestoreChangesNothing(t *testing.T) {
	s := newBackupScene(t)
	old, _ := s.household(rig.Node{})
	s.held(old.Dir, "post", 3<<20)
	file, _ := s.backup(old.Dir)
	old.Stop()
	whole, err := os.ReadFile(file)
	s.must(err)

	dir, small, wrong := s.path("new"), s.smallDisk("2m")+"/new", s.box("restore", file)
	wrong.Args, wrong.Env = append(wrong.Args, "--data", dir), append(wrong.Env, "UNSEENET_BACKUP_PASSPHRASE=another one")
	boxRefuses(t, wrong, "nothing was changed", "passphrase does not open")
	boxRefuses(t, s.box("restore", "--data", dir, scratchFile(t, string(whole[:len(whole)-1]))), "nothing was changed", "cut short")
	boxRefuses(t, s.box("restore", "--data", dir, scratchFile(t, "a diary")), "not a backup")
	boxRefuses(t, s.box("restore", "--data", small, file), "nothing was changed", "no room")
	later := s.smallDisk("3400k") + "/new" // full only when the store comes
	boxRefuses(t, s.box("restore", "--data", later, file), "nothing was changed", "no room")
	for _, dir := range []string{dir, small, later} {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Error(dir, "is there", err)
		}
	}
	copies := t.TempDir()
	s.must(os.Mkdir(copies+"/safety-copies", 0o700))
	for _, dir := range []string{old.Dir, copies} {
		before := folderDigest(t, dir)
		if boxRefuses(t, s.box("restore", "--data", dir, file), "never replaces"); folderDigest(t, dir) != before {
			t.Error(dir, "was changed")
		}
	}
}

func TestARestoreThatIsKilledLeavesNoBoxAndCanBeRunAgain(t *testing.T) {
	s := newBackupScene(t)
	old, group := s.household(rig.Node{})
	s.held(old.Dir, "post", 10)
	s.held(old.Dir, "then-a-large-one", 200<<10)
	file, _ := s.backup(old.Dir)
	whole, err := os.ReadFile(file)
	s.must(err)

	dir := s.path("new")
	cut := s.box("restore", "--data", dir, "/dev/stdin")
	feed, err := cut.StdinPipe()
	s.must(errors.Join(err, cut.Start()))
	_, err = feed.Write(whole[:len(whole)-1])
	s.must(err)
	rig.Eventually(t, "a file is staged", time.Minute, func() bool { _, err := os.Stat(dir + "/staged/keeper/post"); return err == nil })
	s.must(cut.Process.Kill())
	_ = cut.Wait()
	boxRefuses(t, s.box("backup", "--data", dir, t.TempDir()), "there is no box")
	rig.Run(t, s.box("restore", "--data", dir, file))

	// As if the power had gone at the moment of the switch, in a blank box.
	blank := s.path("blank")
	rig.Run(t, s.box("run", "--data", blank, "--show-key"))
	s.must(os.Rename(dir, blank+"/replacement"))
	textHolds(t, s.serves(blank, group).Output(), shownKey(t, old.Dir))
}

func TestABoxOnAFullDiskIsBackedUp(t *testing.T) {
	s := newBackupScene(t)
	card := s.smallDisk("8m")
	old, group := s.household(rig.Node{Dir: card + "/box"})
	fill := func(name string) {
		if err := os.WriteFile(filepath.Join(card, name), make([]byte, 8<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Fatal("the disk is not full:", err)
		}
	}
	for _, state := range []string{"running", "stopped"} {
		fill(state)
		file, _ := s.backup(old.Dir)
		dir := s.path("new")
		rig.Run(t, s.box("restore", "--data", dir, file))
		s.serves(dir, group)
		old.Kill()
	}
}

func TestBackupReplacesNothingUnaskedAndLeavesNoHalfFile(t *testing.T) {
	s := newBackupScene(t)
	old, _ := s.household(rig.Node{})
	file, _ := s.backup(old.Dir)
	boxRefuses(t, s.box("backup", "--data", old.Dir, file), "exists", "--force")
	boxRefuses(t, s.box("backup", "--data", old.Dir, "--force", old.Dir+"/keys"), "in the data folder")
	boxRefuses(t, boxWith(t, []string{"UNSEENET_BACKUP_PASSPHRASE=short"}, "backup", "--data", old.Dir, t.TempDir()), "at least 12")
	rig.Run(t, s.box("backup", "--data", old.Dir, "--force", file))
	piped := rig.Run(t, s.box("backup", "--data", old.Dir, "-"))
	rig.Run(t, s.box("restore", "--data", s.path("new"), scratchFile(t, piped)))

	s.held(old.Dir, "post", 1<<20)
	stick := s.smallDisk("256k")
	boxRefuses(t, s.box("backup", "--data", old.Dir, stick), "no backup was made", "no space left")
	if left, _ := os.ReadDir(stick); len(left) > 0 {
		t.Error("the stick holds", left)
	}
}

func TestTheKeysAreSavedFromABoxWhoseStoreDoesNotOpen(t *testing.T) {
	s := newBackupScene(t)
	old, _ := s.household(rig.Node{})
	old.Stop()
	s.must(errors.Join(os.RemoveAll(old.Dir+"/store"), os.WriteFile(old.Dir+"/store", nil, 0o600)))
	boxRefuses(t, s.box("backup", "--data", old.Dir, t.TempDir()), "--without-posts")
	file, _ := s.backup(old.Dir, "--without-posts")
	textHolds(t, rig.Run(t, s.box("restore", "--data", s.path("new"), file)), shownKey(t, old.Dir))
}

// largeBackup writes one of 60 MiB, as the manual describes it.
func (s backupScene) largeBackup() string {
	file, err := os.Create(s.path("large.tar.age"))
	s.must(err)
	recipient, err := age.NewScryptRecipient(backupPassphrase)
	s.must(err)
	recipient.SetWorkFactor(1)
	sealed, err := age.Encrypt(file, recipient)
	s.must(err)
	archive := tar.NewWriter(sealed)
	add := func(name, content string) {
		s.must(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := io.WriteString(archive, content)
		s.must(err)
	}
	key := func(size int) string { return base64.StdEncoding.EncodeToString(make([]byte, size)) }
	add("backup.json", `{"unseenet-box-backup":1}`)
	add("keys.json", fmt.Sprintf(`{"box_key":%q,"node_seed":%[1]q,"onion_key":%q}`, key(32), key(64)))
	add("node.toml", "")
	for i := range 10 {
		add(fmt.Sprint("files/keeper/", i), strings.Repeat("x", 1<<20))
	}
	text := strings.Repeat("x", 100<<10)
	for i := 1; i <= 500; i++ {
		add(fmt.Sprintf("store/%08d.jsonl", i), fmt.Sprintf(`{"article":{"seq":%d,"id":%q,"text":"%s"}}`+"\n", i, article.ID{byte(i), byte(i >> 8)}, text))
	}
	add("store/00000501.jsonl", `{"end":{"last_seq":500}}`)
	s.must(errors.Join(archive.Close(), sealed.Close(), file.Close()))
	return file.Name()
}

func TestBackupAndRestoreStream(t *testing.T) {
	s := newBackupScene(t)
	dir := s.path("box")
	for _, args := range [][]string{{"restore", "--data", dir, s.largeBackup()}, {"backup", "--data", dir, t.TempDir()}} {
		// A child's peak counts its parent's memory until it execs, so the measuring is left to a small one.
		peak := s.path("peak")
		cmd := exec.Command("time", append([]string{"--format=%M", "--output=" + peak, rig.BinaryInMemory(t)}, args...)...)
		cmd.Env = s.box().Env
		if said := rig.Run(t, cmd); args[0] == "backup" {
			textHolds(t, said, "500 posts")
		}
		var kib int
		figure, _ := os.ReadFile(peak)
		if _, err := fmt.Sscan(string(figure), &kib); err != nil || kib > 50<<10 {
			t.Errorf("%s of 60 MiB took %d MiB: %v", args[0], kib>>10, err)
		}
		t.Logf("%s: %d MiB", args[0], kib>>10)
	}
}
