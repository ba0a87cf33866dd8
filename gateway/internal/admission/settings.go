package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

const (
	defaultPostage   = 20
	defaultRetention = 90
	maxPolicy        = 2048 // UN-RFC 0023 section 3.2
)

// Outcome is what became of a group's manifest, in words for the operator.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "created"
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
	Foreign   Outcome = "owned by another key"
)

// settings are the fields of a manifest that the operator has written, as canonical JSON.
// Those of the gateway object have inObject before their names.
type settings map[string]string

const inObject = "gateway."

func (d *Desk) settingsOf(g Group) settings {
	p := g.Source.Profile()
	o := gatewayed.Object{
		Network: p.Network, Source: p.Source, Direction: gatewayed.Import, Host: p.Host,
		Operator: d.o.Operator, Contact: d.o.Contact, Abuse: d.o.Abuse, Policy: d.o.Policy,
	}
	s := settings{}
	if g.Export {
		if o.Direction = gatewayed.Both; g.MinPostage != 0 {
			s["min_pow"] = fmt.Sprint(g.MinPostage)
		}
	}
	if g.RetentionDays != 0 {
		s["retention_days"] = fmt.Sprint(g.RetentionDays)
	}
	if d.o.Requests {
		o.Requests = inboxOf(d.o.Node.Key())
	}
	for name, v := range o.Over(canon.Object()).Members() {
		s[inObject+name] = string(v.Canonical())
	}
	return s
}

// over writes to a body only what has changed since the settings before, so that edits made by other means stay.
func (s settings) over(body canon.Value, before settings) canon.Value {
	const host = inObject + "host"
	was := body.Get("gateway")
	object, described := was, string(was.Get("host").Canonical())
	if before == nil && described != s[host] {
		object = object.Without("abuse").Without("policy").Without("requests") // another gateway's
	}
	another := before != nil && described != before[host] && described != s[host]
	names := maps.Clone(s)
	maps.Copy(names, before)
	for name := range names {
		field, inside := strings.CutPrefix(name, inObject)
		switch {
		case s[name] == before[name], inside && another:
		case inside:
			object = set(object, field, s[name])
		case name == "retention_days" && s[name] == "":
			body = body.With(name, canon.Int(defaultRetention))
		default:
			body = set(body, name, s[name])
		}
	}
	turned := !was.Get("direction").Equal(object.Get("direction"))
	switch both := object.Get("direction").Is(gatewayed.Both); {
	case both && !body.Get("min_pow").Exists() && (turned || s["min_pow"] != before["min_pow"]):
		body = body.With("min_pow", canon.Int(defaultPostage))
	case !both && turned:
		body = body.Without("min_pow") // it would only make imports dearer
	}
	return body.With("gateway", object)
}

func set(object canon.Value, name, text string) canon.Value {
	v, err := canon.Parse([]byte(text))
	if err != nil {
		return object.Without(name)
	}
	return object.With(name, v)
}

// Create makes a group's manifest or brings it in line with the settings, and admits those that the operator has approved.
func (d *Desk) Create(ctx context.Context, group string, key home.Signer) (Outcome, error) {
	g, ok := d.group(group)
	if !ok {
		return "", errUnknownGroup(group)
	}
	outcome, err := d.settle(ctx, g, key, true)
	if err != nil || outcome == Foreign {
		return outcome, err
	}
	waiting, err := d.openRequests()
	for _, r := range waiting {
		if r.Group == group && r.State == Approved {
			if err = errors.Join(err, d.Approve(ctx, r.ID, &key)); outcome == Unchanged {
				outcome = Changed
			}
		}
	}
	return outcome, err
}

