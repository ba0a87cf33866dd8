//go:build slow

package usb

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"unseenet-box/hw"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

// bench is the image's kernel with this program as its init, and a card reader without a card.
type bench struct {
	*qemu.Guest
	made int64
}

// image is a stick's file.
type image struct {
	path string
	mib  int64
	sum  uint32
}

func (b *bench) make(t *testing.T, script string) image {
	t.Helper()
	b.made++
	s := image{mib: 140 + b.made}
	s.path = makeStick(t, s.mib, script)
	s.sum = checksum(t, s.path)
	return s
}

func (b *bench) start(t *testing.T, in image) {
	dir := t.TempDir()
	program := filepath.Join(dir, "init")
	compile := exec.Command("go", "test", "-c", "-tags", "slow", "-vet=off", "-ldflags=-s -w", "-o", program, ".")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=arm64")
	rig.Run(t, compile)
	pack := exec.Command("go", "run", "./image", "--quick", "--slot-only", "--binary", program, "--out", dir)
	pack.Dir = "../.."
	rig.Run(t, pack)
	b.Guest = qemu.Start(t, qemu.Machine{
		Kernel: dir + "/unseenet-box.kernel", Initrd: dir + "/unseenet-box.initrd", Sticks: []string{in.path},
		CommandLine: "console=ttyAMA0 loglevel=1 stickguest=1",
		Args: []string{
			"-global", "qemu-xhci.p2=15", "-global", "qemu-xhci.p3=15",
			"-drive", "if=none,id=slot", "-device", "usb-bot,id=reader", "-device", "scsi-hd,bus=reader.0,drive=slot,removable=on",
		},
	})
}

func (b *bench) await(t *testing.T, s image, step string) (r report) {
	t.Helper()
	b.Await(t, fmt.Sprint("the stick of ", s.mib, " MiB is ", step), func() bool {
		console := b.Console()
		if strings.Contains(console, "panic") {
			t.Fatal("the guest has panicked")
		}
		return slices.ContainsFunc(strings.Split(console, "\n"), func(line string) bool {
			r = report{}
			return json.Unmarshal([]byte(strings.TrimPrefix(line, "REPORT ")), &r) == nil && r.MiB == s.mib && r.Step == step
		})
	})
	return r
}

