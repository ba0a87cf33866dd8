package updates

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"unseenet-box/updates/internal/keylist"
	"unseenet-box/updates/internal/sample"
)

// rotated has replaced keys 1 to 3 by 4 to 6.
func rotated(t *testing.T) keylist.Chain {
	return sample.Extend(t, firstList(t), 2, []byte{4, 5, 6}, []byte{1, 3})
}

func (b *box) trust(text []byte) error { return b.Trust(b.t.Context(), text) }

func TestOneBundleCrossesSeveralRotations(t *testing.T) {
	chain := sample.Extend(t, sample.Extend(t, rotated(t), 1, []byte{7}, []byte{4, 5}), 2, []byte{8, 9}, []byte{7})
	b := newBox(t, firstList(t))
	b.update(sample.Bundle(t, chain, slotOf("6.0.0"), 8, 9))
	if p := b.status().Publisher; p.Number != 4 || p.Threshold != 2 || !p.Pinned || p.Fingerprint != chain[0].Hash() || p.Keys[0] != sample.Key(8).Public().String() {
		t.Fatalf("%+v", p)
	}
}

func TestOneStolenKeyChangesNoList(t *testing.T) {
	b := newBox(t, firstList(t))
	stolen := sample.Extend(t, firstList(t), 1, []byte{9}, []byte{1, 9})
	wantRefusal(t, b.install(sample.Bundle(t, stolen, slotOf("2.0.0"), 1, 9)), "1 of the 2")
	wantRefusal(t, b.trust(stolen.Text()), "lacks votes")
	b.update(signed(t, "1.1.0"))
}

func TestAReplacedKeyNeverSignsAgain(t *testing.T) {
	for name, pin := range map[string]keylist.Chain{"pinned": firstList(t), "the owner's": nil} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t, pin)
			sample.Must(t, b.trust(firstList(t).Text()))
			sample.Must(t, b.install(sample.Bundle(t, rotated(t), slotOf("1.1.0"), 4, 5)))
			b.start()
			b.start() // the trial has failed, and the old slot pins the old list
			sample.Must(t, b.Forget())
			b.start()
			sample.Must(t, b.trust(firstList(t).Text()))
			wantRefusal(t, b.install(signed(t, "9.0.0")), "keys that have been replaced")
			b.update(sample.Bundle(t, rotated(t), slotOf("1.2.0"), 5, 6))
		})
	}
}

func TestAForkStopsUpdatesUntilTheOwnerChooses(t *testing.T) {
	honest := rotated(t)
	thief := sample.Extend(t, sample.Extend(t, firstList(t), 1, []byte{8}, []byte{1, 2}), 1, []byte{9}, []byte{8})
	good, bad := sample.Bundle(t, honest, slotOf("1.1.0"), 4, 5), sample.Bundle(t, thief, slotOf("2.0.0"), 9)
	for _, order := range [][2][]byte{{good, bad}, {bad, good}} {
		b := newBox(t, firstList(t))
		sample.Must(t, b.install(order[0]))
		wantRefusal(t, b.install(order[1]), "two different key lists")
		b.start()
		b.wantRunning("1.0.0", false)
		wantRefusal(t, b.install(order[0]), "two different key lists")
		wantRefusal(t, b.trust(firstList(t).Text()), "do not settle which list 2")
		if !b.status().Publisher.Forked {
			t.Fatal("the status does not say so")
		}
		sample.Must(t, b.trust(honest.Text()))
		wantRefusal(t, b.install(bad), "0 of the 2")
		b.update(good)
	}
}

