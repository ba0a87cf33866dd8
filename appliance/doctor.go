package appliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/machine"
	"unseenet-box/node"
)

// diagnosis is the outcome of one check. It quotes no error and no setting, since those hold paths, names and addresses.
type diagnosis struct{ mark, text, remedy string }

const failedMark = "PROBLEM"

func passed(text string) diagnosis         { return diagnosis{"ok", text, ""} }
func skipped(text string) diagnosis        { return diagnosis{"-", text, ""} }
func noted(text, remedy string) diagnosis  { return diagnosis{"note", text, remedy} }
func failed(text, remedy string) diagnosis { return diagnosis{failedMark, text, remedy} }

// doctor holds what one check has learnt for the next.
type doctor struct {
	Box
	options RunOptions
	// holds is set if the folder has a box, and running if that is in use.
	holds, running bool
	keyFiles       keyring.Condition
	// chosen is nil if the settings cannot be read.
	chosen *node.Settings
}

// Doctor checks what could keep a box from running well with the options, and tells whether nothing does.
// It writes nothing and sends nothing, and what it prints is safe to share.
func (b *Box) Doctor(ctx context.Context, o RunOptions) (well bool, err error) {
	listen, http, err := o.endpoints()
	if err != nil {
		return false, err
	}
	d := &doctor{Box: *b, options: o}
	d.Log, well = slog.New(slog.DiscardHandler), true
	report := func(name string, found diagnosis) {
		b.say(fmt.Sprintf("%-8s %-9s %s", found.mark, name, found.text))
		if found.remedy != "" {
			b.say(fmt.Sprintf("%18s %s", "", web.Sentence(found.remedy)))
		}
		well = well && found.mark != failedMark
	}
	b.say(fmt.Sprintf("unseenet-box %s on %s/%s", Version, runtime.GOOS, runtime.GOARCH))
	report("Folder", d.checkFolder())
	report("Keys", d.checkKeys())
	report("Settings", d.checkSettings())
	report("Disk", d.checkDisk())
	report("Memory", checkMemory(machine.SpareKiB(), uint64(d.Cost.KiB), d.running, d.keyFiles.File.Locked))
	report("Clock", d.checkClock())
	verdict := d.checkBox(ctx)
	report("Tor", d.checkTor())
	report("Node port", d.checkPort(listen))
	if o.HTTP != Off {
		report("Page port", d.checkPort(http))
	}
	report("Network", d.checkLink())
	report("Box", verdict)
	return well, nil
}

func (d *doctor) checkFolder() diagnosis {
	content, err := d.folder().Content()
	if err == nil {
		d.running, err = d.folder().InUse()
	}
	if err == nil {
		err = unix.Access(d.nearestFolder(), unix.R_OK|unix.W_OK|unix.X_OK)
	}
	d.holds = content == folder.Box && !errors.Is(err, fs.ErrPermission)
	switch errno, _ := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, fs.ErrPermission):
		return failed("This user may not use it.", "run the box, and this check, as the folder's owner")
	case errno == syscall.EROFS:
		return failed("Its disk is read-only.", "mount the disk for writing; if it turned read-only by itself, it is failing, so make a backup")
	case err != nil:
		return failed("It cannot be used: "+errno.Error()+".", "give --data a folder on a working disk")
	case content == folder.Nothing:
		return noted("It holds no box; run would make a new one.", "if you have a box, give --data its folder")
	case content == folder.ReferenceNode:
		return failed("It is a folder of unseenet-node.", "take it over with unseenet-box import")
	case content == folder.UnfinishedImport:
		return failed("An import into it has not finished.", "wait for it, or run unseenet-box import again")
	case content == folder.Unsettled:
		return noted("A reset or a restore has not finished.", "start the box, which finishes it")
	}
	return passed("It holds a box, and can be written to.")
}

