package gatewaying

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"unseenet-box/gateway"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// The limits, in characters where they are of texts (UN-RFC 0023 section 3.2, UN-RFC 0038 section 6.2).
const (
	maxName, maxLine, maxPolicy = 64, 256, 2048
	maxGroups, maxPerHour       = 50, 1000
)

// Details say who answers for the gateway. All but PerHour are made public.
type Details struct {
	Name     string `json:"name"`
	Operator string `json:"operator"`
	Contact  string `json:"contact"`
	Abuse    string `json:"abuse"`
	Policy   string `json:"policy"`
	// Listed has the gateway announced in the directory.
	Listed bool `json:"listed"`
	// PerHour bounds the exports of one key.
	PerHour int `json:"per_hour"`
}

// Group is a Nostr group that is carried.
type Group struct {
	Relay string `json:"relay"`
	ID    string `json:"id"`
	// Name follows "nostr.", and Join is the Group ID of another owner's group. Both may be empty.
	Name string `json:"name,omitempty"`
	Join string `json:"join,omitempty"`
	// Both exports too, and All imports what the relay held before.
	Both bool `json:"both"`
	All  bool `json:"all"`
}

// Source is the group's address on Nostr.
func (g Group) Source() string { return g.Relay + "'" + g.ID }

// Settings are all that the owner has chosen.
type Settings struct {
	Details
	Groups []Group `json:"groups"`
	Paused bool    `json:"paused"`
	// Owner is the group key's public half, once there is one.
	Owner string `json:"owner"`
	// Owns is set for good once a group was seen that the key owns, be it one that was handed over.
	Owns bool `json:"owns,omitempty"`
	// Serial rises with each change that the manifests must follow. Published is the last that they did.
	Serial    int `json:"serial"`
	Published int `json:"published"`
}

// Faults are why a form is refused, by the names of its fields.
type Faults map[string]string

func (Faults) Error() string { return "check the fields that are marked below" }

func (f Faults) orNil() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

func (f Faults) line(field, text string, most int) {
	if utf8.RuneCountInString(text) > most || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		f[field] = fmt.Sprintf("this must be plain text of at most %d characters; shorten it, or type it again", most)
	}
}

const noAbuse = "a gateway that sends posts to Nostr must give an address for complaints"

// tidied takes the details as they were typed.
func (d Details) tidied(exports bool) (Details, error) {
	d.Policy = strings.NewReplacer("\r\n", "\n", "\t", " ").Replace(d.Policy)
	for _, text := range []*string{&d.Name, &d.Operator, &d.Contact, &d.Abuse, &d.Policy} {
		*text = keys.TrimSpace(*text)
	}
	f := Faults{}
	f.line("name", d.Name, maxName)
	f.line("abuse", d.Abuse, maxLine)
	f.line("policy", strings.ReplaceAll(d.Policy, "\n", " "), maxPolicy)
	if d.Name == "" {
		f["name"] = "give the gateway a name"
	}
	if d.Policy == "" {
		f["policy"] = "say what is filtered and what is kept"
	}
	if operator, err := keys.ParsePublic(d.Operator); err != nil {
		f["operator"] = "this is not a public key; copy the whole of yours, which begins with “ed25519:”"
	} else {
		d.Contact = cmp.Or(d.Contact, manifest.GroupID(manifest.InboxName, operator))
	}
	if _, _, ok := manifest.SplitID(d.Contact); !ok && d.Contact != "" {
		f["contact"] = "this is not an inbox; write “inbox@” and a fingerprint, or leave it empty"
	}
	if d.Abuse == "" && exports {
		f["abuse"] = noAbuse
	}
	if d.PerHour < 1 || d.PerHour > maxPerHour {
		f["per-hour"] = fmt.Sprintf("give a whole number from 1 to %d", maxPerHour)
	}
	return d, f.orNil()
}