// expect takes a part of the words of Unreadable and Err, and wants a stick that is mounted to be sealed.
func (b *bench) expect(t *testing.T, s image, step string, want report) {
	t.Helper()
	got := b.await(t, s, step)
	if want.MiB, want.Step, want.WasIn = s.mib, step, got.WasIn; want.Condition.Unreadable == "" {
		want.Options = got.Options
		for option := range strings.FieldsSeq("ro nodev nosuid noexec nosymfollow noatime") {
			if !slices.Contains(strings.Split(got.Options, ","), option) {
				t.Errorf("%s: mounted %q, without %s", step, got.Options, option)
			}
		}
	} else if strings.Contains(got.Condition.Unreadable, want.Condition.Unreadable) {
		want.Condition.Unreadable = got.Condition.Unreadable
	}
	if want.Err != "" && strings.Contains(got.Err, want.Err) {
		want.Err = got.Err
	}
	if got != want {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func (b *bench) pull(t *testing.T, s image, stay int) {
	t.Helper()
	b.Pull(t, s.path)
	if r := b.await(t, s, fmt.Sprint("gone ", stay)); r.Err != hw.ErrGone.Error() {
		t.Errorf("once it is out, Mount gives %q", r.Err)
	}
}

func (s image) unchanged(t *testing.T) {
	t.Helper()
	if checksum(t, s.path) != s.sum {
		t.Error("the stick has changed")
	}
}

func TestSticksUnderTheImagesKernel(t *testing.T) {
	b := &bench{}
	// Seen in other products: a media drive that was left in during a restart was overwritten.
	photos := b.make(t, "fat stick photos -n PHOTOS")
	b.start(t, photos)
	b.expect(t, photos, "found 1", report{Label: "PHOTOS"})
	if !b.await(t, photos, "found 1").WasIn {
		t.Error("a stick that was in at the start passes for one that somebody plugged in")
	}
	t.Run("looking", b.looking)
	t.Run("saving", b.saving)
	t.Run("pulled during a save", b.pulledDuringASave)
	t.Run("write-protected", b.writeProtected)
	t.Run("card reader", b.cardReader)
	b.pull(t, photos, 1)
	photos.unchanged(t)
}

func (b *bench) looking(t *testing.T) {
	const efi = "part 1 70 fat photos -n EFI; "
	vault, dirty := report{Vault: oldVault}, report{Vault: oldVault, Condition: hw.Condition{Dirty: true}}
	refused := func(words string) report { return report{Condition: hw.Condition{Unreadable: words}} }
	cases := []struct {
		name, script string
		want         report
	}{
		// Seen in other products: FAT32 without a table was missed, and names in another case could not be opened.
		{"bare FAT32", "fat stick upper --mbr=n", vault},
		{"bare FAT32 that lists itself as a partition", "fat stick lower --mbr=y", vault},
		{"bare FAT32 whose boot code reads as a table", `fat stick mixed --mbr=n; poke stick 446 '\0\1\1\0\14\1\1\1\0\10\0\0\0\0\1\0'`, vault},
		{"a table over an old bare FAT32", "fat stick photos --mbr=n; cp stick old; table dos 1MiB,70MiB,c; dd if=old of=stick bs=440 count=1 conv=notrunc; part 1 70 fat vault", vault},
		{"FAT16 on MBR", "table dos 1MiB,30MiB,6; part 1 30 fat vault -F 16", vault},
		{"FAT32 on GPT behind EFI", "table gpt 1MiB,70MiB,U 71MiB,66MiB; " + efi + "part 71 66 fat vault", vault},
		{"empty exFAT on GPT behind EFI", "table gpt 1MiB,70MiB,U 71MiB,66MiB; " + efi + `part 71 66 'env LC_ALL=C.UTF-8 mkfs.exfat' -L '<b>Zoë/..'`, report{Label: "<b>Zoë/.."}},
		{"ext4 with the vault, behind a greater FAT32", "table dos 1MiB,70MiB,c 71MiB,20MiB; part 1 70 fat bundle; part 71 20 ext4 vault", vault},
		{"a bundle, behind its twin", "table dos 1MiB,70MiB,c 71MiB,40MiB,c; part 1 70 fat twin; part 71 40 fat bundle -n UPDATE", report{Label: "UPDATE"}},
		{"bare ext4 of photos", "ext4 stick photos -L Photos", report{Label: "Photos"}},
		// Seen in other products: a stick that had been yanked was mounted writable.
		{"FAT32 that Linux left dirty", `fat stick vault; poke stick 65 '\1'`, dirty},
		{"FAT32 that macOS left dirty", `fat stick vault -R 32; poke stick 16391 '\7'`, dirty},
		{"dirty exFAT", `mkfs.exfat stick; poke stick 106 '\2'`, report{Condition: hw.Condition{Dirty: true}}},
		// Seen in other products: NTFS failed in silence.
		{"NTFS", "table dos 1MiB,70MiB,7 71MiB,2MiB,1; part 1 70 mkntfs -FQ; part 71 2 mkfs.vfat", refused("as NTFS, which the box cannot read; " + remedy)},
		{"APFS behind EFI", "table gpt 1MiB,10MiB,U 11MiB,130MiB; part 1 10 mkfs.vfat; part 11 130 mkapfs", refused("APFS")},
		{"LUKS", "echo key > key; cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 stick key", refused("encrypted with LUKS")},
		{"unformatted", "", refused("not formatted")},
		{"damaged exFAT", `mkfs.exfat stick; poke stick 100 'torn'`, refused("do not format it")},
		{"a box's card", `table dos 'label-id: 0x756e7365' 1MiB,70MiB,c; part 1 70 fat photos`, refused("card of a box")},
	}
	for some := range slices.Chunk(cases, 10) {
		var in []image
		for _, c := range some {
			in = append(in, b.make(t, c.script))
			b.Plug(t, in[len(in)-1].path)
		}
		for i, c := range some {
			t.Run(c.name, func(t *testing.T) {
				b.expect(t, in[i], "found 1", c.want)
				b.pull(t, in[i], 1)
				in[i].unchanged(t)
			})
		}
	}
}

func (b *bench) saving(t *testing.T) {
	const owner = "e2fsck -fn stick; debugfs -R 'stat " + vaultPath + "' stick"
	cases := []struct {
		name, script string
		dirty        bool
		check, says  string
	}{
		{"FAT32", "fat stick upper -n SAVE", false, "fsck.vfat -n stick; mtype -i stick ::" + vaultPath, newVault},
		{"dirty FAT32", `fat stick vault -n SAVE; poke stick 65 '\1'`, true, "! fsck.vfat -n stick", "Dirty bit is set"},
		{"exFAT", "mkfs.exfat -L SAVE stick", false, "fsck.exfat -n stick", "clean"},
		{"dirty exFAT", `mkfs.exfat -L SAVE stick; poke stick 106 '\2'`, true, "fsck.exfat -n stick", "files 2"},
		{"ext4", "ext4 stick vault -L SAVE -E root_owner=1000:0", false, owner, "User: 1000 Group: 100 "},
		{"empty ext4", "mkfs.ext4 -q -L SAVE -E root_owner=1001:1002 stick", false, owner, "User: 1001 Group: 1002 "},
	}
	var in []image
	for _, c := range cases {
		in = append(in, b.make(t, c.script))
		b.Plug(t, in[len(in)-1].path)
	}
	saved := func(i int) report {
		return report{Label: "SAVE", Vault: newVault, Condition: hw.Condition{Dirty: cases[i].dirty}}
	}
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			b.expect(t, in[i], "saved", saved(i))
			b.pull(t, in[i], 1)
			onComputer(t, in[i].path, c.check, c.says)
			b.Plug(t, in[i].path)
		})
	}
	for i := range cases {
		b.expect(t, in[i], "found 2", saved(i))
		b.pull(t, in[i], 2)
	}
}

