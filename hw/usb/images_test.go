//go:build slow

package usb

import (
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

const oldVault = "the old vault"

// recipes are shell functions that make sticks with the real programs. Each takes a file.
const recipes = `
set -e
export MTOOLS_SKIP_CHECK=1
files() { # FOLDER VAULT: a vault, beside the twin that macOS gives it
	mkdir -p "$1/$(dirname "$2")"; printf '` + oldVault + `' > "$1/$2"
	head -c 4096 /dev/zero > "$1/$(dirname "$2")/._$(basename "$2")"
}
files vault ` + vaultPath + `; files upper UNSEENET/DATA/UNSEENET.VAULT; files lower unseenet/data/unseenet.vault; files mixed Data/UnSeenet.Vault
mkdir photos bundle twin; echo photo > photos/1.jpg; echo bundle > bundle/BOX.UPDATE; echo twin > twin/._box.update
fat() { f=$1; from=$2; shift 2; mkfs.vfat -F 32 -s 1 "$@" $f; find $from -mindepth 1 -maxdepth 1 -exec mcopy -s -i $f {} :: \; ; }
ext4() { f=$1; from=$2; shift 2; chown -R 1000:100 $from; chmod -R go= $from; mkfs.ext4 -q -d $from "$@" $f; }
poke() { printf "$3" | dd of=$1 bs=1 seek=$2 conv=notrunc; }
table() { kind=$1; shift; { echo "label: $kind"; printf '%s\n' "$@"; } | sfdisk -q --no-tell-kernel stick; } # or it syncs every file system
part() { # START MIB COMMAND ARGUMENTS: a partition's contents
	at=$1; rm -f part; truncate -s $2M part; make=$3; shift 3
	$make part "$@"; dd if=part of=stick bs=1M seek=$at conv=notrunc,sparse
}
`

// makeStick runs a script that fills the file "stick".
func makeStick(t *testing.T, mib int64, script string) string {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("sh", "-c", fmt.Sprintf("%struncate -s %dM stick\n%s", recipes, mib, script))
	cmd.Dir = dir
	rig.Run(t, cmd)
	return filepath.Join(dir, "stick")
}

func checksum(t *testing.T, stick string) uint32 {
	t.Helper()
	f, err := os.Open(stick)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, f); err != nil {
		t.Fatal(err)
	}
	return sum.Sum32()
}

// onComputer runs a script beside the stick, and wants it to end well and to print the words.
func onComputer(t *testing.T, stick, script string, words ...string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Dir(stick)
	out, err := cmd.CombinedOutput()
	for _, word := range append(words, "") {
		if err != nil || !strings.Contains(strings.Join(strings.Fields(string(out)), " "), word) {
			t.Errorf("%s gives %v, and should say %q:\n%s", script, err, word, out)
			return
		}
	}
}