// add takes a group as it was typed, also with its whole address in either field.
func (s *Settings) add(g Group) error {
	for _, text := range []*string{&g.Relay, &g.ID, &g.Name, &g.Join} {
		*text = keys.TrimSpace(*text)
	}
	f := Faults{}
	if relay, id, whole := strings.Cut(g.ID, "'"); whole && g.Relay == "" {
		g.Relay, g.ID = relay, id
	} else if relay, id, whole := strings.Cut(g.Relay, "'"); whole && (g.ID == "" || g.ID == id) {
		g.Relay, g.ID = relay, id
	}
	if g.Relay != "" && !strings.Contains(g.Relay, "://") {
		g.Relay = "wss://" + g.Relay
	}
	if err := gateway.CheckRelay(g.Relay); err != nil {
		f["relay"] = err.Error()
	}
	f.line("relay", g.Relay, maxLine)
	if g.Name = strings.TrimPrefix(g.Name, "nostr."); g.Join != "" {
		g.Name = ""
	}
	// The group key may not be made yet, and any key shows whether a name is fit.
	trial := Settings{Owner: cmp.Or(s.Owner, gateway.Key{}.Public().String())}
	if _, _, ok := manifest.SplitID(g.Join); !ok && g.Join != "" {
		f["join"] = "this is not a Group ID; copy the whole of it, with the @ and what follows"
	}
	switch {
	case trial.GroupID(Group{ID: g.ID, Name: "any"}) == "":
		f["id"] = "give the group's id: what follows the ' in its address"
	case trial.GroupID(g) == "":
		f["name"] = "give the group a name of small letters, digits and hyphens that begins with a letter or digit"
	}
	for _, other := range s.Groups {
		if strings.TrimSuffix(other.Relay, "/") == strings.TrimSuffix(g.Relay, "/") && other.ID == g.ID {
			f["id"] = "the gateway carries that group already"
		} else if trial.GroupID(other) == trial.GroupID(g) && g.Join != "" {
			f["join"] = "the gateway serves that Group ID already"
		} else if trial.GroupID(other) == trial.GroupID(g) {
			f["name"] = "another of the gateway's groups has that name; give this one a name of its own"
		}
	}
	switch {
	case len(f) > 0:
		return f
	case g.Both && s.Abuse == "":
		return errors.New(noAbuse + "; add one under “Name and policy”, or only bring messages in")
	case len(s.Groups) >= maxGroups:
		return fmt.Errorf("a gateway on a box carries %d groups at most; take one out first", maxGroups)
	}
	if s.Groups = append(s.Groups, g); g.Join == "" {
		s.Serial++
	}
	return nil
}

// GroupID is "" for a group of the gateway's own while there is no group key.
func (s Settings) GroupID(g Group) string {
	c := gateway.DefaultConfig("")
	c.GroupOwner = s.Owner
	return c.GroupID(gateway.Group{ID: g.ID, Name: g.Name, Join: g.Join})
}

// Unpublished is true while a group of the gateway's own lacks its manifest, or has an older one.
func (s Settings) Unpublished() bool {
	return s.Published != s.Serial && slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Join == "" })
}

func (s Settings) exports() bool {
	return slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Both })
}

func (s Settings) config(folder, node string) gateway.Config {
	c := gateway.DefaultConfig(folder)
	c.Name, c.Operator, c.Contact, c.Abuse, c.Policy = s.Name, s.Operator, s.Contact, s.Abuse, s.Policy
	c.Node, c.GroupOwner, c.ExportPerHour, c.Nostr.ManifestSerial = node, s.Owner, s.PerHour, s.Serial
	c.GroupKey = filepath.Join(folder, s.KeyFile()) // never written; it names the key's ripening
	if !s.Listed {
		c.Directory = ""
	}
	for _, g := range s.Groups {
		relay := gateway.Relay{URL: g.Relay, Direction: "import", Start: "new"}
		if g.Both {
			relay.Direction = "both"
		}
		if g.All {
			relay.Start = "all"
		}
		if s.GroupID(g) == "" {
			continue
		}
		// Groups that are carried alike share a connection.
		at := slices.IndexFunc(c.Nostr.Relays, func(r gateway.Relay) bool {
			return r.URL == relay.URL && r.Direction == relay.Direction && r.Start == relay.Start
		})
		if at < 0 {
			at, c.Nostr.Relays = len(c.Nostr.Relays), append(c.Nostr.Relays, relay)
		}
		c.Nostr.Relays[at].Groups = append(c.Nostr.Relays[at].Groups, gateway.Group{ID: g.ID, Name: g.Name, Join: g.Join})
	}
	return c
}
