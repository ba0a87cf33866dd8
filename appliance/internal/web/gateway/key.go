package gatewayscreens

import (
	"errors"
	"io"
	"net/http"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/gateway"
)

type keyForm struct {
	gatewaying.View
	Place                       gatewaying.Place
	Passphrase, Again, Password web.Field
	// Unfold shows a form that was refused.
	Unfold bool
}

func (s screens) showKey(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	showKey(w, r, v, gatewaying.OnStick, nil)
}

func showKey(w http.ResponseWriter, r *http.Request, v gatewaying.View, place gatewaying.Place, err error) {
	f := keyForm{
		View: v, Place: place, Password: web.PasswordField(), Unfold: err != nil,
		Passphrase: web.Field{
			Name: "passphrase", Label: "A passphrase for the key", Type: "password",
			Help: "For a stick or a file. At least 12 characters. Write it down: without it nobody can open the key.",
		},
		Again: web.Field{Name: "again", Label: "The passphrase again", Type: "password"},
	}
	mark(err, &f.Passphrase, &f.Again, &f.Password)
	show(w, r, "key.html", frame("The group key", err), f)
}

func (s screens) saveKey(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	place := gatewaying.Place(r.PostFormValue("place"))
	switch err := s.placeKey(r, v, place); {
	case err != nil:
		showKey(w, r, v, place, err)
	case place == gatewaying.OnStick:
		web.Done(w, r, address+"/key", "The key is on the stick, and was read back. You can take the stick out.")
	case place == gatewaying.InFile:
		web.Done(w, r, address+"/key", "")
	default:
		web.Done(w, r, address, "The group key is made, and kept on the box.")
	}
}

func (s screens) placeKey(r *http.Request, v gatewaying.View, place gatewaying.Place) error {
	passphrase := r.PostFormValue("passphrase")
	switch place {
	case gatewaying.OnBox:
	case gatewaying.OnStick, gatewaying.InFile:
		if err := backup.CheckPassphrase(passphrase); err != nil {
			return gatewaying.Faults{"passphrase": err.Error()}
		} else if r.PostFormValue("again") != passphrase {
			return gatewaying.Faults{"again": "the two passphrases differ; type both again"}
		}
	default:
		return errors.New("choose where to keep the key")
	}
	// A form that is sent twice must not replace the key that it made.
	if r.PostFormValue("was") != v.Owner {
		return errors.New("a key has been made since that page was shown, so nothing was changed")
	} else if !v.KeyOnBox {
		return s.Manager.MakeKey(place, passphrase)
	} else if err := s.checkPassword(r); err != nil {
		return err
	}
	return s.Manager.CopyKey(place, passphrase)
}

func (s screens) download(w http.ResponseWriter, r *http.Request, _ gatewaying.View) {
	name, file := s.Manager.Download()
	if file == nil {
		web.Fail(w, r, http.StatusGone, "The box no longer has that file", "Use the copy that you saved. If you have none, see “The group key” on the gateway's page.")
		return
	}
	web.Download(w, name)
	_, _ = w.Write(file) // the visitor may have left
}

// openKey reads the form's file, which lies in memory alone, or else a stick.
func (s screens) openKey(r *http.Request) (gateway.Key, error) {
	var content []byte
	if file, _, err := r.FormFile("file"); err == nil {
		defer file.Close()
		if content, err = io.ReadAll(file); err != nil || len(content) == 0 {
			return gateway.Key{}, errors.New("that file is empty; choose another copy")
		}
	}
	return s.Manager.OpenKey(content, r.PostFormValue("passphrase"))
}
