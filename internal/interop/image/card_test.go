//go:build slow

package image_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

const (
	// cardSize is a power of two, as QEMU wants of an SD card.
	cardSize                 = 2 << 30
	settingsFile, statusFile = "unseenet-box.toml", "unseenet-status.txt"
)

// The partitions.
const bootPart, spareSlot, dataPart = 1, 3, 4

// card is the file of an SD card.
type card string

// newCard writes the image to a card, and puts a settings file on it.
func newCard(t *testing.T, settings string) card {
	t.Helper()
	dir := t.TempDir()
	c := card(filepath.Join(dir, "card.img"))
	rig.Run(t, exec.Command("cp", "--sparse=always", built(imageName), string(c)))
	must(t, os.Truncate(string(c), cardSize))
	must(t, os.WriteFile(filepath.Join(dir, settingsFile), []byte(settings), 0o600))
	c.boot(t).Put(t, "/", filepath.Join(dir, settingsFile))
	return c
}

func (c card) read(t *testing.T, offset, size int64) []byte {
	t.Helper()
	file, err := os.Open(string(c))
	must(t, err)
	defer file.Close()
	octets := make([]byte, size)
	_, err = file.ReadAt(octets, offset)
	must(t, err)
	return octets
}

// partition reads the table as it is now.
func (c card) partition(t *testing.T, number int64) (start, size int64) {
	t.Helper()
	entry := c.read(t, 446+16*(number-1), 16)
	return int64(binary.LittleEndian.Uint32(entry[8:])) * 512, int64(binary.LittleEndian.Uint32(entry[12:])) * 512
}

func (c card) boot(t *testing.T) qemu.FAT {
	t.Helper()
	start, _ := c.partition(t, bootPart)
	return qemu.FATAt(string(c), start)
}

// bootHolds searches the raw octets of the boot partition, which any computer reads.
func (c card) bootHolds(t *testing.T, secret string) bool {
	t.Helper()
	start, size := c.partition(t, bootPart)
	return bytes.Contains(c.read(t, start, size), []byte(secret))
}

// onData runs a tool of e2fsprogs on the data partition.
func (c card) onData(t *testing.T, tool string, args ...string) string {
	t.Helper()
	start, _ := c.partition(t, dataPart)
	return rig.Run(t, exec.Command(tool, append(args, fmt.Sprintf("%s?offset=%d", c, start))...))
}

func digest(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	must(t, err)
	return fmt.Sprintf("%x", hash.Sum(nil))
}
