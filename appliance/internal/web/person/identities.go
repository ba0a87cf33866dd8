package person

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

type expiry struct {
	What string
	At   time.Time
}

type identityView struct {
	vault.Identity
	From, PublicKey, Fingerprint, LocalPath, Link string
	Expiries                                      []expiry
	// Published is set if the network has a state of its, and Removed if it can never have one again.
	Published, Removed bool
	Now                time.Time
}

// describe goes by the vault's manifests, which each sync brings up to date.
func (p *part) describe(id vault.Identity) identityView {
	v, key := p.Vault(), id.Key.Public()
	view := identityView{
		Identity: id, PublicKey: key.String(), Fingerprint: key.Fingerprint(), LocalPath: at(youPath+"/local", "identity", key.Fingerprint()),
		Published: v.Manifest(state.Group(key)).Exists(), Removed: v.StateRemoved(id), Now: p.Now(), Link: p.LinkWarning(id),
	}
	view.From, _ = v.Sender(id)
	var gone []string
	for _, standing := range p.Overview().Identities {
		for _, g := range standing.Report.Groups {
			if standing.Name == id.Name && g.Outcome == dock.Removed {
				gone = append(gone, g.Name)
			}
			view.Published = view.Published || standing.Name == id.Name && g.Outcome == dock.KeptLocal
		}
	}
	view.Removed = view.Removed || slices.Contains(gone, manifest.StateName)
	view.Published = view.Published && !view.Removed
	words := map[string]string{manifest.AvatarName: "picture", manifest.RipeName: "proof of ripening", "names": "list of withdrawn names"}
	for _, name := range manifest.KeyBoundNames() {
		text, _ := v.Manifest(manifest.GroupID(name, key)).Get("expires").Str()
		if expires, ok := manifest.ParseExpires(text); ok && !slices.Contains(gone, name) {
			if words[name] != "" {
				name = words[name]
			}
			view.Expiries = append(view.Expiries, expiry{name, expires})
		}
	}
	return view
}

func (p *part) identities(w http.ResponseWriter, r *http.Request) {
	var all []identityView
	for _, id := range p.Identities() {
		all = append(all, p.describe(id))
	}
	show(w, r, "identities.html", p.frame("Identities"), all)
}

// identityOf goes by the fingerprint, which keeps the name out of the browser's history.
func (p *part) identityOf(w http.ResponseWriter, r *http.Request) (identityView, bool) {
	for _, id := range p.Identities() {
		if id.Key.Public().Fingerprint() == r.FormValue("identity") {
			return p.describe(id), true
		}
	}
	refuse(w, r, errNoIdentity)
	return identityView{}, false
}

func (p *part) askToKeepLocal(w http.ResponseWriter, r *http.Request) {
	if id, ok := p.identityOf(w, r); ok {
		p.showLocal(w, r, id, "")
	}
}

func (p *part) showLocal(w http.ResponseWriter, r *http.Request, id identityView, refusal string) {
	frame := p.frame("Where your state is kept")
	frame.Back, frame.Problem = web.Link{To: youPath + "/identities", Text: "Identities"}, refusal
	show(w, r, "local.html", frame, id)
}

// setLocal is UN-RFC 0044 section 7.4. A removal is final (UN-RFC 0013 section 2.3), so it is a choice of its own.
func (p *part) setLocal(w http.ResponseWriter, r *http.Request) {
	id, ok := p.identityOf(w, r)
	where := r.PostFormValue("where")
	set := func(local bool) error {
		return p.Change(func(v *vault.Vault) error { v.SetLocal(id.Identity, local); return nil })
	}
	switch {
	case !ok:
	case where == "network" && id.Removed:
		p.showLocal(w, r, id, "this identity's state was removed from the network for good, so it cannot go there again")
	case where == "network":
		done(w, r, set(false), youPath+"/identities", "Its state may go to the network.")
	case where == "local":
		done(w, r, set(true), youPath+"/identities", "Its state stays on this stick.")
	case where != "removed" || !id.Published:
		refuse(w, r, errors.New("the network has no state of this identity to remove"))
	case r.PostFormValue("for-good") == "":
		p.showLocal(w, r, id, "nothing was removed; tick the box if you mean it for good")
	case web.Unwarned(r, id.Link):
		p.showLocal(w, r, id, "nothing was removed; read the warning below first")
	default:
		p.Begin(w, r, desk.Work{
			Title: "Removing your state from the network", Then: youPath + "/identities", Back: id.LocalPath, Done: "Its state is removed from the network, and stays on this stick.",
			Do: func(ctx context.Context) error {
				// The stick learns first, so that it never tries to write a state that is gone.
				if err := errors.Join(set(true), p.Save()); err != nil {
					return err
				}
				draft := article.Draft(state.Group(id.Key.Public()), p.Now(), "").With("Control", "rmgroup")
				if _, err := p.Post(ctx, dock.Post{Draft: draft, Key: id.Key}); err != nil {
					return fmt.Errorf("the state now stays on the stick, but the old one is still in the network: %w", plainly(err))
				}
				return p.Note(func(v *vault.Vault) error { v.ForgetStateGroup(id.Identity); return nil })
			},
		})
	}
}
