// Package updatestest gives tests real slots on a card that is a file, and bundles to install there.
package updatestest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/updates"
	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/card"
	"unseenet-box/updates/internal/keylist"
	"unseenet-box/updates/internal/sample"
)

// Publisher has three keys, of which two sign. They are the same in every test.
type Publisher struct {
	t     testing.TB
	chain keylist.Chain
}

// NewPublisher makes the first list.
func NewPublisher(t testing.TB) *Publisher {
	return &Publisher{t, sample.Extend(t, nil, 2, []byte{1, 2, 3}, nil)}
}

// Lists is what an image pins, or an owner gives.
func (p *Publisher) Lists() []byte { return p.chain.Text() }

// Bundle is a signed release, most of whose octets are its slot.
func (p *Publisher) Bundle(version string) []byte {
	return sample.Bundle(p.t, p.chain, slot(version), 1, 2)
}

func slot(version string) []byte {
	return sample.Slot(bundle.Release{Version: version, Board: sample.Board}, 64<<10)
}

// Card is a box's card.
type Card struct {
	t       testing.TB
	file    *os.File
	options updates.Options
}

// NewCard has version in its first slot. All its slots pin lists, unless those are nil.
func NewCard(t testing.TB, version string, lists []byte) *Card {
	t.Helper()
	in := t.TempDir()
	o := updates.Options{
		Disk: filepath.Join(in, "card"), StateDir: filepath.Join(in, "state"),
		ReleaseFile: filepath.Join(in, "release.json"), KeysFile: filepath.Join(in, "release-keys"),
	}
	file, err := os.Create(o.Disk)
	sample.Must(t, err)
	t.Cleanup(func() { file.Close() })
	sample.Must(t, file.Truncate(sample.CardSize))
	sample.Must(t, sample.Format(file, slot(version)))
	if lists != nil {
		sample.Must(t, os.WriteFile(o.KeysFile, lists, 0o600))
	}
	return &Card{t, file, o}
}

// Start switches the box on, with the slot that the boot script would choose.
func (c *Card) Start() *updates.Slots {
	c.t.Helper()
	start, release := sample.Boot(card.File{File: c.file})
	described, err := json.Marshal(release)
	sample.Must(c.t, err)
	sample.Must(c.t, os.WriteFile(c.options.ReleaseFile, described, 0o600))
	c.options.Slot, c.options.Trial = start.Slot, start.Trial
	slots, err := updates.Open(c.options)
	sample.Must(c.t, err)
	c.t.Cleanup(func() { slots.Close() })
	return slots
}
