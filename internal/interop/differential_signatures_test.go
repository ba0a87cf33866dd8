package interop

import (
	"math/big"
	"slices"
	"strings"

	"unseenet-box/internal/keys"
)

// UN-RFC 0002 section 4 and UN-RFC 0003.
func signatureCases(d *duel) {
	g := d.group().carried()
	d.each(func(change string) specimen { return g.article(alice).with(change) }, []row{
		{"a changed body", badSig, "=Other text."},
		{"a changed header", badSig, "Subject: Another"},
		{"an added header", badSig, "X-Added: yes"},
		{"a dropped header", badSig, "-X-Serial"},
		{"another's key", badSig, "Author-Key: " + bob.Public().String()},
		{"an added approval", taken, "Approval: anything"},
		{"an added approver", taken, "Approved-By: anybody"},
		{"an added member's signature", taken, "Member-Signature: anything"},
		{"an empty signature", badSig, "Signature:"},
		{"a short signature", badSig, "Signature: ed25519:AAAA"},
		{"another Message-ID", badSig, "Message-ID: " + absentID},
		{"a Usenet Message-ID", badSig, "Message-ID: <1234@example.org>"},
	})

	rewritten := func(header string, rewrite func(string) string) specimen {
		a := g.article(alice)
		return a.with(header + ": " + rewrite(a.Get(header)))
	}
	d.post("a Message-ID in capitals", badSig, rewritten("Message-ID", strings.ToUpper))
	d.post("a padded signature", taken, rewritten("Signature", func(s string) string { return s + "==" }))
	d.post("a half-padded signature", taken, rewritten("Signature", func(s string) string { return s + "=" }))
	d.post("a signature in the standard alphabet", taken, rewritten("Signature", strings.NewReplacer("-", "+", "_", "/").Replace))
	d.post("a signature with stray marks", taken, rewritten("Signature", func(s string) string { return s[:20] + "!!!!" + s[20:] }))
	d.post("a signature without its prefix", badSig, rewritten("Signature", func(s string) string { return s[len("ed25519:"):] }))
	d.post("a signature too long", badSig, rewritten("Signature", func(s string) string { return s + "AAAA" }))

	key := alice.Public().String()
	d.each(func(key string) specimen { return g.article(alice, "Author-Key: "+key) }, []row{
		{"a key in capitals", taken, "ed25519:" + strings.ToUpper(key[8:])},
		{"a padded key", taken, key + "===="},
		{"a key with its spare bits set", taken, key[:len(key)-1] + string(key[len(key)-1]+1)},
		{"a key's prefix in capitals", badSig, strings.ToUpper(key)},
		{"a key of another algorithm", badSig, "rsa:" + key[8:]},
		{"a short key", badSig, key[:40]},
		{"a key that is no point", badSig, keys.Public{2}.String()},
	})

	a := g.article(alice)
	d.post("signed for another purpose", badSig, a.signed(alice.Sign(keys.ForMember, a.Canonical())))
	d.post("a signature plus the group's order", badSig, a.signed(plusOrder(alice.Sign(keys.ForArticle, a.Canonical()))))
	// The neutral point as key and as R, with S zero, satisfies the equation for any text.
	neutral := g.article(alice, "Author-Key: "+keys.Public{1}.String())
	d.post("a key of small order", badSig, neutral.signed(keys.Signature{1}))

	d.post("syntax comes before the signature", badSyntax, g.article(alice).with("Path: x"))
	d.post("the signature comes before the date", badSig, g.article(alice).with("Date: never"))
	d.post("the signature comes before the group", badSig, d.group().article(alice).with("=Other text."))
	spoilt := g.article(alice)
	d.post("a spoilt copy first", badSig, spoilt.with("=Other text."))
	d.post("the good copy after it", taken, spoilt)
	d.post("a spoilt copy after the good one", badSig, spoilt.with("=Other text."))
}

// plusOrder gives the other S that a lax verifier takes (RFC 8032 section 5.1.7).
func plusOrder(sig keys.Signature) keys.Signature {
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	s := sig[32:]
	slices.Reverse(s)
	order.Add(order, new(big.Int).SetBytes(s)).FillBytes(s)
	slices.Reverse(s)
	return sig
}
