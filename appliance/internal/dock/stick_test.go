package dock

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
)

// put writes a file below root, and gives its path.
func (w *world) put(root, name string, content []byte) string {
	path := filepath.Join(root, name)
	w.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)))
	return path
}

func (w *world) files(root string) string {
	var names []string
	w.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, root+"/"))
		}
		return err
	}))
	return strings.Join(names, " ")
}

func TestTheVaultIsFoundFromTheRootInAnyCase(t *testing.T) {
	w := newWorld(t)
	content := w.bytes(w.stick(identity("a", inUse, local), w.inbox(keyA())))
	for _, name := range []string{"Unseenet/data/unseenet.vault", "UNSEENET/DATA/UNSEENET.VAULT", "data/Unseenet.Vault", "unseenet.vault"} {
		root := t.TempDir()
		path := w.put(root, name, content)
		w.put(filepath.Dir(path), "._"+filepath.Base(path), make([]byte, 4096))
		w.put(root, "._Unseenet", make([]byte, 4096))
		if r := w.rest(root); r.Vault != path {
			t.Errorf("found %q, want %q", r.Vault, path)
		}
	}
	root := t.TempDir()
	w.says(w.dock(root, "!no_vault"), "name the file itself")
	w.says(w.dock(root+"/absent", "!no_vault"), "plugged in")
	w.says(w.dock(w.put(root, "data", bytes.Repeat([]byte("photo"), 99)), "!damaged"), "not an Unseenet vault")
	if w.dock(root, "!no_vault"); w.files(root) != "data" {
		t.Errorf("a stick without a vault now has %s", w.files(root))
	}
	one, other := w.put(root, "unseenet.vault", content), w.put(root, "Unseenet/data/unseenet.vault", content)
	w.says(w.dock(root, "!several_vaults"), one, other)
}

func TestAVaultThatCannotBeDockedIsLeftAsItIs(t *testing.T) {
	w := newWorld(t)
	good := w.bytes(overdue(w))
	cost := func(passes, kib uint32) []byte {
		return slices.Concat(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(slices.Clone(good[:9]), passes), kib), good[17:])
	}
	rewrite := func(content []byte) func(*Options) {
		return func(o *Options) { w.must(os.WriteFile(o.Path, content, 0o600)) }
	}
	typed := func(text string) func(*Options) {
		return func(o *Options) { o.Passphrase = func() (string, error) { return text, nil } }
	}
	for _, c := range []struct {
		code  Code
		words string
		spoil func(*Options)
	}{
		{CodePassphrase, "passphrase is wrong", typed("wrong")},
		{CodePassphrase, "typed in two ways", typed("blå")},
		{CodePassphrase, "or the file is damaged", rewrite(good[:len(good)-1])},
		{CodeDamaged, "not an Unseenet vault", rewrite(nil)},
		{CodeDamaged, "not a person's vault", func(o *Options) { w.save(o.Path, canon.Object()) }},
		{CodeDamaged, "at most 64 MiB", func(o *Options) { w.must(os.Truncate(o.Path, maxFile+1)) }},
		{CodeDamaged, "not an ordinary file", func(o *Options) { w.must(errors.Join(os.Remove(o.Path), unix.Mkfifo(o.Path, 0o600))) }},
		{CodeTooCostly, "takes 2048 MiB of memory and only 1024 MiB are free", rewrite(cost(1, 2<<20))},
		{CodeTooCostly, "reading it takes", func(o *Options) {
			o.SpareKiB = 8 << 10
			w.edit(o.Path, `"small, but of many parts":[`+strings.Repeat("0,", 100_000)+`0]`)
		}},
		{CodeTooCostly, "4000000000 passes", rewrite(cost(4e9, 8))},
		{CodeReadOnly, "read-only", func(o *Options) { w.must(os.Chmod(o.Path, 0o400)) }},
		{CodeReadOnly, "read-only", func(o *Options) {
			w.must(os.Chmod(filepath.Dir(o.Path), 0o500))
			t.Cleanup(func() { w.must(os.Chmod(filepath.Dir(o.Path), 0o700)) })
		}},
		{CodeLocked, "open in another Unseenet program", func(o *Options) { w.hold(o.Path) }},
		{CodeSafetyCopy, "no safety copy", func(o *Options) { o.Copies = o.Path }},
	} {
		o := w.options(w.put(t.TempDir(), "v", good))
		c.spoil(&o)
		r := w.run(t.Context(), o)
		if w.says(r, c.words); outcomes(r) != "!"+string(c.code) || r.OK || r.Written || len(w.asked) > 0 {
			t.Errorf("%s: got %s after %d connections", c.words, outcomes(r), len(w.asked))
		}
	}
}

