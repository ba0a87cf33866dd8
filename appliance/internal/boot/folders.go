package boot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/hw"
	"unseenet-box/internal/machine"
)

const (
	// codeDir is in memory. The page's process finds the claim code there, and leaves a new one when that is spent.
	codeDir = "/run/boot"
	// doomedDir is the box's folder from the moment of a reset.
	doomedDir = dataDir + "/reset"
)

var errReset = errors.New("the button was held, for a reset")

func (b *box) prepareRun() error {
	var code string
	b.change(func() { code = b.memory.Code })
	err := errors.Join(os.RemoveAll(doomedDir), machine.MakeFolder(boxDir), os.RemoveAll(codeDir), os.Mkdir(codeDir, 0o700))
	if path := filepath.Join(codeDir, gate.CodeFile); code != "" {
		err = errors.Join(err, os.WriteFile(path, []byte(code), 0o600), confine.Run().Own(path))
	}
	return errors.Join(err, confine.Run().Own(boxDir), confine.Run().Own(codeDir))
}

// collectCode keeps a code that the page's process has made.
func (b *box) collectCode() {
	// The folder is another user's, who could put anything in the file's place.
	file, err := os.OpenFile(filepath.Join(codeDir, gate.CodeFile), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	_ = file.SetReadDeadline(time.Now().Add(time.Second)) // only a pipe has one
	content := make([]byte, 64)
	n, _ := file.Read(content)
	code, fresh := string(content[:n]), false
	b.change(func() { fresh = code != b.memory.Code && gate.IsDrawnCode(code) })
	if fresh {
		_ = b.remember(func(m *memory) { m.Code, m.OwnCode = code, false }) // it holds for this start
	}
}

// pressed answers a long press where the page's process cannot: when it fails, or waits for a forgotten passphrase.
func (b *box) pressed(press hw.Press) {
	b.change(func() {
		if press == hw.LongPress && b.listeners == 0 && (b.vigil.failing() || b.vigil.up() && b.vigil.report.AwaitsOwner) {
			b.endRun(errReset)
		}
	})
}

// resetAll is one rename, which a power cut cannot halve. The next prepareRun removes the files.
func (b *box) resetAll() {
	err := os.RemoveAll(doomedDir)
	if moveErr := os.Rename(boxDir, doomedDir); !errors.Is(moveErr, fs.ErrNotExist) {
		err = errors.Join(err, moveErr)
	}
	if err = errors.Join(err, machine.SyncFolder(dataDir), b.Forget(context.Background())); err != nil {
		b.note("The box could not be reset (" + err.Error() + "). Flash its card anew.")
		return
	}
	say("the box has been reset")
	b.change(func() { b.vigil = newVigil(0, time.Now()) })
}
