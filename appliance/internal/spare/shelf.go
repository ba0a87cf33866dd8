// Package spare guards a person against the loss of their stick: by a second stick with the
// keys alone, and by encrypted copies of the vault on the box.
package spare

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/vault"
)

const (
	// Versions is how many copies of one vault are kept.
	Versions  = 3
	maxVaults = 32
	// maxCopy is half of what a backup takes in one file.
	maxCopy = 16 << 20
	maxRoom = 256 << 20
	// maxNamesakes bounds the vaults that one passphrase is tried on.
	maxNamesakes = 4

	// A copy's file is copyFormat and the vault's file under XChaCha20-Poly1305, with its name as associated
	// data. So the card of a locked box gives nobody a vault to guess passphrases at.
	copyFormat = "unseenet-box vault copy 1\n"
)

// Options are what a Shelf is made from.
type Options struct {
	// Dir is the shelf's alone.
	Dir     string
	Records *records.Folder
	Now     func() time.Time
	Random  io.Reader
	Log     *slog.Logger
}

// Shelf has the copies. It can open none. It is safe for concurrent use.
type Shelf struct {
	o      Options
	record records.Value[[]kept]

	mu     sync.Mutex
	vaults []kept
}

// kept is one vault's entry in the record.
type kept struct {
	// ID is known only to whoever has the vault open.
	ID   [32]byte `json:"id"`
	Name string   `json:"name"`
	// Handle stands for it on the owner's page.
	Handle string      `json:"handle"`
	Since  time.Time   `json:"since"`
	Secret keys.Secret `json:"secret"`
	// Copies has the newest first.
	Copies []version `json:"copies"`
}

type version struct {
	File   string    `json:"file"`
	Made   time.Time `json:"made"`
	Size   int64     `json:"size"`
	Digest [32]byte  `json:"digest"`
}

// Open reads the record, and clears what a power cut has left.
func Open(o Options) (*Shelf, error) {
	s := &Shelf{o: o, record: records.Value[[]kept]{Folder: o.Records, Name: "vault-copies", Version: 1}}
	var err error
	if s.vaults, err = s.record.Load(); errors.Is(err, records.ErrDamaged) {
		o.Log.Error("the copies of vaults were lost to a damaged card; restore a backup, or unlock each stick and have its copies kept again")
		return s, nil
	} else if err != nil {
		return nil, err
	}
	s.sweep()
	return s, nil
}

// sweep removes the files that the record does not name. What stays is tried again next time.
func (s *Shelf) sweep() {
	files, _ := os.ReadDir(s.o.Dir)
	for _, file := range files {
		named := func(v version) bool { return v.File == file.Name() }
		if !slices.ContainsFunc(s.vaults, func(k kept) bool { return slices.ContainsFunc(k.Copies, named) }) {
			_ = os.Remove(filepath.Join(s.o.Dir, file.Name()))
		}
	}
}

// save needs s.mu. A file is written before the record names it, and removed after.
func (s *Shelf) save(vaults []kept) error {
	defer s.sweep()
	if err := s.record.Save(vaults); err != nil {
		return fmt.Errorf("the box could not save that (%w); its owner can check the card", err)
	}
	s.vaults = vaults
	return nil
}

func (s *Shelf) index(id [32]byte) int {
	return slices.IndexFunc(s.vaults, func(k kept) bool { return k.ID == id })
}

func (s *Shelf) read(k kept, v version) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(s.o.Dir, v.File))
	if err != nil {
		return nil, err
	}
	return k.Secret.Decrypt(bytes.TrimPrefix(content, []byte(copyFormat)), []byte(v.File))
}

func (s *Shelf) write(k kept, v version, file []byte) error {
	sealed, err := k.Secret.Encrypt(s.o.Random, file, []byte(v.File))
	if err = errors.Join(err, machine.MakeFolder(s.o.Dir)); err != nil {
		return err
	}
	return machine.ReplaceFile(filepath.Join(s.o.Dir, v.File), append([]byte(copyFormat), sealed...), 0o600)
}

// Status is what is kept of one vault, for its holder.
type Status struct {
	Name string
	// Made has the times of the copies that can be read, and Digest is that of the first.
	Made   []time.Time
	Digest [32]byte
}

