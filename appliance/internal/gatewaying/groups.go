package gatewaying

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/gateway"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
)

const maxAdmins = 20

// Group is a source that is carried, or a portal.
type Group struct {
	Network string `json:"network"`
	// Relay is Nostr's. ID is the group, room or newsgroup.
	Relay string `json:"relay,omitempty"`
	ID    string `json:"id"`
	// Name follows the network's, and Join is the Group ID of another owner's group. Both may be empty.
	Name string `json:"name,omitempty"`
	Join string `json:"join,omitempty"`
	// Portal is the Group ID of the Unseenet group for which ID is made. Admins are its room's, with spaces between.
	Portal string `json:"portal,omitempty"`
	Admins string `json:"admins,omitempty"`
	// Both exports too, and All imports what the source held before.
	Both bool `json:"both"`
	All  bool `json:"all"`
}

// Source is the group's address on its network.
func (g Group) Source() string {
	if g.Relay == "" {
		return g.ID
	}
	return strings.TrimRight(g.Relay, "/") + "'" + g.ID
}

// IsOwn is true of a group that the group key makes.
func (g Group) IsOwn() bool { return g.Join == "" && g.Portal == "" }

// IsGuest is true where the account is in a room by invitation, and is not to stay there unless it carries it.
func (g Group) IsGuest() bool { return g.Network == "matrix" && g.Portal == "" }

// On has the words for its network.
func (g Group) On() gateway.Network { return gateway.NetworkNamed(g.Network) }

func (g Group) entry() gateway.Group {
	way := gateway.Way{Direction: gatewayed.Import, Start: "new"}
	if g.Both {
		way.Direction = gatewayed.Both
	}
	if g.All {
		way.Start = "all"
	}
	return gateway.Group{Network: g.Network, Relay: g.Relay, ID: g.ID, Name: g.Name, Join: g.Join, Way: way}
}

// GroupID is "" for a group of the gateway's own while there is no group key.
func (s Settings) GroupID(g Group) string {
	c := gateway.DefaultConfig("")
	c.GroupOwner = s.Owner
	return cmp.Or(g.Portal, c.GroupID(g.entry()))
}

// tidyRelay also takes a group's whole address, in either field.
func (g *Group) tidyRelay(f Faults) {
	if relay, id, whole := strings.Cut(g.ID, "'"); whole && g.Relay == "" {
		g.Relay, g.ID = relay, id
	} else if relay, id, whole := strings.Cut(g.Relay, "'"); whole && (g.ID == "" || g.ID == id) {
		g.Relay, g.ID = relay, id
	}
	if g.Relay != "" && !strings.Contains(g.Relay, "://") {
		g.Relay = "wss://" + g.Relay
	}
	f.check("relay", gateway.CheckRelay(g.Relay))
	f.line("relay", g.Relay, maxLine)
}

// tidy takes a group as it was typed or pasted.
func (g *Group) tidy(f Faults) {
	for _, text := range []*string{&g.Relay, &g.ID, &g.Name, &g.Join, &g.Portal} {
		*text = keys.TrimSpace(*text)
	}
	g.Join, g.Portal = strings.TrimPrefix(g.Join, "unseenet:"), strings.TrimPrefix(g.Portal, "unseenet:")
	switch g.Network {
	case "nostr":
		g.tidyRelay(f)
	case "matrix":
		g.Relay, g.ID = "", matrixName(g.ID, "#")
	default:
		g.Relay, g.Name, g.ID = "", "", strings.TrimPrefix(g.ID, "news:")
	}
	if g.Name = strings.TrimPrefix(g.Name, g.Network+"."); g.Join != "" {
		g.Name = ""
	}
	f.line("id", g.ID, maxLine)
	for field, id := range map[string]string{"join": g.Join, "portal": g.Portal} {
		if id != "" && !gatewayed.IsGroup(id) {
			f[field] = "this is not a Group ID; copy the whole of it, with the @ and what follows"
		}
	}
}

func (s Settings) tidyPortal(g *Group, f Faults) {
	admins := keys.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(g.Admins))
	*g = Group{Network: g.Network, Relay: g.Relay, ID: g.ID, Portal: g.Portal, Both: true}
	if g.Network != "matrix" {
		return
	}
	f.check("id", s.config("", "").Matrix.CheckPortalRoom(g.ID))
	for i := range admins {
		admins[i] = matrixName(admins[i], "@")
		f.check("admins", gateway.CheckMatrixUser(admins[i]))
	}
	if g.Admins = strings.Join(admins, " "); len(admins) > maxAdmins {
		f["admins"] = fmt.Sprintf("name %d at most; they can make others admins in the room", maxAdmins)
	}
}

func (s *Settings) add(g Group) error {
	if n := g.On(); n.Name == "" || g.Portal != "" && !n.Portals {
		return errors.New("the gateway cannot carry that; open the gateway's page again")
	} else if !s.Reaches(g.Network) {
		return fmt.Errorf("the gateway has no account on %s; set that up first", n.Title)
	}
	f := Faults{}
	if g.tidy(f); g.Portal != "" {
		s.tidyPortal(&g, f)
	}
	// The group key may not be made yet, and any key shows whether a name is fit.
	trial := Settings{Owner: cmp.Or(s.Owner, string(gateway.Key{}.Public()))}
	if _, err := gateway.DefaultConfig("").GroupName(gateway.Group{Network: g.Network, ID: g.ID, Name: "any"}); err != nil {
		f.check("id", err)
	} else if trial.GroupID(g) == "" {
		f["name"] = "give the group a name of small letters, digits and hyphens that begins with a letter or digit"
	}
	for _, other := range s.Groups {
		switch same := trial.GroupID(other) == trial.GroupID(g) && g.Portal == "" && other.Portal == ""; {
		case other.Source() == g.Source(), same && g.Network == "usenet" && g.Join == "":
			f["id"] = "the gateway carries that already"
		case same && g.Join != "":
			f["join"] = "the gateway serves that Group ID already"
		case same:
			f["name"] = "another of the gateway's groups has that name; give this one a name of its own"
		}
	}
	switch {
	case len(f) > 0:
		return f
	case len(s.Groups) >= maxGroups:
		return fmt.Errorf("a gateway on a box carries %d groups at most; take one out first", maxGroups)
	}
	if s.Groups = append(s.Groups, g); g.IsOwn() {
		s.Serial++
	}
	return nil
}

// checkExport says what must be set before a group's posts can leave Unseenet.
func (s Settings) checkExport(g Group) error {
	switch {
	case !g.Both:
	case s.Abuse == "":
		return errors.New(noAbuse + "; add one under “Name and policy”")
	case g.Network != "usenet":
	case s.Usenet.Host == "":
		return errors.New("to post on Usenet, the gateway needs a domain name there; add one under “Usenet”")
	case s.config("", "").CheckUsenetExport() != nil:
		return errors.New("to post on Usenet, the address for complaints must be an e-mail address; see “Name and policy”")
	}
	return nil
}

// Unpublished is true while a group of the gateway's own lacks its manifest, or has an older one.
func (s Settings) Unpublished() bool {
	return s.Published != s.Serial && slices.ContainsFunc(s.Groups, Group.IsOwn)
}

// adopt moves a room that the operator has approved by private post into the settings, where the page can change it.
func (m *Manager) adopt(v View) {
	for _, g := range v.Status.Groups {
		if i := g.Invited; i != nil && !v.Job.Working {
			_ = m.Add(Group{Network: i.Network, ID: i.ID, Name: i.Name, Join: i.Join}) // or else it stays on the desk, and is carried from there
		}
	}
}