func (d *doctor) checkKeys() diagnosis {
	if !d.holds {
		return skipped("There are none to check.")
	}
	d.keyFiles = keyring.Inspect(d.folder())
	info, err := os.Stat(d.folder().Keys()[0])
	switch k := d.keyFiles; {
	case k.Newer:
		return failed("They were written by a newer unseenet-box.", "run that version")
	case k.Intact == 0:
		return failed("Neither copy can be read.", "if this user owns them they are lost: restore a backup into an empty folder, with unseenet-box restore")
	case k.Intact == 1:
		return noted("One of the two copies is missing or damaged.", "the next start mends it; if it happens again, the disk is failing")
	case err == nil && info.Mode().Perm()&0o044 != 0:
		return noted("Other users may be able to read them.", "run chmod 600 on the files keys and keys.copy in the folder")
	case k.File.Locked:
		return passed("Both copies are intact, and locked by a passphrase.")
	}
	return passed("Both copies are intact. The box is unattended: they need no passphrase.")
}

func (d *doctor) checkSettings() diagnosis {
	var file []byte
	var err error
	switch {
	case d.Config != "":
		if file, err = readSettings(d.Config); err != nil {
			return failed("The file of --config cannot be read.", "check its path, and that this user may read it")
		}
	case d.keyFiles.File.Locked, d.holds && d.keyFiles.Intact == 0:
		return skipped("They are sealed under the box's keys.")
	case d.holds:
		k, err := d.keyFiles.File.Open("", 0)
		if err == nil {
			_, file, err = d.ownSettings(k)
		}
		if err != nil && file == nil {
			return failed("Those that the box keeps cannot be read.", "save them again on the box's page, or restore a backup")
		}
	}
	const where = "the box says more when it starts, and on its page; those words may not be safe to share"
	s, warnings, err := node.ParseSettings(file)
	if err != nil {
		return failed("They have a mistake"+linesIn(err.Error())+".", where)
	}
	d.chosen = &s
	if err := unreachable(file, d.options.NoTor); err != nil {
		return failed("They name an onion address, which only Tor can reach"+linesIn(err.Error())+".", "leave --no-tor out, or remove that peer or source")
	}
	if len(warnings) > 0 {
		return noted("They can be used, with "+web.Count(int64(len(warnings)), "warning")+linesIn(strings.Join(warnings, "\n"))+".", where)
	}
	return passed(fmt.Sprintf("They can be used: %s, %s.", web.Count(int64(len(s.Peers())), "peer"), web.Count(int64(len(s.Tor().Bridges)), "bridge")))
}

// linesIn takes from findings only the number with which the first begins.
func linesIn(findings string) string {
	var line int
	if _, err := fmt.Sscanf(findings, "line %d", &line); err != nil {
		return ""
	}
	return fmt.Sprintf(", first in line %d", line)
}

func (d *doctor) checkClock() diagnosis {
	status := d.openClock().Status()
	if status.Doubt == "" {
		return passed(status.String())
	}
	if status.Doubt == clock.BeforeBuild {
		return failed("It shows a time before this program was built.", "set it, or let the machine reach a time server")
	}
	return failed("It is in doubt, so new posts are put off.", status.String())
}

// checkBox also learns whether a box that runs does so without Tor.
func (d *doctor) checkBox(ctx context.Context) diagnosis {
	if !d.running {
		return skipped("It is not running.")
	}
	status, err := d.status(ctx)
	if err != nil {
		return failed("It runs, and gives no answer that can be read.", "restart it")
	}
	h := status.Health
	if status.Node != nil && status.Tor == nil && h.Code != health.NotJoined {
		d.options.NoTor = true
	}
	switch h.Level {
	case health.Well:
		return passed(h.Summary)
	case health.Busy:
		return noted(h.Summary, h.Advice)
	default:
		return failed(h.Summary, h.Advice)
	}
}

func (d *doctor) checkTor() diagnosis {
	if d.options.NoTor {
		return skipped("The box runs without.")
	}
	o := d.torOptions(*cmp.Or(d.chosen, new(node.DefaultSettings())), d.options.Tor)
	if o.Control.IsSet() || o.Socks.IsSet() {
		return skipped("The settings name one that runs apart from the box.")
	}
	cause := tor.Lacks(o)
	switch what, remedy := cause.Explain(); {
	case cause == tor.None:
		return passed("Its program is installed.")
	case d.chosen == nil || d.running: // the settings, or the flags of run, may name another
		return noted(web.Sentence(what+", unless the box was told of another"), remedy)
	default:
		return failed(web.Sentence(what), remedy)
	}
}
