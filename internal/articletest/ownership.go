package articletest

import (
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Council is one manifest of a council's group (UN-RFC 0054). Its methods give
// others, and leave it as it is. Members go by their names for Key.
type Council struct {
	Group string
	Body  canon.Value
	t     testing.TB
}

// NewCouncil drafts the genesis of a channel. The members of fields are laid over
// its body, and those of an object "council" among them over that object.
func NewCouncil(t testing.TB, name string, date time.Time, fields string, members ...string) Council {
	t.Helper()
	var list []canon.Value
	for _, who := range members {
		list = append(list, newMember(who, date).With("full", canon.Bool(true)))
	}
	body := canon.Object().With("v", canon.Int(1)).With("name", canon.String(name)).With("type", canon.String(string(manifest.Channel)))
	c := Council{Body: body, t: t}.numbered(1, date).withCouncil("members", canon.Array(list...)).With(fields)
	c.Group = manifest.CouncilGroupID(name, manifest.CouncilHash(c.Body))
	return c
}

func newMember(who string, joined time.Time) canon.Value {
	return canon.Object().With("key", keyText(who)).With("joined", dateText(joined)).With("full", canon.Bool(false))
}

func keyText(who string) canon.Value    { return canon.String(Key(who).Public().String()) }
func dateText(at time.Time) canon.Value { return canon.String(manifest.FormatExpires(at)) }

func (c Council) withCouncil(field string, value canon.Value) Council {
	c.Body = c.Body.With("council", c.Body.Get("council").With(field, value))
	return c
}

func (c Council) numbered(seq int64, date time.Time) Council {
	c.Body = c.Body.With("serial", canon.Int(seq))
	return c.withCouncil("seq", canon.Int(seq)).withCouncil("date", dateText(date))
}

// Next drafts the manifest after c, with nothing changed yet.
func (c Council) Next(date time.Time) Council {
	seq, _ := c.Body.Get("serial").Int64()
	prev := manifest.CouncilHash(c.Body)
	return c.numbered(seq+1, date).withCouncil("prev", canon.String(keys.B64(prev[:])))
}

// With lays fields over the body, as NewCouncil does.
func (c Council) With(fields string) Council {
	c.t.Helper()
	over := laidOver(c.t, canon.Object(), fields)
	council := c.Body.Get("council")
	for field, value := range over.Get("council").Members() {
		council = council.With(field, value)
	}
	c.Body = laidOver(c.t, c.Body, fields).With("council", council)
	return c
}

func laidOver(t testing.TB, object canon.Value, fields string) canon.Value {
	t.Helper()
	over, err := canon.Parse([]byte("{" + fields + "}"))
	if err != nil {
		t.Fatal(err)
	}
	for field, value := range over.Members() {
		object = object.With(field, value)
	}
	return object
}

func (c Council) members() []canon.Value {
	return slices.Clone(c.Body.Get("council").Get("members").Items())
}

// Admit adds a member on probation, as of the manifest's date.
func (c Council) Admit(who string) Council {
	member := newMember(who, time.Time{}).With("joined", c.Body.Get("council").Get("date"))
	return c.withCouncil("members", canon.Array(append(c.members(), member)...))
}

// Promote makes a member full.
func (c Council) Promote(who string) Council { return c.WithMember(who, "full", canon.Bool(true)) }

// WithMember sets one field of a member.
func (c Council) WithMember(who, field string, value canon.Value) Council {
	members := c.members()
	for i, member := range members {
		if member.Get("key").Equal(keyText(who)) {
			members[i] = member.With(field, value)
		}
	}
	return c.withCouncil("members", canon.Array(members...))
}

// Remove leaves a member out.
func (c Council) Remove(who string) Council {
	left := slices.DeleteFunc(c.members(), func(member canon.Value) bool { return member.Get("key").Equal(keyText(who)) })
	return c.withCouncil("members", canon.Array(left...))
}

// Copies signs the manifest once for each signer.
func (c Council) Copies(now time.Time, signers ...string) (copies []*article.Article) {
	c.t.Helper()
	for _, who := range signers {
		copies = append(copies, Sign(c.t, Key(who), manifest.Draft(c.Group, c.Body, now)))
	}
	return copies
}

// Link signs the offer of a group and its acceptance (UN-RFC 0015 section 4). The members
// of fields are laid over the offer before it is signed.
func Link(t testing.TB, group string, from, to keys.Private, accepted time.Time, fields string) canon.Value {
	t.Helper()
	offer := laidOver(t, canon.Object().With("group", canon.String(group)).With("serial", canon.Int(1)).
		With("from", canon.String(from.Public().String())).With("to", canon.String(to.Public().String())).
		With("expires", dateText(accepted.Add(manifest.Day))), fields)
	link := offer.With("sig", canon.String(from.Sign(manifest.ForOffer, offer.Canonical()).String())).With("accepted", dateText(accepted))
	return link.With("accept_sig", canon.String(to.Sign(manifest.ForAcceptance, link.Canonical()).String()))
}

// Transferred signs the last owner's manifest of an open group that the first founded,
// and that went through the hands of all. The members of fields are laid over its body.
func Transferred(t testing.TB, name string, now time.Time, fields string, owners ...keys.Private) *article.Article {
	t.Helper()
	group, last := manifest.GroupID(name, owners[0].Public()), owners[len(owners)-1]
	var chain []canon.Value
	for i, to := range owners[1:] {
		chain = append(chain, Link(t, group, owners[i], to, now, ""))
	}
	body := canon.Object().With("v", canon.Int(1)).With("name", canon.String(name)).With("serial", canon.Int(int64(len(owners)))).
		With("type", canon.String(string(manifest.Open))).With("owner", canon.String(last.Public().String())).With("chain", canon.Array(chain...))
	return Sign(t, last, manifest.Draft(group, laidOver(t, body, fields), now))
}