func (b *bench) pulledDuringASave(t *testing.T) {
	fat, ext4 := b.make(t, "fat stick vault -n CUT"), b.make(t, "ext4 stick vault -L CUT")
	b.Plug(t, fat.path)
	b.Plug(t, ext4.path)
	for _, s := range []*image{&fat, &ext4} {
		if r := b.await(t, *s, "saving"); r.Err != "" || !r.Writable || r.WasIn {
			t.Fatalf("%+v", r)
		}
		b.pull(t, *s, 1)
		if r := b.await(t, *s, "cut"); r.Err != hw.ErrGone.Error() {
			t.Errorf("the save ended with %q", r.Err)
		}
		s.sum = checksum(t, s.path)
		b.Plug(t, s.path)
	}
	unfinished := hw.Condition{Dirty: true, Unfinished: true}
	b.expect(t, fat, "found 2", report{Label: "CUT", Vault: newVault, Condition: hw.Condition{Dirty: true}})
	b.expect(t, ext4, "found 2", report{Label: "CUT", Vault: oldVault, Condition: unfinished})
	for _, s := range []image{fat, ext4} {
		b.pull(t, s, 2)
		s.unchanged(t)
	}
	b.Plug(t, ext4.path)
	b.expect(t, ext4, "finished", report{Label: "CUT", Vault: newVault, Condition: unfinished})
	b.pull(t, ext4, 3)
	onComputer(t, ext4.path, "e2fsck -fn stick; ! dumpe2fs -h stick | grep needs_recovery")
}

func (b *bench) writeProtected(t *testing.T) {
	s := b.make(t, "fat stick vault -n SAVE")
	b.Command(t, "blockdev-add", fmt.Sprintf(`{"node-name":"switched","read-only":true,"driver":"raw","file":{"driver":"file","filename":%q}}`, s.path))
	b.Command(t, "device_add", `{"driver":"usb-storage","drive":"switched"}`)
	b.expect(t, s, "saved", report{Label: "SAVE", Vault: oldVault, Condition: hw.Condition{Protected: true}, Err: "write-protected"})
}

func (b *bench) cardReader(t *testing.T) {
	for _, script := range []string{"fat stick vault", "table dos 1MiB,70MiB,c; part 1 70 fat vault"} {
		s := b.make(t, script)
		b.Command(t, "blockdev-change-medium", fmt.Sprintf(`{"device":"slot","filename":%q,"format":"raw"}`, s.path))
		b.expect(t, s, "found 1", report{Vault: oldVault})
		b.Command(t, "eject", `{"device":"slot","force":true}`)
		b.await(t, s, "gone 1")
	}
}