// hold takes the lock as the first client does.
func (w *world) hold(path string) *os.File {
	file, err := os.Create(path + ".lock")
	w.must(err)
	w.Cleanup(func() { file.Close() })
	w.must(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB))
	return file
}

func TestALinkedVaultIsLockedAtBothEndsAndStaysALink(t *testing.T) {
	w := newWorld(t)
	path, link := overdue(w), filepath.Join(t.TempDir(), "link")
	w.must(errors.Join(os.Symlink(path, link), os.Chmod(path, 0o640)))
	for _, end := range []string{path, link} {
		lock := w.hold(end)
		w.dock(link, "!locked")
		lock.Close()
	}
	w.dock(link, "a: inbox renewed")
	w.expires(path, keyA(), "inbox", 2, 730*days)
	if target, _ := os.Readlink(link); target != path {
		t.Error("the link is gone")
	}
	if info, _ := os.Stat(path); info.Mode() != 0o640 {
		t.Errorf("the mode is now %v", info.Mode())
	}
	w.hold(path) // and the dock has let go
}

func TestAnotherWriterIsNeverOverwritten(t *testing.T) {
	w := newWorld(t)
	path := overdue(w)
	other := w.bytes(w.stick(identity("b")))
	w.onPost = func(_ *article.Article, forward func() string) string {
		_ = os.WriteFile(path, other, 0o600)
		return forward()
	}
	if w.dock(path, "a: inbox renewed !not_saved"); !bytes.Equal(w.bytes(path), other) {
		t.Error("its work is lost")
	}
}

func TestASwapReplacesOnlyTheVaultThatWasLookedAt(t *testing.T) {
	w := newWorld(t)
	path, other, spare := w.stick(identity("a")), w.bytes(w.stick(identity("b"))), w.bytes(w.stick(identity("c")))
	root := filepath.Dir(path)
	peeked, err := Peek(root)
	w.must(errors.Join(err, os.WriteFile(path, other, 0o600)))
	if err := Swap(root, peeked, spare, 1<<20); err == nil || !bytes.Equal(w.bytes(path), other) {
		t.Fatalf("a vault that nobody has judged was replaced (%v)", err)
	}
	if w.must(Swap(root, other, spare, 1<<20)); !bytes.Equal(w.bytes(path), spare) {
		t.Error("the vault that was looked at was not replaced")
	}
}

func TestTheSafetyCopy(t *testing.T) {
	w := newWorld(t)
	path, data := overdue(w), t.TempDir()
	o := w.options(path)
	o.Copies = filepath.Join(data, "copies")
	for range 2 {
		before := w.bytes(path)
		r := w.run(t.Context(), o)
		if w.says(r, r.SafetyCopy); !r.Written || !bytes.Equal(w.bytes(r.SafetyCopy), before) || filepath.Join(data, w.files(data)) != r.SafetyCopy {
			t.Fatalf("want the file as it was, and only that; got %s", w.files(data))
		}
		w.wait(300 * days)
	}

	// Without a folder it lies beside the vault, until that has been read back.
	stick, good := filepath.Dir(path), w.bytes(path)
	w.put(stick, "unseenet.vault"+copySuffix, good)
	w.put(stick, ".unseenet.vault.draft-1", good)
	w.put(stick, "unseenet.vault", nil)
	w.says(w.dock(stick, "!damaged"), path+copySuffix)
	w.must(os.Remove(path))
	w.says(w.dock(stick, "!no_vault"), path+copySuffix)
	w.put(stick, "unseenet.vault", good)
	if w.dock(stick, "a: inbox renewed"); w.files(stick) != "unseenet.vault unseenet.vault.lock" {
		t.Errorf("the stick has %s", w.files(stick))
	}

	w.wait(300 * days)
	w.put(stick, "unseenet.vault"+copySuffix+"/in the way", nil)
	good = w.bytes(path)
	if w.dock(path, "a: inbox renewed !not_saved"); !bytes.Equal(w.bytes(path), good) {
		t.Error("the vault was replaced without a copy")
	}
}

