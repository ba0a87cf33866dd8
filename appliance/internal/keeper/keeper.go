// Package keeper looks after the household's identities while their sticks are away. It
// watches their dates, holds their sealed private posts, and ripens their keys. It has
// their public keys alone, and reaches articles as a client of the box's node.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
)

// The limits.
const (
	MaxIdentities = 32
	// MaxLabel is in characters.
	MaxLabel = 40
	// Quota is the room for one identity's posts, in octets.
	Quota = 32_000_000
)

// What callers can get wrong.
var (
	ErrNotKept = errors.New("the box does not keep this identity")
	ErrTooMany = fmt.Errorf("the box keeps %d identities already, which is its limit; have it forget one first", MaxIdentities)
	ErrLabel   = fmt.Errorf("use one line of at most %d characters", MaxLabel)
)

// Options are what a Keeper works with.
type Options struct {
	// Dir is the keeper's own folder.
	Dir     string
	Records *records.Folder
	// Connect reaches the box's node.
	Connect func(ctx context.Context) (*onntp.Client, error)
	// Registrars gives the groups in which name certificates are published (UN-RFC 0019 section 7.1).
	Registrars func() []string
	// Turn gives a key one turn at the box's prover.
	Turn func(ctx context.Context, of ripening.Chains, key keys.Public, goal ripen.Level) error
	// Clock gives the time, and whether it is believed.
	Clock  func() (now time.Time, believed bool)
	Random io.Reader
	Log    *slog.Logger
}

// Keeper is safe for concurrent use.
type Keeper struct {
	o      Options
	record records.Value[[]entry]
	// quota and reserve bound a shelf, and what shelves leave of the disk.
	quota, reserve int64
	// newWork wakes the ripening.
	newWork chan struct{}
	hot     atomic.Bool

	// mu guards kept, and what its identities say is under it. It is held while the record is saved.
	mu   sync.Mutex
	kept []*identity
}

// entry is what the record holds of an identity.
type entry struct {
	Key keys.Public `json:"key"`
	// Folder is a random name, and Secret seals all that is in it.
	Folder string      `json:"folder"`
	Secret keys.Secret `json:"secret"`
	// Label is what the household sees on reminders.
	Label string    `json:"label"`
	Since time.Time `json:"since"`

	// InUse and Local are as in a Visit.
	InUse bool `json:"in_use"`
	Local bool `json:"local"`
	// Groups gives each key-bound group's expiry by its name, and Removed those that the owner ended for good.
	Groups  map[string]time.Time `json:"groups"`
	Removed []string             `json:"removed"`
	Names   []Name               `json:"names"`
	// Published is the level that nodes know, and Began what that was when the keeper began.
	Published ripen.Level `json:"published"`
	Began     ripen.Level `json:"began"`
}

// identity is an entry at work.
type identity struct {
	key    keys.Public
	shelf  *shelf
	chains ripening.Chains
	// forgotten ends all work for it.
	forgotten context.Context
	forget    context.CancelFunc
	nextLook  atomic.Pointer[time.Time]

	// Under Keeper.mu:
	entry   entry
	trouble Trouble

	// busy is held while the node is asked about it, and while its folder changes. It guards looks.
	busy  sync.Mutex
	looks looks
}

// Open reads the record, and finishes any forgetting that was cut short.
func Open(o Options) (*Keeper, error) {
	k := &Keeper{
		o: o, record: records.Value[[]entry]{Folder: o.Records, Name: "keeper", Version: 1},
		quota: Quota, reserve: 16 << 20, newWork: make(chan struct{}, 1),
	}
	entries, err := k.record.Load()
	if errors.Is(err, records.ErrDamaged) { // which must not keep the box from starting
		o.Log.Error("the keeper's record is damaged, so it keeps nobody; restore a backup, or have everybody switch it on again", "error", err)
		return k, nil
	} else if err != nil {
		return nil, err
	}
	for _, e := range entries {
		k.kept = append(k.kept, k.revive(e))
	}
	if err := k.sweep(); err != nil {
		o.Log.Warn("the files of a forgotten identity cannot be removed; check the card", "error", err)
	}
	return k, nil
}

func (k *Keeper) revive(e entry) *identity {
	dir := filepath.Join(k.o.Dir, e.Folder)
	id := &identity{
		key: e.Key, entry: e, shelf: openShelf(filepath.Join(dir, "posts"), e.Secret, k.o.Random),
		chains: ripening.Chains{Dir: dir, Log: k.o.Log, Seal: &ripening.Seal{Secret: e.Secret, Random: k.o.Random}},
	}
	id.forgotten, id.forget = context.WithCancel(context.Background())
	return id
}

