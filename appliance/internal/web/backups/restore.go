package backups

import (
	"errors"
	"io"
	"net/http"
	"time"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/web"
)

// maxUpload is for an archive, whose backup holds its whole store. A household's has a few megabytes.
const maxUpload = 256 << 30

// Restored says what has come back.
type Restored struct {
	Made  time.Time
	Onion string
	// Locked is set if the box now needs a passphrase to start, and AsBackup if that is the backup's.
	Locked, AsBackup bool
	// Config is set if the box runs with --config, which goes before the backup's settings.
	Config bool
	// NoPassword is set if the old box never had a page.
	NoPassword bool
	// Programs are the settings that were left out because they name one.
	Programs []string
}

type restoreView struct{ Passphrase web.Field }

var errNoFile = errors.New("no file was sent; choose the backup, and give its passphrase")

func (s *screens) showRestore(w http.ResponseWriter, r *http.Request, failure error) {
	frame := web.Frame{Title: "Restore a backup", Back: web.Link{To: "/setup/password", Text: "Set up a new box instead"}}
	view := restoreView{web.Field{
		Name: "passphrase", Label: "The backup's passphrase", Type: "password", Required: true,
		Help: "The one that you chose when you made it, not the box's password.",
	}}
	if errors.Is(failure, backup.ErrPassphrase) {
		frame.Problem = "nothing was changed; type the passphrase again, and choose the file again"
		view.Passphrase.Problem = "that passphrase does not open this backup"
	} else if failure != nil {
		frame.Problem = "nothing was changed: " + failure.Error()
	}
	s.restore.Show(w, r, frame, view)
}

func (s *screens) upload(w http.ResponseWriter, r *http.Request) {
	restored, err := s.restoreFrom(r)
	// A browser that is still sending shows a broken connection in place of the answer.
	_, _ = io.Copy(io.Discard, r.Body)
	if err != nil {
		s.showRestore(w, r, err)
		return
	}
	// Whoever was let in by the blank box is a stranger to the restored one.
	s.restored.Show(w, web.WithViewer(r, web.Viewer{}), web.Frame{Title: "Your box is back"}, restored)
}

// restoreFrom relies on the order of the form's fields, so that the file need not be kept anywhere.
func (s *screens) restoreFrom(r *http.Request) (Restored, error) {
	const longestPassphrase = 4096
	form, err := r.MultipartReader()
	if err != nil {
		return Restored{}, errNoFile
	}
	field, err := form.NextPart()
	if err != nil || field.FormName() != "passphrase" {
		return Restored{}, errNoFile
	}
	passphrase, _ := io.ReadAll(io.LimitReader(field, longestPassphrase)) // the next part fails too
	file, err := form.NextPart()
	if err != nil || file.FileName() == "" {
		return Restored{}, errNoFile
	}
	if !s.busy.TryLock() {
		return Restored{}, errors.New("another backup is being restored; wait until that has finished")
	}
	defer s.busy.Unlock()
	return s.Restore(r.Context(), file, string(passphrase))
}