func TestTheSafetyCopyStaysBesideAVaultThatIsNoLongerWhole(t *testing.T) {
	w := newWorld(t)
	path := overdue(w)
	d, err := Open(w.options(path))
	w.must(err)
	defer d.Close()
	good := w.bytes(path)
	w.must(errors.Join(os.WriteFile(path+copySuffix, good, 0o600), os.Truncate(path, 40)))
	if _, _ = d.Save(); !bytes.Equal(w.bytes(path+copySuffix), good) {
		t.Error("the copy was changed")
	}
}

func TestTheSafetyCopyBelongsToTheDataFoldersOwner(t *testing.T) {
	w := newWorld(t)
	o, data, user := w.options(overdue(w)), t.TempDir(), os.Geteuid()
	if user == 0 { // as under sudo
		user = 1000
	}
	w.must(os.Chown(data, user, -1))
	o.Copies = filepath.Join(data, "copies")
	for _, path := range []string{o.Copies, w.run(t.Context(), o).SafetyCopy} {
		var stat unix.Stat_t
		if w.must(unix.Stat(path, &stat)); int(stat.Uid) != user {
			t.Errorf("%s belongs to user %d", path, stat.Uid)
		}
	}
}

func TestAnIdentityIsStillInUseWhenTheNodeIsOutOfReach(t *testing.T) {
	w := newWorld(t)
	o := w.options(overdue(w))
	o.Dial = func(context.Context, string) (net.Conn, error) { return nil, unix.ECONNREFUSED }
	if r := w.run(t.Context(), o); r.OK || !r.Identities[0].InUse {
		t.Errorf("got %+v", r.Identities[0])
	}
}

func TestNamesCannotSteerATerminal(t *testing.T) {
	w := newWorld(t)
	const name = "æ\x1b]0;x\a\u009b\u202e\n"
	o := w.options(w.stick(string(canon.String(name).Canonical()) + strings.TrimPrefix(identity("a", inUse), `"a"`)))
	var shown string
	o.Progress = func(step string) { shown += step }
	r := w.run(t.Context(), o)
	encoded, err := r.JSON()
	var decoded Report
	w.must(errors.Join(err, json.Unmarshal(encoded, &decoded)))
	if shown += r.Text(w.now()) + string(encoded); strings.ContainsAny(shown, "\x1b\a\u009b\u202e") || decoded.Identities[0].Name != name {
		t.Errorf("shown as %q", shown)
	}
}

// The manual's example is a real report, and the manual lists every word that one can hold.
func TestTheJSONIsAsTheManualSays(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse), w.inbox(keyA()))
	w.edit(path, `"contacts":{"k":{"name":"Sonia"}}`)
	w.wait(700 * days)
	r := w.dock(path, "a: inbox renewed, state published")
	r.Vault, r.Node = "/media/stick/data/unseenet.vault", "127.0.0.1:1119"
	got, err := r.JSON()
	w.must(err)
	manual := string(w.bytes("../../../docs/stick/dock.md"))
	_, example, _ := strings.Cut(manual, "```json")
	example, _, _ = strings.Cut(example, "```")
	w.is(w.value(string(got)), string(w.value(example).Canonical()))

	words := map[string]bool{}
	for line := range strings.Lines(string(w.bytes("report.go")) + string(w.bytes("problem.go"))) {
		if _, word, ok := strings.Cut(line, ` = "`); ok {
			words[strings.Trim(word, "\"\n")] = true
		}
	}
	for _, word := range slices.Sorted(maps.Keys(words)) {
		if !strings.Contains(manual, "`"+word+"`") {
			t.Errorf("the manual lacks %q", word)
		}
	}
}
