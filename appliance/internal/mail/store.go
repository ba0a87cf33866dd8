package mail

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
)

const (
	// Room is what one identity's received posts may take on the stick: more than the keeper holds.
	Room = 48_000_000
	// A smallFile is merged into the next, so that chat lines do not leave a file each.
	smallFile = 128 << 10
	// goneFor is how long a deletion is remembered, since the node, or a restored keeper, may still have the post.
	goneFor = manifest.MaxLifetime
)

// store is what an identity's files hold. Several may be open on them, if one writes at a time.
type store struct {
	files
	read    map[string][]record
	letters map[article.ID]record
	gone    map[article.ID]bool
	used    int
	damaged int
}

// load reads the files that it does not know yet. A damaged one is counted, and left alone.
func (s *store) load() error {
	names, err := s.list()
	if err != nil {
		return err
	}
	read, total := map[string][]record{}, 0
	s.damaged = 0
	for _, name := range names {
		records, known := s.read[name]
		if !known {
			records, err = s.files.read(name)
		}
		switch {
		case known || err == nil:
			read[name], total = records, total+sizeOf(records)
		case errors.Is(err, errNewer):
			return err
		case !errors.Is(err, fs.ErrNotExist):
			s.damaged++
		}
		if total > 3*Room {
			return fmt.Errorf("the stick has more private posts than a box can read; move some files out of %s on a computer", Folder)
		}
	}
	if s.letters == nil || !maps.EqualFunc(read, s.read, func(_, _ []record) bool { return true }) {
		s.read = read
		s.index()
	}
	return nil
}

func sizeOf(records []record) (size int) {
	for _, r := range records {
		size += r.size
	}
	return size
}

func (s *store) index() {
	s.letters, s.gone, s.used = map[article.ID]record{}, map[article.ID]bool{}, 0
	for _, records := range s.read {
		for _, r := range records {
			if r.Letter != nil {
				s.letters[r.Letter.ID] = r
			} else {
				s.gone[r.Gone] = true
			}
		}
	}
	maps.DeleteFunc(s.letters, func(id article.ID, _ record) bool { return s.gone[id] })
	for _, r := range s.letters {
		s.used += r.size
	}
}

func (s *store) knows(id article.ID) bool { return s.letters[id].Letter != nil || s.gone[id] }

// write adds records. It removes a file only once all that counts in it has been read back from another.
// Deletions are forgotten by now, unless that is zero.
func (s *store) write(random io.Reader, news []record, now time.Time) error {
	gone := maps.Clone(s.gone)
	for _, r := range news {
		if r.Letter == nil {
			gone[r.Gone] = true
		}
	}
	spent := func(r record) bool {
		return r.Letter != nil && gone[r.Letter.ID] || r.Letter == nil && now.Sub(r.Since) > goneFor
	}
	var old []string
	var kept []record
	for name, records := range s.read {
		if sizeOf(records) < smallFile || slices.ContainsFunc(records, spent) {
			old, kept = append(old, name), append(kept, records...)
		}
	}
	defer s.index()
	// The news come first, so that a write which is cut short has not just doubled the old.
	all, written := slices.DeleteFunc(slices.Concat(news, kept), spent), map[article.ID]bool{}
	var plaintext []byte
	for i, r := range all {
		if !written[r.id()] {
			plaintext, written[r.id()] = append(plaintext, r.line()...), true
		}
		if len(plaintext) >= fullFile || len(plaintext) > 0 && i == len(all)-1 {
			name, records, err := s.files.write(random, plaintext)
			if err != nil {
				return err
			}
			s.read[name], plaintext = records, nil
		}
	}
	for _, name := range old {
		delete(s.read, name)
	}
	return s.remove(old)
}
