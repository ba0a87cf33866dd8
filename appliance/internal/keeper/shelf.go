package keeper

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
)

const (
	// A post's file is postFormat and the article under XChaCha20-Poly1305, with the file's name as associated data.
	postFormat = "unseenet-box post 1\n"
	// block is the least that a file takes on a card.
	block = 4096
)

var errDamaged = errors.New("the file of a held post is damaged")

// shelf is a folder with a file for each post, named by a keyed hash of its Message-ID. There is
// no index to fall out of step. An empty file stands for a post that is not to be fetched again.
type shelf struct {
	dir    string
	secret keys.Secret
	random io.Reader

	mu sync.Mutex
	// room gives what each file takes, by its name.
	room map[string]int64
	used int64
}

// openShelf takes a folder that cannot be read for an empty one. Writing to it will show the cause.
func openShelf(dir string, secret keys.Secret, random io.Reader) *shelf {
	s := &shelf{dir: dir, secret: secret, random: random, room: map[string]int64{}}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), ".") {
			_ = os.Remove(filepath.Join(dir, file.Name())) // a draft that a power cut left
		} else if info, err := file.Info(); err == nil {
			s.note(file.Name(), info.Size())
		}
	}
	return s
}

func roomFor(size int64) int64 { return (size + block - 1) / block * block }

func (s *shelf) note(name string, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used += roomFor(size) - s.room[name]
	s.room[name] = roomFor(size)
}

func (s *shelf) nameOf(id article.ID) string { return conceal(s.secret, id.String()) }

// has tells whether a post is held, and whether it has been dealt with at all.
func (s *shelf) has(name string) (held, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	room, known := s.room[name]
	return room > 0, known
}

// names lists the posts that are held, or else the empty files.
func (s *shelf) names(held bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.room)), func(name string) bool { return s.room[name] > 0 != held })
}

func (s *shelf) taken() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

// free is the room on the shelf's disk.
func (s *shelf) free() int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(s.dir, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // Bsize has 32 bits on some boards
}

func (s *shelf) put(a *article.Article) error {
	name := s.nameOf(a.ID)
	sealed, err := s.secret.Encrypt(s.random, a.Raw, []byte(name))
	if err != nil {
		return err
	}
	file := append([]byte(postFormat), sealed...)
	if err = machine.ReplaceFile(filepath.Join(s.dir, name), file, 0o600); err == nil {
		s.note(name, int64(len(file)))
	}
	return err
}

// get gives nil for a post that is not held. A file that is damaged is removed, so that the post is fetched again if it still can be.
func (s *shelf) get(name string) (*article.Article, error) {
	if held, _ := s.has(name); !held {
		return nil, nil
	}
	file, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if raw, err := s.secret.Decrypt(bytes.TrimPrefix(file, []byte(postFormat)), []byte(name)); err == nil {
		return article.Reread(raw)
	}
	return nil, errors.Join(errDamaged, s.remove(name))
}

// empty needs no room, and no sync: at worst a power cut has the post handed over twice.
func (s *shelf) empty(name string) error {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	s.note(name, 0)
	return file.Close()
}

func (s *shelf) remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(filepath.Join(s.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		s.mu.Lock()
		s.used -= s.room[name]
		delete(s.room, name)
		s.mu.Unlock()
	}
	return nil
}
