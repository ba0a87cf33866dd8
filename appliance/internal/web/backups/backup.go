// Package backups has the screens that download a backup, and that restore one on a blank box.
package backups

import (
	"context"
	"embed"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/web"
)

//go:embed *.html
var files embed.FS

// Options are what the screens need of the box.
type Options struct {
	// CheckPassword says why not, if this is not the owner's password.
	CheckPassword func(r *http.Request, password string) error
	// Write makes a backup. It gives backup.ErrNoStore before it has written anything.
	Write func(ctx context.Context, w io.Writer, passphrase string, withoutPosts bool) error
	// Last gives the zero Note if no backup was ever made.
	Last   func() (backup.Note, error)
	Locked func() bool
	// Restore replaces the box, or changes nothing.
	Restore func(ctx context.Context, file io.Reader, passphrase string) (Restored, error)

	Now func() time.Time
	Log *slog.Logger
}

type screens struct {
	Options
	backup   web.Screen[backupView]
	restore  web.Screen[restoreView]
	restored web.Screen[Restored]
	// busy allows one at a time, since each takes much of a board's memory for a moment.
	busy sync.Mutex
}

// Add adds /settings/backup and /setup/restore. The gate keeps the latter from a box that is set up.
func Add(routes *web.Routes, o Options) {
	s := &screens{
		Options:  o,
		backup:   web.NewScreen[backupView](files, "backup.html"),
		restore:  web.NewScreen[restoreView](files, "restore.html"),
		restored: web.NewScreen[Restored](files, "restored.html"),
	}
	routes.Handle("GET /settings/backup", web.Owner, func(w http.ResponseWriter, r *http.Request) { s.showBackup(w, r, newBackupView(), "") })
	routes.Handle("POST /settings/backup", web.Owner, s.download)
	routes.Handle("GET /setup/restore", web.Owner, func(w http.ResponseWriter, r *http.Request) { s.showRestore(w, r, nil) })
	routes.HandleUpload("POST /setup/restore", web.Owner, maxUpload, s.upload)
}

type backupView struct {
	Password, Passphrase, Again web.Field
	Last                        backup.Note
	Now                         time.Time
	Locked                      bool
	// NoStore offers a backup without the posts.
	NoStore bool
}

func newBackupView() backupView {
	password := web.PasswordField()
	password.Help = "The one that you log in with."
	return backupView{
		Password: password,
		Passphrase: web.Field{
			Name: "passphrase", Label: "A passphrase for this backup", Type: "password", Required: true,
			Help: "At least 12 characters; five unrelated words are good. Write it down: without it nobody can open the backup.",
		},
		Again: web.Field{Name: "again", Label: "The passphrase again", Type: "password", Required: true},
	}
}

func (s *screens) showBackup(w http.ResponseWriter, r *http.Request, view backupView, problem string) {
	view.Last, _ = s.Last() // a note that cannot be read must not stand in the way of a new backup
	view.Now, view.Locked = s.Now(), s.Locked()
	s.backup.Show(w, r, web.Frame{
		Title: "Backup", Section: web.Settings, Back: web.Link{To: "/settings", Text: "Settings"}, Problem: problem,
		Live: 5, // a download does not leave the screen
	}, view)
}

func (s *screens) download(w http.ResponseWriter, r *http.Request) {
	view, passphrase := newBackupView(), r.PostFormValue("passphrase")
	view.NoStore = r.PostFormValue("without-posts") != ""
	if err := s.CheckPassword(r, r.PostFormValue("password")); err != nil {
		view.Password.Problem = err.Error()
	} else if err := backup.CheckPassphrase(passphrase); err != nil {
		view.Passphrase.Problem = err.Error()
	} else if r.PostFormValue("again") != passphrase {
		view.Again.Problem = "the two passphrases differ; type both again"
	}
	if view.Password.Problem+view.Passphrase.Problem+view.Again.Problem != "" {
		s.showBackup(w, r, view, "check the field that is marked below")
		return
	}
	if !s.busy.TryLock() {
		s.showBackup(w, r, view, "another backup is being made; wait until its download has finished")
		return
	}
	defer s.busy.Unlock()
	file := &attachment{w: w, name: backup.Name(s.Now())}
	switch err := s.Write(r.Context(), file, passphrase, view.NoStore); {
	case err == nil:
	case file.begun:
		s.Log.Warn("a backup broke off, and its download is of no use; make it again", "error", err)
		panic(http.ErrAbortHandler) // without the answer's end, the browser reports a failed download
	default:
		view.NoStore = view.NoStore || errors.Is(err, backup.ErrNoStore)
		s.showBackup(w, r, view, "no backup was made: "+err.Error())
	}
}

// attachment becomes a download with its first octet. Until then the answer can still be a screen.
type attachment struct {
	w     http.ResponseWriter
	name  string
	begun bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		web.Download(a.w, a.name)
	}
	// A large store is searched for minutes before the next octet. By then the browser must have seen the download begin.
	defer func() { _ = http.NewResponseController(a.w).Flush() }()
	return a.w.Write(p)
}