// sweep removes the folders that no entry names.
func (k *Keeper) sweep() error {
	folders, err := os.ReadDir(k.o.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		if !slices.ContainsFunc(k.kept, func(id *identity) bool { return id.entry.Folder == folder.Name() }) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(k.o.Dir, folder.Name())))
		}
	}
	return err
}

// Keep begins to keep the identity of a visit, or gives one that is kept another label.
func (k *Keeper) Keep(ctx context.Context, v Visit, label string) error {
	label = keys.TrimSpace(label)
	if err := CheckLabel(label); err != nil {
		return err
	}
	id, isNew, err := k.add(v, label)
	if err != nil {
		return err
	}
	return errors.Join(k.docked(ctx, v), k.change(id, func(e *entry) {
		if e.Label = label; isNew {
			e.Began = e.Published // the node may know more than the stick
		}
	}))
}

// CheckLabel gives ErrLabel or nil.
func CheckLabel(label string) error {
	if !utf8.ValidString(label) || utf8.RuneCountInString(label) > MaxLabel || strings.ContainsFunc(label, unicode.IsControl) {
		return ErrLabel
	}
	return nil
}

func (k *Keeper) add(v Visit, label string) (id *identity, isNew bool, err error) {
	now, _ := k.o.Clock()
	k.mu.Lock()
	defer k.mu.Unlock()
	if id := k.findLocked(v.Key); id != nil {
		return id, false, nil
	} else if len(k.kept) >= MaxIdentities {
		return nil, false, ErrTooMany
	}
	e := entry{Key: v.Key, Label: label, Since: now.UTC().Truncate(day), Published: v.Published, Began: v.Published}
	if _, err := io.ReadFull(k.o.Random, e.Secret[:]); err != nil {
		return nil, false, err
	}
	e.Folder = conceal(e.Secret, "folder")
	id = k.revive(e)
	return id, true, k.saveLocked(append(slices.Clone(k.kept), id))
}

// conceal gives a name that says nothing to whoever lacks the secret.
func conceal(secret keys.Secret, what string) string {
	sum := keys.Hash("unseenet-box keeper 1", secret[:], []byte(what))
	return keys.B32(sum[:15])
}

func (k *Keeper) forgetKey(key keys.Public) error {
	return k.forget(func(e entry) bool { return e.Key == key })
}

// Forget removes all that is kept of an identity, its posts and its chain too. The handle is from Household.
func (k *Keeper) Forget(handle string) error {
	return k.forget(func(e entry) bool { return e.Folder == handle })
}

func (k *Keeper) forget(is func(entry) bool) error {
	id, err := k.unlist(is)
	if err != nil {
		return err
	}
	id.forget()
	id.busy.Lock()
	defer id.busy.Unlock()
	// A prover may live a moment longer, and must find no folder to write in.
	gone := filepath.Join(k.o.Dir, "."+filepath.Base(id.chains.Dir))
	if err := os.Rename(id.chains.Dir, gone); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		gone = id.chains.Dir // as on a full disk
	}
	return errors.Join(os.RemoveAll(gone), machine.SyncFolder(k.o.Dir))
}

// unlist comes first: without its secret, what a power cut leaves of a folder is noise.
func (k *Keeper) unlist(is func(entry) bool) (*identity, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	i := slices.IndexFunc(k.kept, func(id *identity) bool { return is(id.entry) })
	if i < 0 {
		return nil, ErrNotKept
	}
	id := k.kept[i]
	return id, k.saveLocked(slices.Delete(slices.Clone(k.kept), i, i+1))
}

func (k *Keeper) findLocked(key keys.Public) *identity {
	if i := slices.IndexFunc(k.kept, func(id *identity) bool { return id.key == key }); i >= 0 {
		return k.kept[i]
	}
	return nil
}

func (k *Keeper) all() []*identity {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.kept)
}

// with runs work while nothing else is done for the identity. ctx ends if it is forgotten meanwhile.
func (k *Keeper) with(ctx context.Context, key keys.Public, work func(context.Context, *identity) error) error {
	k.mu.Lock()
	id := k.findLocked(key)
	k.mu.Unlock()
	if id == nil {
		return ErrNotKept
	}
	ctx, stop := id.whileKept(ctx)
	defer stop()
	id.busy.Lock()
	defer id.busy.Unlock()
	if id.forgotten.Err() != nil {
		return ErrNotKept
	}
	return work(ctx, id)
}

func (id *identity) whileKept(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(id.forgotten, cancel)
	return ctx, func() { release(); cancel() }
}
