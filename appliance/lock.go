package appliance

import (
	"context"
	"errors"
	"os"

	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/internal/machine"
)

// setLock locks the keys under a passphrase, or with none makes the box unattended. ctx is a request's.
func (s *station) setLock(ctx context.Context, passphrase string) error {
	return s.change(ctx, func(c *choices) error {
		// Flash keeps remnants of keys that lay open. On the image nobody has seen those of a blank box.
		// One that is in its setup is not always blank: it may be imported, or have lost its records.
		if passphrase != "" && !c.Locked && s.box.Board.Boot != "" && s.checkBlank(ctx) == nil {
			err := s.lockNewKeys(ctx, passphrase)
			c.Locked = err == nil
			return err
		}
		lock, err := s.box.folder().LockKeys()
		if err != nil {
			return err
		}
		defer lock.Close()
		file, err := s.box.saveKeys(s.keys, passphrase)
		if err == nil {
			s.file, c.Locked = file, file.Locked
		} else {
			_ = keyring.Save(s.box.folder(), s.file) // the first twin, which counts, may have been written
		}
		return err
	})
}

// lockNewKeys replaces the box by one whose keys never lay open, with the same records and certificate.
// That is decided when it returns, and done once the request has ended.
func (s *station) lockNewKeys(request context.Context, passphrase string) error {
	k, err := keyring.Generate(s.box.Random)
	if err != nil {
		return err
	}
	file, err := s.box.sealKeys(k, passphrase)
	if err != nil {
		return err
	}
	dir := s.box.folder()
	if err := s.stageWith(k, file); err != nil {
		return errors.Join(err, dir.Unstage())
	}
	if err := dir.Decide(); err != nil {
		return err
	}
	between := func() (err error) {
		s.file, s.opened = file, k
		s.box.sayNodeKey(k)
		s.carried.records, err = s.allRecords() // the request may have written one since
		return errors.Join(err, dir.Settle())
	}
	s.between.Store(&between)
	context.AfterFunc(request, s.end)
	return nil
}

func (s *station) stageWith(k keyring.Keys, file keyring.File) error {
	staged, err := s.box.folder().Stage()
	if err != nil {
		return err
	}
	kept, err := records.Open(records.Options{Dir: staged.Records(), Key: k.Box, Random: s.box.Random, Log: s.box.Log})
	if err != nil {
		return err
	}
	contents, err := s.allRecords()
	for name, content := range contents {
		err = errors.Join(err, kept.Write(name, content))
	}
	if certificate, unsaved := os.ReadFile(s.box.folder().Certificate()); unsaved == nil {
		err = errors.Join(err, machine.ReplaceFile(staged.Certificate(), certificate, 0o600))
	}
	return errors.Join(err, keyring.Save(staged, file))
}

func (s *station) allRecords() (map[string][]byte, error) {
	names, err := s.records.Names()
	if err != nil {
		return nil, err
	}
	return s.readRecords(names)
}
