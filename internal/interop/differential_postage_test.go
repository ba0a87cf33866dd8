package interop

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

func need(bits int) string { return fmt.Sprintf("441 postage: need %d bits", bits) }

// UN-RFC 0006, and UN-RFC 0025 section 5 on a node that takes unripe keys.
func postageCases(d *duel) {
	g := d.group().carried()
	d.post("11 bits", need(12), d.paying(11, g.article(alice)))
	d.post("no bits", need(12), d.paying(0, g.article(alice)))
	d.post("more than is asked", taken, d.paying(14, g.article(alice)))
	d.post("a manifest with 11 bits", need(12), d.paying(11, d.group().manifest("")))
	d.ihave("11 bits from a peer", "437", d.paying(11, g.article(alice)))
	for _, stamp := range []struct{ name, want, old, by string }{
		{"a stamp without spaces", taken, "; ", ";"},
		{"a stamp with tabs", taken, "; ", ";\t\t"},
		{"a stamp with a leading zero", taken, "bits=12", "bits=012"},
		{"a stamp in Arabic digits", taken, "bits=12", "bits=١٢"},
		{"a stamp that claims less", need(12), "bits=12", "bits=11"},
		{"a stamp that claims more", need(12), "bits=12", "bits=60"},
		{"a stamp that claims 30 digits", need(12), "bits=12", "bits=" + strings.Repeat("9", 30)},
		{"a stamp with a sign", need(12), "bits=12", "bits=+12"},
		{"a stamp of another hash", need(12), "sha256", "sha512"},
		{"a stamp in capitals", need(12), "sha256", "SHA256"},
		{"a space before a semicolon", need(12), "; bits", " ; bits"},
		{"a nonce over 32 octets", need(12), "nonce=", "nonce=" + strings.Repeat("A", 44)},
	} {
		a := g.article(alice)
		d.post(stamp.name, stamp.want, a.with("Proof-Of-Work: "+strings.ReplaceAll(a.Get("Proof-Of-Work"), stamp.old, stamp.by)))
	}
	short := g.article(alice)
	d.post("an empty stamp", need(12), short.with("Proof-Of-Work:"))
	d.post("paid after a refusal", taken, short)

	dear := d.group().carried(`"min_pow":8`, staff)
	d.post("the group's minimum and the surcharge", need(14), dear.article(alice))
	d.post("one bit short of it", need(14), d.paying(13, dear.article(alice)))
	d.post("the group's minimum paid", taken, d.paying(14, dear.article(alice)))
	d.post("the owner pays too", need(14), dear.article(owner))
	d.post("a cancel pays too", need(14), dear.control(moderator, "cancel "+absentID))
	d.post("a manifest pays the node's minimum", taken, dear.manifest(`"serial":2,"min_pow":20`))
	d.post("below what any level would pay", need(18), d.paying(14, dear.article(alice)))
	d.post("a minimum of 300", need(298), d.group().carried(`"min_pow":300`).article(alice))
	channel := d.group().carried(`"type":"channel","min_pow":7`)
	d.post("postage comes before permission", need(13), channel.article(alice))
	d.post("the group comes before postage", notCarried, d.paying(0, d.group().article(alice)))
	d.post("the node waives the group's ripeness", taken, d.group().carried(`"min_ripe":4`).article(alice))
	d.post("a point that nobody asks for", taken, g.article(alice).with("Key-Ripening: "+ripen.Point{T: 1 << 37}.String()))
	d.post("a malformed point that nobody asks for", badSyntax, g.article(alice).with("Key-Ripening: ripe"))
}

// ripeKey has four segments, the last of which reaches level 0.
func (d *duel) ripeKey() (keys.Private, ripen.Chain) {
	must := func(err error) {
		if err != nil {
			d.t.Fatal(err)
		}
	}
	file, err := os.ReadFile("testdata/ripe_key.json")
	must(err)
	sample, err := canon.Parse(file)
	must(err)
	seedText, _ := sample.Get("seed_hex").Str()
	seed, err := hex.DecodeString(seedText)
	must(err)
	chain, err := ripen.ParseChain(sample.Get("ripening"))
	must(err)
	return keys.FromSeed([32]byte(seed)), chain
}

