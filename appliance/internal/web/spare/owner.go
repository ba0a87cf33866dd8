package sparescreens

import (
	"net/http"

	"unseenet-box/appliance/internal/spare"
	"unseenet-box/appliance/internal/web"
)

const ownerAddress = "/settings/sticks/copies"

// Add adds the owner's screen, on which room is made.
func Add(routes *web.Routes, shelf *spare.Shelf) {
	show := func(w http.ResponseWriter, r *http.Request, problem string) {
		frame := web.Frame{Title: "Copies of vaults", Section: web.Settings, Back: web.Link{To: "/settings/sticks", Text: "Sticks"}, Problem: problem}
		web.NewScreen[[]spare.Listed](files, "owner.html").Show(w, r, frame, shelf.List())
	}
	routes.Handle("GET "+ownerAddress, web.Owner, func(w http.ResponseWriter, r *http.Request) { show(w, r, "") })
	routes.Handle("POST "+ownerAddress, web.Owner, func(w http.ResponseWriter, r *http.Request) {
		if err := shelf.Delete(r.PostFormValue("vault")); err != nil {
			show(w, r, err.Error())
			return
		}
		web.Done(w, r, ownerAddress, "Those copies are deleted.")
	})
}
