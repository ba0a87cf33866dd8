package appliance

import (
	"errors"
	"io/fs"
)

// reset ends this life, and makes the box a new one: new keys, an empty store, new Tor state, and no settings but
// those of --config. The role is the new box's, or empty to be chosen. The records that are named go over to it,
// unless the power is cut just then. After an error nothing has changed.
func (s *station) reset(next role, keep ...string) error {
	return s.alone(func() error { return s.stageReset(next, keep) })
}

func (s *station) stageReset(next role, keep []string) error {
	kept, err := s.readRecords(keep)
	if err != nil {
		return err
	}
	dir := s.box.folder()
	if _, err := dir.Stage(); err != nil {
		s.records.GiveUpSpare()
		if _, err = dir.Stage(); err != nil {
			return err
		}
	}
	s.restart(func() error {
		if err := dir.Commit(); err != nil {
			return err
		}
		s.carried = heritage{next, kept}
		return nil
	})
	return nil
}

// readRecords leaves out those that were never written.
func (s *station) readRecords(names []string) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for _, name := range names {
		content, err := s.records.Read(name)
		if err == nil {
			contents[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return contents, nil
}

// heritage is what a box takes over from the one that was reset.
type heritage struct {
	role    role
	records map[string][]byte
}

func (s *station) takeOverRecords() {
	var err error
	for name, content := range s.carried.records {
		err = errors.Join(err, s.records.Write(name, content))
	}
	if s.carried.role != "" {
		err = errors.Join(err, profileIn(s.records).Save(profile{Role: s.carried.role}))
	}
	if s.carried = (heritage{}); err != nil {
		s.box.Log.Warn("the box was reset, and must be set up from the start", "error", err)
	}
}
