package interop

import (
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

func specimenOf(a *article.Article) specimen {
	return specimen{a.Message, string(a.Raw), a.ID.String(), a.Group}
}

// UN-RFC 0015 and UN-RFC 0054, neither of which 0.5.0 has.
func ownershipCases(d *duel) {
	g := d.group().carried()
	d.post("an heir's manifest", forbidden, specimenOf(articletest.Transferred(d.t, g.name, d.now, `"serial":2`, owner, alice)))
	d.post("the founder's manifest after that", taken, g.manifest(`"serial":3`))
	d.post("the founder's removal after that", taken, g.control(owner, "rmgroup"))
	d.post("a chain that is none", taken, d.group().manifest(`"chain":"of gold"`))

	genesis := articletest.NewCouncil(d.t, d.group().name, d.now, "", "alice", "bob", "poster")
	for i, signed := range genesis.Copies(d.now, "alice", "bob", "poster") {
		d.post([]string{"a council's first copy", "its second", "its third"}[i], badSyntax, specimenOf(signed))
	}
	unknown := articletest.NewCouncil(d.t, d.group().name, d.now, "", "alice", "bob", "poster")
	d.post("a council's manifest ahead of its predecessor", badSyntax, specimenOf(unknown.Next(d.now).Copies(d.now, "alice")[0]))
}
