package keyring

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/internal/machine"
)

// ErrNone is a folder that has neither keys nor a store, and so may be given new keys.
var ErrNone = errors.New("there are no keys yet")

// Save replaces one key file after the other, so that one is whole at every
// moment. The caller holds the folder's lock on the keys, as for Load.
func Save(dir folder.Folder, file File) error {
	for _, path := range dir.Keys() {
		if err := replace(path, file); err != nil {
			return dir.Unusable(err)
		}
	}
	return nil
}

func replace(path string, file File) error {
	// A draft that a power cut left may hold other keys, or these unlocked.
	if err := machine.RemoveDrafts(path); err != nil {
		return err
	}
	defer machine.BlankLater(path)()
	return machine.ReplaceFile(path, file.bytes(), 0o600)
}

// Load gives the first intact key file, and mends the other from it.
func Load(dir folder.Folder, log *slog.Logger) (File, error) {
	var problems []error
	absent := 0
	for _, path := range dir.Keys() {
		file, err := read(path)
		switch {
		case err == nil:
			mend(dir, file, log)
			return file, nil
		case errors.Is(err, errNewer):
			return File{}, fmt.Errorf("%s: %w", path, err)
		case errors.Is(err, fs.ErrPermission):
			return File{}, dir.Unusable(err)
		case errors.Is(err, fs.ErrNotExist):
			absent++
		}
		problems = append(problems, err)
	}
	if _, err := os.Lstat(dir.Store()); errors.Is(err, fs.ErrNotExist) && absent == len(problems) {
		return File{}, ErrNone
	}
	return File{}, fmt.Errorf("the box's keys are lost, and its store cannot be read without them:\n%w\n"+
		"Put %s back from a backup, or move the folder away to start a new box with a new node key",
		errors.Join(problems...), dir.Keys()[0])
}

// mend only logs a failure: a box on a full disk must still start.
func mend(dir folder.Folder, good File, log *slog.Logger) {
	for _, path := range dir.Keys() {
		if data, err := readSmall(path); err == nil && bytes.Equal(data, good.bytes()) {
			continue
		}
		if err := replace(path, good); err != nil {
			log.Warn("a key file is missing or damaged, and cannot be written again", "file", path, "error", err)
		} else {
			log.Warn("a key file was missing or damaged, and was written again from its twin", "file", path)
		}
	}
}

func read(path string) (File, error) {
	data, err := readSmall(path)
	if err != nil {
		return File{}, err
	}
	file, err := parse(data)
	if errors.Is(err, errDamaged) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return file, err
}

// readSmall cuts off what is too long to be a key file, which then reads as damaged.
func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFile))
}
