package mail

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
)

// Folder lies beside the vault, and holds the received posts of all its identities.
const Folder = "unseenet-box.posts"

const (
	magic = "UNSBOXPOSTS1"
	// fullFile and one more record stay within maxFile.
	fullFile, maxFile = 1 << 20, 2 << 20
	saltSize          = 8
)

var errNewer = errors.New("a newer kind of box wrote the private posts on this stick; update this box")

// record is one line of a file: a letter, or the note that one was deleted.
type record struct {
	Letter *Letter    `json:"letter,omitempty"`
	Gone   article.ID `json:"gone,omitzero"`
	Since  time.Time  `json:"since,omitzero"`
	size   int
}

func (r record) id() article.ID {
	if r.Letter != nil {
		return r.Letter.ID
	}
	return r.Gone
}

func (r record) line() []byte {
	line, _ := json.Marshal(r) // its dates are an article's or the clock's, and nothing else can fail
	return append(line, '\n')
}

func parseRecords(plaintext []byte) (records []record, err error) {
	for line := range bytes.Lines(plaintext) {
		r := record{size: len(line)}
		if json.Unmarshal(line, &r) != nil {
			return nil, keys.ErrSealed // and not the cause, which may quote
		}
		records = append(records, r)
	}
	return records, nil
}

// files are one identity's. Their key comes from its seed, so a new passphrase changes nothing for them.
// None is ever replaced: on FAT a cut within a rename can lose both the old content and the new.
type files struct {
	vault, dir string
	secret     keys.Secret
}

func filesOf(vault string, key keys.Private) files {
	seed := key.Seed()
	return files{vault, filepath.Join(filepath.Dir(vault), Folder), keys.Hash("unseenet-box private posts 1", seed[:])}
}

// name is known for its own by the identity, while nobody else can tell which files belong together.
func (f files) name(salt []byte) string {
	tag := keys.Hash("unseenet-box private posts name 1", f.secret[:], salt)
	return hex.EncodeToString(salt) + hex.EncodeToString(tag[:saltSize])
}

func (f files) list() (names []string, err error) {
	if info, err := os.Lstat(f.dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil && !info.IsDir() { // a link could lead off the stick
		return nil, fmt.Errorf("%s on the stick is not a folder; rename it on a computer", Folder)
	}
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, fmt.Errorf("the private posts on the stick cannot be read (%w); plug it in again", cause(err))
	}
	for _, entry := range entries {
		if raw, _ := hex.DecodeString(entry.Name()); len(raw) > saltSize && strings.EqualFold(entry.Name(), f.name(raw[:saltSize])) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// cause leaves out the path, which has the stick's label in it.
func cause(err error) error {
	if number, ok := errors.AsType[unix.Errno](err); ok {
		return number
	}
	return err
}

// read asks the medium, and not what the kernel remembers of it.
func (f files) read(name string) ([]record, error) {
	file, err := os.OpenFile(filepath.Join(f.dir, name), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice
	content, err := io.ReadAll(io.LimitReader(file, maxFile))
	if err != nil {
		return nil, err
	}
	// The version is authenticated, so that damage cannot pass for a newer file.
	head := content[:min(len(content), len(magic))]
	plaintext, err := f.secret.Decrypt(content[len(head):], head)
	if err != nil {
		return nil, err
	} else if string(head) != magic {
		return nil, errNewer
	}
	return parseRecords(plaintext)
}

// write makes a new file, and gives what was read back from it.
func (f files) write(random io.Reader, plaintext []byte) (name string, records []record, err error) {
	salt := make([]byte, saltSize)
	_, saltErr := io.ReadFull(random, salt)
	sealed, err := f.secret.Encrypt(random, plaintext, []byte(magic))
	if err = errors.Join(saltErr, err, f.plugged()); err != nil {
		return "", nil, err
	}
	if err := machine.MakeFolder(f.dir); err != nil {
		return "", nil, err
	}
	name = f.name(salt)
	path := filepath.Join(f.dir, name)
	if err = machine.ReplaceFile(path, append([]byte(magic), sealed...), 0o600); err == nil {
		if records, err = f.read(name); err != nil {
			err = errors.New("it does not give back what was written")
		}
	}
	if err = cmp.Or(err, f.plugged()); err != nil {
		_ = os.Remove(path) // if it stays, it is read afresh
		return "", nil, err
	}
	if owner, err := os.Stat(f.vault); err == nil {
		machine.GivePathsToOwner(owner, f.dir, path)
	}
	return name, records, nil
}

// plugged keeps a write from passing for safe that went to the empty folder where the stick was mounted.
func (f files) plugged() error {
	if _, err := os.Stat(f.vault); err != nil {
		return errors.New("it was pulled out")
	}
	return nil
}

// remove also clears what a cut write has left.
func (f files) remove(names []string) (err error) {
	entries, _ := os.ReadDir(f.dir) // what stays is tried again next time
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") && strings.Contains(entry.Name(), ".draft-") {
			_ = os.Remove(filepath.Join(f.dir, entry.Name()))
		}
	}
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(f.dir, name)))
	}
	return errors.Join(err, machine.SyncFolder(f.dir))
}
