package reader

import (
	"net/http"

	"unseenet-box/appliance/internal/reading"
)

// PersonalGroup leads to somebody's feed or site.
type PersonalGroup struct{ Kind, Help, To string }

// PersonalGroups are for a screen that shows an identity (UN-RFC 0029 section 2.1).
func PersonalGroups(prefix string, p reading.Personal) (groups []PersonalGroup) {
	if p.Feed != "" {
		groups = append(groups, PersonalGroup{"Feed", "What they post for their followers", GroupPath(prefix, p.Feed)})
	}
	if p.Site != "" {
		groups = append(groups, PersonalGroup{"Site", "Pages that they keep", GroupPath(prefix, p.Site)})
	}
	return groups
}

type identityView struct {
	Fingerprint string
	Groups      []PersonalGroup
	Unasked     bool
}

func (s *reader) identity(w http.ResponseWriter, r *http.Request, fingerprint string) {
	p, err := s.Library.Personal(r.Context(), fingerprint)
	if err != nil {
		s.trouble(w, r, err)
		return
	}
	s.personScreen.Show(w, r, s.frame("A person", s.toGroups()), identityView{fingerprint, PersonalGroups(s.Prefix, p), p.Unasked})
}
