package updates

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"

	"unseenet-box/updates/internal/keylist"
)

// readPin gives nil for a build without keys.
func readPin(path string) (keylist.Chain, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return keylist.ParseWhole(text)
}

// pin takes in the lists that a slot was built with. They choose the publisher only for a box that has none:
// otherwise a fall back could undo a change of keys, and a release could change them without a vote.
func (st *state) pin(chain keylist.Chain) {
	switch {
	case chain == nil:
	case st.Following:
		st.remember(st.Publishers[0].Learn(chain))
	default:
		st.remember(st.recall(chain).Learn(chain))
		st.Following, st.Pinned = true, true
	}
}

// recall gives what the box once knew of a whole chain's publisher, so that no replaced key comes back.
func (st *state) recall(chain keylist.Chain) keylist.Known {
	for _, known := range st.Publishers {
		if known.Fingerprint() == chain[0].Hash() {
			return known
		}
	}
	return keylist.Pin(chain[0].List)
}

func (st *state) remember(known keylist.Known) {
	others := slices.DeleteFunc(slices.Clone(st.Publishers), func(k keylist.Known) bool { return k.Fingerprint() == known.Fingerprint() })
	st.Publishers = append([]keylist.Known{known}, others[:min(len(others), maxPublishers-1)]...)
}

func (st *state) publisher() Publisher {
	if !st.Following {
		return Publisher{}
	}
	known := st.Publishers[0]
	list, _ := known.List() // it was read before it was kept
	p := Publisher{Fingerprint: known.Fingerprint(), Threshold: list.Stable, Number: list.Seq, Pinned: st.Pinned, Forked: known.Forked()}
	for _, key := range list.Keys {
		p.Keys = append(p.Keys, key.String())
	}
	return p
}

// Whoever chooses the publisher chooses what runs as root, so the page's password is not enough for it on a pinned box.
var errPinned = errors.New("this box was built to follow one publisher; to follow another, save a backup, and write that publisher's image to the card")

// Trust also takes back a release that was staged under other keys.
func (s *Slots) Trust(_ context.Context, text []byte) error {
	if string(text) == Nobody {
		return s.whenIdle(func() error {
			if s.state.Pinned {
				return errPinned
			}
			return s.followNobody()
		})
	}
	chain, err := keylist.ParseChain(text)
	if err != nil {
		return fmt.Errorf("%w; copy it again from the publisher, whole", err)
	}
	return s.whenIdle(func() error {
		known, err := s.state.choose(chain)
		if err != nil {
			return err
		}
		return s.follow(known)
	})
}

// follow keeps what is now known of the publisher. A release that was staged under other keys is taken back.
func (s *Slots) follow(known keylist.Known) error {
	if s.state.Following && reflect.DeepEqual(known, s.state.Publishers[0]) {
		return nil
	}
	if err := s.discard(); err != nil {
		return err
	}
	return s.change(func(st *state) { st.remember(known); st.Following = true })
}

// choose gives the publisher as it is if the owner's chain is taken.
func (st *state) choose(chain keylist.Chain) (keylist.Known, error) {
	var known keylist.Known
	switch {
	case st.Following && !st.Publishers[0].Forked() && st.Publishers[0].Concerns(chain):
		known = st.Publishers[0]
	case chain[0].Seq > 1:
		return known, keylist.ErrNoFirst
	case st.Pinned && chain[0].Hash() != st.Publishers[0].Fingerprint():
		return known, errPinned
	default:
		known = st.recall(chain)
	}
	if known.Forked() {
		return known.Resolve(chain)
	}
	known = known.Learn(chain)
	if !known.Forked() && !slices.Contains(known.Hashes, chain.Last().Hash()) {
		return known, fmt.Errorf("key list %d lacks votes, so it does not count; get the finished lists from the publisher", len(known.Hashes)+1)
	}
	return known, nil
}

func (s *Slots) followNobody() error {
	if err := s.discard(); err != nil {
		return err
	}
	return s.change(func(st *state) { st.Following = st.Pinned })
}

// Forget is the slots' share of a factory reset: a staged release goes, and a publisher whom the owner chose.
// Which keys were replaced stays known.
func (s *Slots) Forget() error {
	return s.whenIdle(func() error {
		if err := s.followNobody(); err != nil {
			return err
		}
		return s.change(func(st *state) { st.Last = Outcome{} })
	})
}
