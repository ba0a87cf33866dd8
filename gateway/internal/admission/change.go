package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

const maxBanReason = 200 // UN-RFC 0004 section 5.1

// ErrNoKey is a change to a manifest by a gateway that does not hold the group key.
var ErrNoKey = errors.New("this changes the group's manifest, and the gateway does not hold the group key; give the key for this action")

func errUnknownGroup(group string) error {
	return fmt.Errorf("the settings name no group %s; give the whole Group ID of one that they do", article.Quote(group))
}

func (d *Desk) begin(ctx context.Context) (done func(), err error) {
	if err := d.o.Clock(); err != nil {
		return nil, err
	}
	select {
	case d.publishing <- struct{}{}:
		return func() { <-d.publishing }, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("another manifest is being published; try again later: %w", ctx.Err())
	}
}

// edit gives the body that is to follow a manifest, which it signs with a key.
type edit func(m *manifest.Manifest, key keys.Private) (canon.Value, error)

// owners lets only a group's owner make an edit.
func (e edit) owners(m *manifest.Manifest, key keys.Private) (canon.Value, error) {
	if !m.OwnedBy(key.Public()) {
		return canon.Value{}, fmt.Errorf("%s is owned by %s, not by the key %s; ask its owner", m.Group, m.Owner.Fingerprint(), key.Public().Fingerprint())
	}
	return e(m, key)
}

// change edits the current manifest, and publishes nothing if that changes nothing. A nil key is the one that is held.
func (d *Desk) change(ctx context.Context, group string, key *home.Signer, e edit) error {
	if key = cmp.Or(key, d.o.GroupKey); key == nil {
		return ErrNoKey
	}
	done, err := d.begin(ctx)
	if err != nil {
		return err
	}
	defer done()
	m, err := d.look(ctx, group)
	if err != nil {
		return err
	} else if _, ok := gatewayed.Of(m); !ok {
		return fmt.Errorf("%s is not a gatewayed group; change it with an Unseenet client", group)
	}
	body, err := e(m, key.Key)
	if err != nil || body.Equal(m.Fields) {
		return err
	}
	return d.publish(ctx, group, m.Fields, body, *key)
}

func (d *Desk) publish(ctx context.Context, group string, current, body canon.Value, key home.Signer) error {
	g, _ := d.group(group)
	serial, _ := current.Get("serial").LooseInt()
	body = body.With("serial", canon.Int(max(serial+1, g.Serial)))
	direction := func(v canon.Value) canon.Value { return v.Get("gateway").Get("direction") }
	if !body.Get("moderators").Equal(current.Get("moderators")) || !direction(body).Equal(direction(current)) {
		body = withSubmissions(body)
	}
	m, err := d.o.Node.Publish(ctx, group, withOfferSigned(body, key.Key, d.o.Now()), key)
	if err != nil {
		return err
	}
	d.o.Log.Info("published a group's manifest", "group", group)
	return d.order(func() error { d.saw(group, m); return nil })
}

// withSubmissions names the inbox of an only gateway (UN-RFC 0023 section 3.2), and none of several (UN-RFC 0038 section 3.1).
func withSubmissions(body canon.Value) canon.Value {
	if gateways := body.Get("moderators").Items(); len(gateways) == 1 && body.Get("gateway").Get("direction").Is(gatewayed.Both) {
		text, _ := gateways[0].Str()
		if key, err := keys.ParsePublic(text); err == nil {
			return body.With("submissions", canon.String(inboxOf(key)))
		}
	}
	return body.Without("submissions")
}

func keyArray(list []keys.Public) canon.Value {
	var items []canon.Value
	for _, key := range list {
		items = append(items, canon.String(key.String()))
	}
	return canon.Array(items...)
}

func withGateway(body canon.Value, m *manifest.Manifest, gateway keys.Public) canon.Value {
	if slices.Contains(m.Moderators, gateway) {
		return body
	}
	return body.With("moderators", keyArray(append(slices.Clone(m.Moderators), gateway)))
}

