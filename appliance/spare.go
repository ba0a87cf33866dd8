package appliance

import (
	"path/filepath"

	"unseenet-box/appliance/internal/spare"
	sparescreens "unseenet-box/appliance/internal/web/spare"
)

func (s *station) addSpares() error {
	b := s.box
	shelf, err := spare.Open(spare.Options{Dir: filepath.Join(b.folder().SafetyCopies(), "kept"), Records: s.records, Now: b.Now, Random: b.Random, Log: b.Log})
	if err != nil {
		return err
	}
	shelf.Answer(&s.sticks.calls)
	sparescreens.Add(s.routes, shelf)
	return nil
}