func TestAnOwnerChoosesChangesAndRemovesAPublisher(t *testing.T) {
	b := newBox(t, nil)
	wantRefusal(t, b.install(signed(t, "1.1.0")), "add them first")
	wantRefusal(t, b.trust(rotated(t)[1:].Text()), "begin with the first")
	wantRefusal(t, b.trust(nil), "neither a key list")

	sample.Must(t, b.trust(fmt.Appendf(nil, " %s\r\n", sample.Key(9).Public())))
	own := sample.Extend(t, sample.Extend(t, nil, 1, []byte{9}, nil), 1, []byte{8}, []byte{9})
	sample.Must(t, b.install(sample.Bundle(t, own, slotOf("1.1.0"), 8)))

	sample.Must(t, b.trust(firstList(t).Text()))
	if status := b.status(); status.Staged != (Release{}) || status.Publisher.Pinned {
		t.Fatalf("%+v", status)
	}
	sample.Must(t, b.trust(rotated(t)[1:].Text()))
	b.pin(own) // what the new slot pins does not overrule the owner
	b.update(sample.Bundle(t, rotated(t), slotOf("1.1.0"), 4, 5))
	if p := b.status().Publisher; p.Fingerprint != firstList(t)[0].Hash() {
		t.Fatalf("%+v", p)
	}
	sample.Must(t, b.trust([]byte(Nobody)))
	wantRefusal(t, b.install(signed(t, "1.2.0")), "add them first")
}

func TestAPinnedPublisherStays(t *testing.T) {
	b := newBox(t, firstList(t))
	another := sample.Extend(t, nil, 1, []byte{9}, nil)
	wantRefusal(t, b.trust(another.Text()), "built to follow one publisher")
	wantRefusal(t, b.trust([]byte(Nobody)), "built to follow one publisher")
	sample.Must(t, b.Forget())
	for _, pin := range []keylist.Chain{another, rotated(t)} {
		b.pin(pin)
		b.start()
		if p := b.status().Publisher; p.Fingerprint != firstList(t)[0].Hash() || p.Number != len(pin) {
			t.Fatalf("%+v", p)
		}
	}
}

func TestTheFullestStateFitsItsSectors(t *testing.T) {
	b := newBox(t, nil)
	hashes := strings.Fields(strings.Repeat(firstList(t)[0].Hash()+" ", 100))
	version := strings.Repeat("1", 64)
	fault := clause(strings.Repeat("\x01", 1000))
	sample.Must(t, b.change(func(st *state) {
		for range maxPublishers {
			st.Publishers = append(st.Publishers, keylist.Known{Hashes: hashes, Newest: bytes.Repeat([]byte("x"), 2048), Rejected: hashes[:4], Rival: hashes[0]})
		}
		st.Failed = strings.Fields(strings.Repeat(version+" ", maxFailed))
		st.AtHome, st.Spare, st.Excused = Release{version, version}, Release{version, version}, version
		st.Fault, st.Last = fault, Outcome{st.Spare, FailedTrial, fault + strings.Repeat("x", 400)}
		st.Shared, st.Fallback = true, true
	}))
}

func TestNewKeysTakeBackWhatTheOldOnesStaged(t *testing.T) {
	b := newBox(t, firstList(t))
	sample.Must(t, b.install(signed(t, "9.0.0")))
	for _, chain := range []keylist.Chain{firstList(t), rotated(t)} {
		_, _ = b.Check(t.Context(), bytes.NewReader(sample.Bundle(t, chain, slotOf("1.0.0"))))
		if staged := b.status().Staged != (Release{}); staged != (len(chain) == 1) {
			t.Fatalf("after list %d, staged is %v", len(chain), staged)
		}
	}
}

// meanwhile is an empty reader that does something when it is reached.
type meanwhile func()

func (do meanwhile) Read([]byte) (int, error) {
	do()
	return 0, io.EOF
}

func TestKeysThatAreReplacedDuringAnUploadStageNothing(t *testing.T) {
	b, old := newBox(t, firstList(t)), signed(t, "9.0.0")
	rotate := meanwhile(func() {
		_, err := b.Check(t.Context(), bytes.NewReader(sample.Bundle(t, rotated(t), slotOf("1.1.0"), 4, 5)))
		sample.Must(t, err)
	})
	inSlot := len(old) - slotSize/2
	_, err := b.Install(t.Context(), io.MultiReader(bytes.NewReader(old[:inSlot]), rotate, bytes.NewReader(old[inSlot:])))
	wantRefusal(t, err, "keys that have been replaced")
	b.start()
	b.wantRunning("1.0.0", false)
}