// settle lists the gateway in an existing group only byHand, and never if it is known to have been removed.
func (d *Desk) settle(ctx context.Context, g Group, key home.Signer, byHand bool) (Outcome, error) {
	about, undescribed := d.describe(ctx, g)
	done, err := d.begin(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	m, err := d.look(ctx, g.ID)
	if err != nil && !errors.Is(err, home.ErrNoGroup) {
		return "", err
	}
	var s standing
	if err := d.write(func() { s, _ = d.standings.Get(g.ID) }); err != nil {
		return "", err
	}
	owner := key.Key.Public()
	_, fingerprint, _ := manifest.SplitID(g.ID)
	founder := owner.Fingerprint() == fingerprint
	current, err := canon.Parse([]byte(s.Manifest))
	seen := err == nil
	if m != nil {
		current = m.Fields
	}
	switch owns := current.Get("owner").Is(owner.String()) || !seen && founder && !g.Join; {
	case !owns && (g.Join || founder || current.Get("chain").Len() > 0):
		return Foreign, nil
	case !owns:
		return "", fmt.Errorf("%s cannot be made or changed with the key %s; give the group key whose fingerprint is in its name", g.ID, owner.Fingerprint())
	case utf8.RuneCountInString(d.o.Policy) > maxPolicy:
		return "", fmt.Errorf("a group's policy takes %d characters at most; shorten it", maxPolicy)
	}
	body := current
	if !seen {
		if undescribed != nil {
			return "", fmt.Errorf("creating %s: %w", g.ID, undescribed)
		}
		body = d.firstBody(g, about, owner)
	} else if m != nil && byHand && !s.Served {
		body = withGateway(body, m, d.o.Node.Key())
	}
	if m == nil || d.serves(m) || byHand && !s.Served {
		wanted := d.settingsOf(g)
		body, s.Settings = wanted.over(body, s.Settings), wanted
	}
	outcome := Unchanged
	if m == nil || !body.Equal(current) {
		if outcome = Changed; m == nil {
			outcome = Created
		}
		if err := d.publish(ctx, g.ID, current, body, key); err != nil {
			return "", err
		}
		if g.Export && d.o.Abuse == "" {
			d.o.Log.Warn("the group names nowhere for people on the other network to complain; set abuse", "group", g.ID)
		}
	}
	return outcome, d.write(func() {
		now, _ := d.standings.Get(g.ID)
		now.Settings = s.Settings
		d.standings.Put(g.ID, now)
	})
}

// describe asks the source of a group that has yet to be made, before publishing is locked.
func (d *Desk) describe(ctx context.Context, g Group) (network.Description, error) {
	plain, seen := network.Description{Title: g.Source.Profile().Source}, false
	if err := d.write(func() { s, _ := d.standings.Get(g.ID); seen = s.Manifest != "" }); err != nil || seen || g.Join {
		return plain, err
	}
	if _, err := d.look(ctx, g.ID); !errors.Is(err, home.ErrNoGroup) {
		return plain, err
	}
	return g.Source.Describe(ctx)
}

// firstBody has what no setting changes later.
func (d *Desk) firstBody(g Group, about network.Description, owner keys.Public) canon.Value {
	p := g.Source.Profile()
	name, _, _ := manifest.SplitID(g.ID)
	networkName := strings.ToUpper(p.Network[:1]) + p.Network[1:]
	description := fmt.Sprintf("Gatewayed from %s on %s. What comes from there is signed by a gateway, not by its author. %s", p.Source, networkName, about.About)
	body := canon.Object().With("v", canon.Int(1)).With("name", canon.String(name)).With("type", canon.String(string(manifest.Moderated))).
		With("owner", canon.String(owner.String())).With("moderators", keyArray([]keys.Public{d.o.Node.Key()})).
		With("title", canon.String(line(networkName+": "+about.Title, maxName))).With("description", canon.String(line(description, maxReason))).
		With("view", canon.String(p.View)).With("retention_days", canon.Int(defaultRetention))
	var kinds []canon.Value
	for _, kind := range p.Kinds {
		kinds = append(kinds, canon.String(kind))
	}
	if len(kinds) > 0 {
		body = body.With("kinds", canon.Array(kinds...))
	}
	return body
}
