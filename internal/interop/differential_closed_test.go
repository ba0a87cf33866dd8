package interop

import (
	"fmt"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

func memberKey(epoch int) keys.Private { return articletest.Key(fmt.Sprint("epoch ", epoch)) }

// keys is a key-update or key-grant, with members laid over a right body.
func (g group) keys(by keys.Private, verb string, epoch int, members string, changes ...string) specimen {
	body, err := canon.Parse(fmt.Appendf(nil, `{"v":1,"epoch":%d,"envelopes":{},"member_key":"%s"%s}`, epoch, memberKey(epoch).Public(), members))
	if err != nil {
		g.d.t.Fatal(err)
	}
	return g.control(by, fmt.Sprint(verb, " ", epoch), append([]string{"=" + string(body.Canonical())}, changes...)...)
}

// secret is a member's post in an epoch.
func (g group) secret(by keys.Private, epoch int, changes ...string) specimen {
	return g.encrypted(by, fmt.Sprint("xchacha20poly1305; epoch=", epoch), changes...).asMember(memberKey(epoch))
}

func (a specimen) asMember(key keys.Private) specimen {
	return a.with("Member-Signature: " + key.Sign(keys.ForMember, a.Canonical()).String())
}

// UN-RFC 0004 section 6.
func closedCases(d *duel) {
	const closed, update, grant = `"type":"closed"`, "key-update", "key-grant"
	g := d.group().carried(closed, staff, ban(bob))
	d.post("a post before any key", forbidden, g.secret(alice, 1))
	d.post("keys from a moderator", forbidden, g.keys(moderator, update, 1, ""))
	d.post("keys in an open group", forbidden, d.group().carried().keys(owner, update, 1, ""))
	d.post("a grant before the update", taken, g.keys(owner, grant, 1, ""))
	d.post("a grant makes no epoch", forbidden, g.secret(alice, 1))
	first := d.post("the first keys", taken, g.keys(owner, update, 1, ""))
	post := d.post("a member's post", taken, g.secret(alice, 1))
	d.post("a banned member's post", forbidden, g.secret(bob, 1))
	d.post("no member's signature", forbidden, g.secret(owner, 1).with("-Member-Signature"))
	d.post("a malformed member's signature", forbidden, g.secret(alice, 1).with("Member-Signature: yes"))
	d.post("another epoch's signature", forbidden, g.secret(alice, 1).asMember(memberKey(2)))
	d.post("an epoch to come", forbidden, g.secret(alice, 2))
	d.ihave("an epoch to come, from a peer", "437", g.secret(alice, 2))
	d.each(func(scheme string) specimen { return g.secret(alice, 1, "Encrypted: "+scheme) }, []row{
		{"a scheme without a space", taken, "xchacha20poly1305;epoch=1"},
		{"an epoch with a leading zero", taken, "xchacha20poly1305; epoch=01"},
		{"an epoch in Arabic digits", taken, "xchacha20poly1305; epoch=١"},
		{"an epoch of 30 digits", forbidden, "xchacha20poly1305; epoch=100000000000000000000000000000"},
		{"no epoch", badSyntax, "xchacha20poly1305"},
		{"a parameter more", badSyntax, "xchacha20poly1305; epoch=1; x=1"},
		{"an inbox's scheme", badSyntax, "sealedbox"},
		{"an empty scheme", badSyntax, ""},
	})
	edit := d.post("an edit", taken, g.secret(alice, 1, replacing(post)))
	d.post("another member's edit", forbidden, g.secret(poster, 1, replacing(edit)))
	d.post("a cancel in the clear", taken, g.cancel(alice, edit))
	d.post("a cancel of keys", forbidden, g.cancel(owner, first))
	d.post("a reaction's kind outside", taken, g.secret(alice, 1, "Message-Kind: reaction"))

	second := d.post("the second keys", taken, g.keys(owner, update, 2, ""))
	d.post("the epoch before", taken, g.secret(alice, 1))
	third := d.given(g.keys(owner, update, 3, `,"closes_previous":1`))
	d.post("two epochs before", forbidden, g.secret(alice, 1))
	d.post("closes_previous that is not true", taken, g.secret(alice, 2))
	d.state("the state has the two live epochs", g, d.offered[0], second, third)
	d.given(g.keys(owner, grant, 3, `,"closes_previous":true`))
	d.post("a grant closes nothing", taken, g.secret(alice, 2))
	d.given(g.keys(owner, update, 4, `,"closes_previous":true`))
	d.post("an epoch that was closed", forbidden, g.secret(alice, 3))
	d.post("an epoch skipped", taken, g.keys(owner, update, 9, ""))
	d.post("the last epoch before the gap", forbidden, g.secret(alice, 4))
	d.post("keys that come late", taken, g.keys(owner, update, 8, ""))
	d.post("a post under the late keys", taken, g.secret(alice, 8))
	d.post("other keys for the same epoch", taken, g.keys(owner, update, 9, fmt.Sprintf(`,"member_key":"%s"`, bob.Public())))
	d.post("a post under the first of them", forbidden, g.secret(alice, 9))
	d.post("a post under the second", taken, g.secret(alice, 9).asMember(bob))

	fresh := func() group { return d.group().carried(closed) }
	d.each(func(members string) specimen { return fresh().keys(owner, update, 1, ","+members) }, []row{
		{"keys of version 2", badSyntax, `"v":2`},
		{"keys of version true", taken, `"v":true`},
		{"another epoch in the body", badSyntax, `"epoch":2`},
		{"the epoch as a fraction", taken, `"epoch":1.0`},
		{"the epoch as text", badSyntax, `"epoch":"1"`},
		{"envelopes in a list", badSyntax, `"envelopes":[]`},
		{"envelopes of junk", taken, `"envelopes":{"x":7}`},
		{"a malformed member_key", badSyntax, `"member_key":"x"`},
		{"a member_key of null", hangsUp, `"member_key":null`},
	})
	d.each(func(changes string) specimen { return fresh().keys(owner, update, 1, "", several(changes)...) }, []row{
		{"keys without an epoch", badSyntax, "Control: key-update"},
		{"keys with a sign", badSyntax, "Control: key-update +1"},
		{"keys with a word more", badSyntax, "Control: key-update 1 now"},
		{"keys that are not JSON", badSyntax, "=keys"},
		{"an update without member_key", badSyntax, `={"envelopes":{},"epoch":1,"v":1}`},
		{"a grant without member_key", taken, `Control: key-grant 1|={"envelopes":{},"epoch":1,"v":1}`},
	})
	zero := fresh()
	d.post("epoch 0", taken, zero.keys(owner, update, 0, ""))
	d.post("a post in epoch 0", taken, zero.secret(alice, 0))
	d.offer("old keys by POST", badDate, fresh().keys(owner, update, 1, "", d.dated(-200*day)), side.post)
	d.ihave("old keys from a peer", "437", fresh().keys(owner, update, 1, "", d.dated(-200*day)))
}
