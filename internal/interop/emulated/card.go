package emulated

import (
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
	// CardSize is a power of two, as QEMU wants of an SD card.
	CardSize = 2 << 30

	settingsFile, statusFile = "unseenet-box.toml", "unseenet-status.txt"
)

// The partitions.
const BootPart, SpareSlot, DataPart = 1, 3, 4

// Card is the file of an SD card.
type Card string

// NewCard writes the image to a card, and puts a settings file on it.
func NewCard(t *testing.T, settings string) Card {
	t.Helper()
	dir := t.TempDir()
	c := Card(filepath.Join(dir, "card.img"))
	rig.Run(t, exec.Command("cp", "--sparse=always", Built(ImageName), string(c)))
	must(t, os.Truncate(string(c), CardSize))
	must(t, os.WriteFile(filepath.Join(dir, settingsFile), []byte(settings), 0o600))
	c.Boot(t).Put(t, "/", filepath.Join(dir, settingsFile))
	return c
}

// Read gives raw octets.
func (c Card) Read(t *testing.T, offset, size int64) []byte {
	t.Helper()
	file, err := os.Open(string(c))
	must(t, err)
	defer file.Close()
	octets := make([]byte, size)
	_, err = file.ReadAt(octets, offset)
	must(t, err)
	return octets
}

// Partition reads the table as it is now.
func (c Card) Partition(t *testing.T, number int64) (start, size int64) {
	t.Helper()
	entry := c.Read(t, 446+16*(number-1), 16)
	return int64(binary.LittleEndian.Uint32(entry[8:])) * 512, int64(binary.LittleEndian.Uint32(entry[12:])) * 512
}

// Boot is the partition that any computer reads.
func (c Card) Boot(t *testing.T) qemu.FAT {
	t.Helper()
	start, _ := c.Partition(t, BootPart)
	return qemu.FATAt(string(c), start)
}

// OnData runs a tool of e2fsprogs on the data partition.
func (c Card) OnData(t *testing.T, tool string, args ...string) string {
	t.Helper()
	start, _ := c.Partition(t, DataPart)
	return rig.Run(t, exec.Command(tool, append(args, fmt.Sprintf("%s?offset=%d", c, start))...))
}

// Digest is a hash of a file.
func Digest(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	must(t, err)
	return fmt.Sprintf("%x", hash.Sum(nil))
}
