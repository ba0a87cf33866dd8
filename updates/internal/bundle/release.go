package bundle

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/mod/semver"

	"unseenet-box/internal/lazy"
)

// Release is a version for a family of boards.
type Release struct {
	Version string `json:"version"`
	Board   string `json:"board"`
}

const maxName = 64

var boardName = lazy.Regexp(`^[a-z0-9][a-z0-9-]*$`)

func (r Release) check() error {
	if len(r.Version) > maxName || semver.Canonical("v"+r.Version) != "v"+r.Version {
		return fmt.Errorf("the version %.64q is not of the form 1.2.3 or 1.2.3-rc.1", r.Version)
	}
	if len(r.Board) > maxName || !boardName().MatchString(r.Board) {
		return fmt.Errorf("the board %.64q is not a name of small letters, digits and hyphens", r.Board)
	}
	return nil
}

// What ReleaseOf needs of FAT32.
const (
	sectorSize  = 512
	entrySize   = 32
	releaseName = "RELEASE TXT"
	notAFile    = 0x18 // the attributes of a label, a long name and a folder
	// maxClusters is how far the root folder is searched.
	maxClusters = 64
)

var errNoSlot = errors.New("this is no slot: it is not a FAT32 file system with release.txt in it")

// ReleaseOf reads release.txt in the root of a slot's file system.
func ReleaseOf(slot io.ReaderAt) (Release, error) {
	le := binary.LittleEndian
	boot := make([]byte, sectorSize)
	if _, err := slot.ReadAt(boot, 0); err != nil || le.Uint16(boot[11:]) != sectorSize || boot[13] == 0 || string(boot[82:87]) != "FAT32" {
		return Release{}, errNoSlot
	}
	table := int64(le.Uint16(boot[14:])) * sectorSize
	data := table + int64(boot[16])*int64(le.Uint32(boot[36:]))*sectorSize
	size := int64(boot[13]) * sectorSize
	// A slot is cut after its last used octet, so what is missing of a cluster is zeros.
	cluster := func(n uint32) []byte {
		content := make([]byte, size)
		_, _ = slot.ReadAt(content, data+(int64(n)-2)*size)
		return content
	}

	folder := le.Uint32(boot[44:])
	for range maxClusters {
		for entry := range slices.Chunk(cluster(folder), entrySize) {
			if string(entry[:11]) == releaseName && entry[11]&notAFile == 0 {
				content := cluster(uint32(le.Uint16(entry[20:]))<<16 | uint32(le.Uint16(entry[26:])))
				return parseRelease(content[:min(size, int64(le.Uint32(entry[28:])))])
			}
		}
		var next [4]byte
		if _, err := slot.ReadAt(next[:], table+int64(folder)*4); err != nil {
			break
		}
		folder = le.Uint32(next[:]) & 0x0fffffff
	}
	return Release{}, errNoSlot
}

func parseRelease(data []byte) (Release, error) {
	var release Release
	if err := json.Unmarshal(data, &release); err != nil {
		return Release{}, fmt.Errorf("the slot's release.txt cannot be read: %w", err)
	}
	return release, release.check()
}
