package tor

import (
	"errors"
	"os"
	"path/filepath"

	"unseenet-box/appliance/internal/confine"
)

// A Tor with a user of its own gets a folder within the scratch folder, in which Client may reach the SOCKS
// socket. The scratch folder stays the supervisor's: others may pass through it, and read the notice.

func (s *Supervisor) apart() bool { return s.User != (confine.User{}) }

// own is the path of something that Tor makes.
func (s *Supervisor) own(name string) string {
	if s.apart() {
		return filepath.Join(s.scratch.join("tor"), name)
	}
	return s.scratch.join(name)
}

// socketFlags tell Tor that the folder's mode is meant. The control socket's own mode keeps Client out.
func (s *Supervisor) socketFlags() (control, socks string) {
	if s.apart() {
		return " RelaxDirModeCheck", " WorldWritable"
	}
	return "", ""
}

// handOver gives Tor its files, while none is running.
func (s *Supervisor) handOver() error {
	if !s.apart() {
		return nil
	}
	own := s.own("")
	err := errors.Join(
		s.User.Give(s.state), s.User.Give(own), os.Lchown(own, -1, s.Client.ID()), os.Chmod(own, 0o710),
		s.User.Own(s.scratch.join("torrc")), s.User.Own(s.scratch.join("defaults")),
	)
	if s.visitors != nil {
		err = errors.Join(err, s.User.Own(s.scratch.join(visitorsSocket)))
	}
	return err
}