// Admit adds a gateway to a group, whether or not it has asked.
func (d *Desk) Admit(ctx context.Context, group string, gateway keys.Public, key *home.Signer) error {
	return d.change(ctx, group, key, edit(func(m *manifest.Manifest, _ keys.Private) (canon.Value, error) {
		if slices.Contains(m.Banned, gateway) {
			return canon.Value{}, fmt.Errorf("%s is banned from %s; lift the ban first", gateway.Fingerprint(), group)
		}
		return withGateway(m.Fields, m, gateway), nil
	}).owners)
}

// Remove takes a gateway out of a group. It may be this one, or the last.
func (d *Desk) Remove(ctx context.Context, group string, gateway keys.Public, key *home.Signer) error {
	return d.change(ctx, group, key, edit(func(m *manifest.Manifest, _ keys.Private) (canon.Value, error) {
		// An approval that still stood would bring it back.
		if err := d.write(func() { d.move(requestID(group, gateway), Approved, Admitted) }); err != nil || !slices.Contains(m.Moderators, gateway) {
			return m.Fields, err
		}
		left := slices.DeleteFunc(slices.Clone(m.Moderators), func(k keys.Public) bool { return k == gateway })
		object := m.Fields.Get("gateway")
		if o, _ := gatewayed.Of(m); strings.HasSuffix(o.Requests, "@"+gateway.Fingerprint()) {
			if object = object.Without("requests"); len(left) > 0 {
				object = object.With("requests", canon.String(inboxOf(left[0])))
			}
		}
		return m.Fields.With("moderators", keyArray(left)).With("gateway", object), nil
	}).owners)
}

// Ban stops a key in a group, at all its gateways and nodes (UN-RFC 0004 section 5.1). The reason is public.
func (d *Desk) Ban(ctx context.Context, group string, who keys.Public, reason string, key *home.Signer) error {
	if utf8.RuneCountInString(reason) > maxBanReason {
		return fmt.Errorf("the reason for a ban takes %d characters at most; shorten it", maxBanReason)
	}
	return d.change(ctx, group, key, edit(func(m *manifest.Manifest, _ keys.Private) (canon.Value, error) {
		if slices.Contains(m.Banned, who) {
			return m.Fields, nil
		} else if m.Moderates(who) {
			return canon.Value{}, fmt.Errorf("%s owns %s or is one of its gateways; remove a gateway before banning it", who.Fingerprint(), group)
		}
		ban := canon.Object().With("key", canon.String(who.String()))
		if reason := line(reason, maxBanReason); reason != "" {
			ban = ban.With("reason", canon.String(reason))
		}
		return m.Fields.With("banned", canon.Array(append(slices.Clone(m.Fields.Get("banned").Items()), ban)...)), nil
	}).owners)
}

// Unban lifts a ban.
func (d *Desk) Unban(ctx context.Context, group string, who keys.Public, key *home.Signer) error {
	return d.change(ctx, group, key, edit(func(m *manifest.Manifest, _ keys.Private) (canon.Value, error) {
		if !slices.Contains(m.Banned, who) {
			return m.Fields, nil
		}
		var left []canon.Value
		for i, ban := range m.Fields.Get("banned").Items() {
			if m.Banned[i] != who {
				left = append(left, ban)
			}
		}
		return m.Fields.With("banned", canon.Array(left...)), nil
	}).owners)
}

// Refuse stops a key's exports at this gateway alone, which needs no group key (UN-RFC 0023 section 6.2).
func (d *Desk) Refuse(who keys.Public) error {
	return d.write(func() { d.refused.Put(who.String(), who) })
}

// Allow undoes Refuse.
func (d *Desk) Allow(who keys.Public) error {
	return d.write(func() { d.refused.Delete(who.String()) })
}

// Refuses tells whether the operator has stopped a key here.
func (d *Desk) Refuses(who keys.Public) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.refused.Has(who.String())
}
