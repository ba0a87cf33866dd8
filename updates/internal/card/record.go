package card

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"strconv"
	"strings"
)

// Where the boot script looks. Each has a MiB of its own, since a card that loses power may spoil a write's neighbours.
const (
	firstAt    = 0x800 * sectorSize
	secondAt   = 0x1000 * sectorSize
	tallyAt    = 0x1800 * sectorSize
	recordSize = 0x40 * sectorSize
)

// Record is what the box leaves for the boot script, and for its own next start.
type Record struct {
	// Round is changed to begin the count of starts anew.
	Round uint64
	// Home is the committed slot. Trial, unless 0, is the slot for a round's first start.
	Home, Trial int
	// Plan is the slot for each start of a round.
	Plan []int
	// State is not for the script. It holds no NUL.
	State string
}

// Load gives the record that the script goes by, or the zero Record on a new card.
func (c *Card) Load() (Record, error) {
	vars, err := c.readVars(firstAt, recordSize)
	if vars == nil {
		var secondErr error
		if vars, secondErr = c.readVars(secondAt, recordSize); vars == nil {
			return Record{}, errors.Join(err, secondErr)
		}
	}
	r := Record{State: vars["state"]}
	r.Round, _ = strconv.ParseUint(vars["round"], 10, 64)
	r.Home, _ = strconv.Atoi(vars["home"])
	r.Trial, _ = strconv.Atoi(vars["trial"])
	for entry := range strings.FieldsSeq(vars["plan"]) {
		slot, _ := strconv.Atoi(entry)
		r.Plan = append(r.Plan, slot)
	}
	return r, nil
}

// Save writes both copies, the one in force last. After a failure the old record or the new is in force.
func (c *Card) Save(r Record) error {
	text := fmt.Sprintf("round=%d\x00home=%d\x00trial=%d\x00plan=%s\x00state=%s\x00\x00",
		r.Round, r.Home, r.Trial, strings.Trim(fmt.Sprint(r.Plan), "[]"), r.State)
	data := make([]byte, recordSize)
	if copy(data[crc32.Size:], text) < len(text) {
		return fmt.Errorf("the slots' record is longer than %d KiB", recordSize>>10)
	}
	binary.LittleEndian.PutUint32(data, crc32.ChecksumIEEE(data[crc32.Size:]))

	// An earlier failure may have left pages in the cache that the card does not have.
	if err := c.disk.Sync(); err != nil {
		return err
	}
	order := []int64{secondAt, firstAt}
	if first, _ := c.readVars(firstAt, recordSize); first == nil {
		order = []int64{firstAt, secondAt}
	}
	for _, at := range order {
		if err := c.put(data, make([]byte, recordSize), at); err != nil {
			return err
		}
	}
	return nil
}

// Whole tells whether both copies are there and agree.
func (c *Card) Whole() bool {
	first, _ := c.readVars(firstAt, recordSize)
	second, _ := c.readVars(secondAt, recordSize)
	return first != nil && maps.Equal(first, second)
}

// Tally gives the round in which the script last counted, and the starts in it. Only the script writes that.
func (c *Card) Tally() (round uint64, starts int) {
	vars, _ := c.readVars(tallyAt, sectorSize) // to the script too, a tally that cannot be read is none
	round, _ = strconv.ParseUint(vars["counted"], 10, 64)
	return round, strings.Count(vars["starts"], "x")
}

// readVars reads an environment as U-Boot exports it. It gives nil for one whose checksum is wrong.
func (c *Card) readVars(at int64, size int) (map[string]string, error) {
	data := make([]byte, size)
	if _, err := c.disk.ReadAt(data, at); err != nil {
		return nil, err
	}
	if binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil, nil
	}
	text, _, _ := strings.Cut(string(data[crc32.Size:]), "\x00\x00")
	vars := map[string]string{}
	for pair := range strings.SplitSeq(text, "\x00") {
		name, value, _ := strings.Cut(pair, "=")
		vars[name] = value
	}
	return vars, nil
}