// UN-RFC 0025 on a node that asks for level 0.
func ripeningCases(d *duel) {
	const unknown, unripe = "441 ripening: unknown", "441 ripening"
	key, chain := d.ripeKey()
	at := func(c ripen.Chain) string { return "Key-Ripening: " + c.End().String() }
	members := func(c ripen.Chain, serial int) string {
		return fmt.Sprintf(`"type":"channel","serial":%d,"ripening":%s`, serial, c.Value().Canonical())
	}
	point, ripe, g := at(chain), d.groupOf(key, "ripe"), d.groupOf(key, "test.ripe")

	d.post("no point", unknown, g.manifest(""))
	d.post("a point before its chain", unknown, g.manifest("", point))
	d.ihave("a point before its chain, from a peer", "436", g.manifest("", point))
	d.ihave("no point, from a peer", "437", g.manifest(""))
	d.post("postage comes before the proof", need(12), d.paying(11, g.manifest("", point)))
	d.post("a chain without a point", unknown, ripe.manifest(members(chain, 1)))
	d.post("half the chain", unripe, ripe.manifest(members(chain[:2], 1), at(chain[:2])))
	d.post("a point beyond the chain", unknown, ripe.manifest(members(chain[:2], 1), point))
	d.post("another key's chain", unripe, d.keyBound("ripe").manifest(members(chain, 1), point))
	d.post("segments out of order", unripe, ripe.manifest(members(ripen.Chain{chain[1], chain[0], chain[2], chain[3]}, 1), point))
	whole := members(chain, 1)
	d.each(func(members string) specimen { return ripe.manifest(members, point) }, []row{
		{"a segment that claims more", unripe, strings.Replace(whole, "16777216", "16777217", 1)},
		{"a segment of no work", badSyntax, strings.Replace(whole, "16777216", "0", 1)},
		{"another algorithm", badSyntax, strings.Replace(whole, "vdf-cg1", "vdf-cg2", 1)},
		{"a short proof", badSyntax, strings.Replace(whole, `"pi":"`, `"pi":"AAAA","x":"`, 1)},
		{"no segments", badSyntax, `"ripening":{"alg":"vdf-cg1","segments":[]}`},
		{"a chain that is a word", badSyntax, `"ripening":"ripe"`},
		{"no chain", unknown, ""},
	})
	d.post("the chain", taken, ripe.manifest(whole, point))
	d.post("a ripe key's group", taken, g.manifest("", point))
	d.post("a ripe key's post", taken, g.article(key, point))
	d.ihave("a ripe key's post from a peer", "235", g.article(key, point))
	d.post("a post without the point", unknown, g.article(key))
	d.post("an earlier point", unripe, g.article(key, at(chain[:3])))
	d.post("another key with that point", unknown, g.article(alice, point))
	d.each(func(header string) specimen { return g.article(key, header) }, []row{
		{"a point without spaces", taken, strings.ReplaceAll(point, "; ", ";")},
		{"a point that claims more", unknown, strings.Replace(point, "t=67108864", "t=137438953472", 1)},
		{"a point of 30 digits", unknown, strings.Replace(point, "t=", "t="+strings.Repeat("9", 22), 1)},
		{"an empty point", unknown, "Key-Ripening:"},
		{"a short point", badSyntax, "Key-Ripening: vdf-cg1; t=1; y=AAAA"},
		{"a point that is not base64", hangsUp, "Key-Ripening: vdf-cg1; t=1; y=A"},
	})
	d.ihave("a point off a known chain, from a peer", "437", g.article(key, strings.Replace(point, "t=6", "t=7", 1)))
	d.post("the chain renewed", taken, ripe.manifest(members(chain, 2), point))
	d.post("a chain in another group", badSyntax, d.groupOf(key, "test.chain").manifest(whole, point))
	d.post("a cancel needs ripeness too", unknown, g.control(key, "cancel "+absentID))

	carried := func(name, members string) group {
		g := d.groupOf(key, name)
		d.given(g.manifest(members, point))
		return g
	}
	strict, lax := carried("test.strict", `"min_ripe":1`), carried("test.lax", `"min_ripe":"-"`)
	d.post("the group asks for level 1", unripe, strict.article(key, point))
	d.post("its owner cannot undo that", unripe, strict.manifest(`"serial":2`, point))
	d.post("the group waives the node's ripeness", taken, lax.article(alice))
	d.post("and so for its next manifest", taken, lax.manifest(`"serial":2,"min_ripe":"-"`))
	d.post("level 0 pays six bits more", need(14), carried("test.dear", `"min_pow":8`).article(key, point))
	inbox := carried("inbox", `"type":"inbox"`)
	d.post("a sealed post needs no ripeness", taken, inbox.encrypted(alice, "sealedbox"))
	d.post("nor one with two envelopes", taken, inbox.encrypted(alice, "sealedbox2"))
	d.post("an inbox of another name", unknown, carried("test.mail", `"type":"inbox"`).encrypted(alice, "sealedbox"))
	d.post("a removal needs no ripeness", taken, strict.control(key, "rmgroup"))
	d.given(ripe.control(key, "rmgroup"))
	d.post("a point after its chain was removed", unknown, g.article(key, point))
}