func (s *Shelf) status(id [32]byte) *Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.index(id)
	if i < 0 {
		return nil
	}
	status := &Status{Name: s.vaults[i].Name}
	for _, v := range s.vaults[i].Copies {
		if _, err := s.read(s.vaults[i], v); err != nil {
			continue
		}
		if status.Made = append(status.Made, v.Made); len(status.Made) == 1 {
			status.Digest = v.Digest
		}
	}
	return status
}

// deposit is a copy on its way to the box.
type deposit struct {
	ID, Digest [32]byte
	File       []byte
	// Name asks for the vault to be kept. Without it, one that is not kept stays so.
	Name string
	// Apart keeps the day's earlier copy, which this one did not grow out of.
	Apart bool
}

func (s *Shelf) put(d deposit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var random [52]byte
	if _, err := io.ReadFull(s.o.Random, random[:]); err != nil {
		return err
	}
	now := s.o.Now().UTC()
	k := kept{ID: d.ID, Handle: keys.B32(random[:10]), Since: now, Secret: keys.Secret(random[20:])}
	others := slices.Clone(s.vaults)
	if i := s.index(d.ID); i >= 0 {
		k, others = s.vaults[i], slices.Delete(others, i, i+1)
	} else if d.Name == "" {
		return nil
	}
	if d.Name != "" {
		k.Name = d.Name
	}
	fresh := version{File: keys.B32(random[10:20]), Made: now, Size: int64(len(d.File)), Digest: d.Digest}
	copies := []version{fresh}
	for i, v := range k.Copies {
		file, err := s.read(k, v)
		sameDay := i == 0 && !d.Apart && v.Made.Format(time.DateOnly) == now.Format(time.DateOnly)
		// An old passphrase must not go on opening anything.
		if err == nil && vault.SameLock(file, d.File) && !sameDay && len(copies) < Versions {
			copies = append(copies, v)
		}
	}
	k.Copies = copies
	if err := checkRoom(k, others); err != nil {
		return err
	}
	if err := s.write(k, fresh, d.File); err != nil {
		return fmt.Errorf("the box could not save the copy (%w); its owner can check the card", err)
	}
	return s.save(append(others, k))
}

func checkRoom(k kept, others []kept) error {
	room, namesakes := k.size(), 0
	for _, other := range others {
		if room += other.size(); sameName(other.Name, k.Name) {
			namesakes++
		}
	}
	switch {
	case k.Copies[0].Size > maxCopy:
		return errTooLarge
	case len(others) >= maxVaults || room > maxRoom:
		return errors.New("the box has no room for more copies; its owner can delete old ones in the settings")
	case namesakes >= maxNamesakes:
		return errors.New("that name cannot be used on this box; choose another")
	}
	return nil
}

var errTooLarge = fmt.Errorf("the box keeps no vault of over %d MiB; delete old private posts, or make a spare stick instead", maxCopy>>20)

func (k kept) size() (octets int64) {
	for _, v := range k.Copies {
		octets += v.Size
	}
	return octets
}

// sameName is for a name that is typed again after years, on another keyboard.
func sameName(a, b string) bool {
	plain := func(name string) string {
		return norm.NFKC.String(strings.ReplaceAll(strings.Join(strings.Fields(name), ""), "’", "'"))
	}
	return strings.EqualFold(plain(a), plain(b))
}

// find gives the copy that was asked for of each vault with the name, or else its oldest.
func (s *Shelf) find(origin desk.Origin) (found []desk.Copy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.vaults {
		if !sameName(k.Name, origin.Name) {
			continue
		}
		var readable []desk.Copy
		for _, v := range k.Copies {
			if file, err := s.read(k, v); err == nil {
				readable = append(readable, desk.Copy{Made: v.Made, File: file})
			}
		}
		if len(readable) > 0 {
			found = append(found, readable[min(max(origin.Back, 0), len(readable)-1)])
		}
	}
	return found
}

func (s *Shelf) drop(which func(kept) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.save(slices.DeleteFunc(slices.Clone(s.vaults), which))
}

// Listed is what the owner sees of a vault's copies. It has no name, which is half of what opens them.
type Listed struct {
	Handle      string
	Since, Last time.Time
	Size        int64
}

// List has the one that was docked longest ago first.
func (s *Shelf) List() (all []Listed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.vaults {
		all = append(all, Listed{k.Handle, k.Since, k.Copies[0].Made, k.size()})
	}
	return all
}

// Delete is the owner's.
func (s *Shelf) Delete(handle string) error {
	return s.drop(func(k kept) bool { return k.Handle == handle })
}
