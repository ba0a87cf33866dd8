package gatewaying

import (
	"cmp"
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

// Settings are all that the owner has chosen.
type Settings struct {
	Details
	Matrix Matrix  `json:"matrix,omitzero"`
	Usenet Usenet  `json:"usenet,omitzero"`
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

func (f Faults) check(field string, fault error) {
	if fault != nil {
		f[field] = fault.Error()
	}
}

func (f Faults) line(field, text string, most int) {
	if utf8.RuneCountInString(text) > most || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		f[field] = fmt.Sprintf("this must be plain text of at most %d characters; shorten it, or type it again", most)
	}
}

const noAbuse = "a gateway that sends posts out of Unseenet must give an address for complaints"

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

func (s Settings) exports() bool {
	return slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Both })
}

func (s Settings) config(folder, node string) gateway.Config {
	c := gateway.DefaultConfig(folder)
	c.Name, c.Operator, c.Contact, c.Abuse, c.Policy = s.Name, s.Operator, s.Contact, s.Abuse, s.Policy
	c.Node, c.GroupOwner, c.ExportPerHour = node, s.Owner, s.PerHour
	c.GroupKey = filepath.Join(folder, s.KeyFile()) // never written; it names the key's ripening
	if !s.Listed {
		c.Directory = ""
	}
	for _, n := range gateway.Networks() {
		c.Section(n.Name).ManifestSerial = s.Serial
	}
	c.Matrix.Homeserver, c.Matrix.User = s.Matrix.Homeserver, s.Matrix.User
	u := &c.Usenet
	u.Server, u.TLS, u.Certificate, u.User, u.Host = s.Usenet.Server, s.Usenet.TLS, s.Usenet.Certificate, s.Usenet.User, s.Usenet.Host
	for _, g := range s.Groups {
		if g.Portal != "" {
			c.Portals = append(c.Portals, gateway.Portal{
				Group: g.Portal, Network: g.Network, Relay: g.Relay, ID: g.ID, Admins: strings.Fields(g.Admins), DelayMax: c.ExportDelayMax,
			})
		} else if s.GroupID(g) != "" {
			c.Groups = append(c.Groups, g.entry())
		}
	}
	return c
}
