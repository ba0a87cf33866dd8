package interop

import (
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
)

// UN-RFC 0029, and UN-RFC 0040 section 9.
func keyBoundCases(d *duel) {
	afterExpiry := expiryCases(d)
	for _, kind := range []struct {
		name, members string
		kib           int
	}{
		{"inbox", `"type":"inbox"`, 16},
		{"names", `"type":"channel"`, 64},
		{"profile", `"type":"channel"`, 10},
		{"avatar", `"type":"channel"`, 12},
		{"feed", `"type":"channel","view":"feed"`, 8},
		{"site", `"type":"channel","view":"pages"`, 64},
		{"state", `"type":"state","state":"AAAA"`, 24},
	} {
		g := d.keyBound(kind.name)
		padded := func(padding string) specimen { return g.manifest(kind.members, "X-Padding: "+padding) }
		d.post(kind.name+" without expires", badSyntax, g.manifest("", "="+string(g.fields(kind.members).Without("expires").Canonical())))
		d.post(kind.name+" one octet too large", tooLarge, sized(kind.kib<<10+1, padded))
		d.post(kind.name+" at its largest", taken, sized(kind.kib<<10, padded))
	}
	for _, name := range []string{"attest", "dir", "reports", "labels"} {
		g := d.keyBound(name)
		d.post(name+" without expires", taken, g.manifest("", "="+string(g.fields("").Without("expires").Canonical())))
	}
	soon := d.now.Add(10 * day)
	d.each(func(members string) specimen { return d.keyBound("names").manifest(members) }, []row{
		{"730 days", taken, d.expires(730 * day)},
		{"730 days and a second", badSyntax, d.expires(730*day + time.Second)},
		{"730 days and a fraction", badSyntax, strings.Replace(d.expires(730*day), "Z", ".5Z", 1)},
		{"expired on arrival", badGroup, d.expires(-time.Second)},
		{"expires with an offset", badSyntax, soon.Format(`"expires":"2006-01-02T15:04:05+00:00"`)},
		{"expires with a small z", badSyntax, soon.Format(`"expires":"2006-01-02T15:04:05z"`)},
		{"expires with a space", taken, soon.Format(`"expires":"2006-01-02 15:04:05Z"`)},
		{"expires in the basic form", taken, soon.Format(`"expires":"20060102T150405Z"`)},
		{"expires without a time", badSyntax, soon.Format(`"expires":"2006-01-02Z"`)},
	})
	d.post("730 days from now, not from Date", badSyntax, d.keyBound("names").manifest(d.expires(730*day), d.dated(-time.Minute)))
	d.ihave("700 days old, from a peer", "235", d.keyBound("names").manifest(d.expires(30*day), d.dated(-700*day)))
	d.post("a feed that is open", badSyntax, d.keyBound("feed").manifest(`"view":"feed"`))
	d.post("a feed with another view", badSyntax, d.keyBound("feed").manifest(`"type":"channel"`))
	d.post("a site with another view", badSyntax, d.keyBound("site").manifest(`"type":"channel","view":"feed"`))
	d.post("ripe without a chain", badSyntax, d.keyBound("ripe").manifest(""))
	d.post("a local key-bound group", taken, d.keyBound("names").manifest(`"local":true`))
	key, chain := d.ripeKey()
	ripe := func(serial, segments int) specimen {
		return d.groupOf(key, "ripe").manifest(fmt.Sprintf(`"serial":%d,"ripening":%s`, serial, chain[:segments].Value().Canonical()))
	}
	d.post("a short chain where none is asked for", taken, ripe(1, 1))
	d.post("a longer chain", taken, ripe(2, 2))
	d.post("a shorter chain", "441 ripening", ripe(3, 1))
	stateCases(d)
	afterExpiry()
}

// UN-RFC 0044 sections 3 and 7.1.
func stateCases(d *duel) {
	d.each(func(members string) specimen { return d.keyBound("state").manifest(members) }, []row{
		{"a state of type channel", badSyntax, `"type":"channel","state":"AAAA"`},
		{"no state", badSyntax, `"type":"state"`},
		{"an empty state", badSyntax, `"type":"state","state":""`},
		{"a state that is a list", badSyntax, `"type":"state","state":["A"]`},
		{"a state that is not base64", taken, `"type":"state","state":"?"`},
		{"a state of 22 KiB", taken, `"type":"state","state":` + quoted(22<<10, "A")},
		{"a state of more", badSyntax, `"type":"state","state":` + quoted(22<<10+1, "A")},
	})
	version := func(g group, serial int, at time.Duration) specimen {
		return g.manifest(fmt.Sprintf(`"type":"state","state":"AAAA","serial":%d`, serial), d.dated(at))
	}
	const tooSoon = "441 rate: too soon"
	g := d.keyBound("state")
	first := d.given(version(g, 2, 0))
	d.post("a post in a state group", forbidden, g.article(g.owner))
	d.post("a cancel in a state group", forbidden, g.cancel(g.owner, first))
	d.post("a state within the hour", tooSoon, version(g, 3, time.Hour-time.Second))
	d.post("a state dated before the last", tooSoon, version(g, 3, -time.Minute))
	d.ihave("a state within the hour, from a peer", "437", version(g, 3, 30*time.Minute))
	d.post("a state after an hour", taken, version(g, 3, time.Hour))
	d.served("the state that was replaced", true, first)
	d.post("the replaced state again", "441 duplicate", first)
	g = d.keyBound("state")
	second := d.given(version(g, 3, -2*time.Hour))
	d.post("a later state with a lower serial", taken, version(g, 1, 0))
	d.current("the highest serial is the state", second)
	g = d.keyBound("state")
	d.given(version(g, 1, -2*time.Hour))
	d.post("the state turned off", taken, g.control(g.owner, "rmgroup"))
	d.post("the state turned on again", "441 group: removed by its owner", version(g, 2, 0))
}

// expiring gives a group that has a post, and whose last manifest ends within that time.
// If that ran out on its way to a node, the group is set aside for one with longer to live.
func (d *duel) expiring(life time.Duration) (g group, post, last specimen) {
	g = d.keyBound("names").carried()
	post = d.given(g.article(alice))
	end := time.Now().Add(life).Truncate(time.Second)
	last = g.manifest(`"serial":5,"expires":"` + manifest.FormatExpires(end) + `"`)
	d.offered = append(d.offered, last)
	if reference, box := d.both(func(s side) answer { return s.post(last) }); reference.brief != taken || box.brief != taken {
		if time.Now().Before(end) || life > 30*time.Second {
			d.t.Fatalf("not taken by both: %s\n%.600s", contrast(reference, box), last.raw)
		}
		d.apart[g.id] = true
		return d.expiring(2 * life)
	}
	return g, post, last
}

// expiryCases lets three groups run out, and gives the cases for when they have (UN-RFC 0029 section 5).
func expiryCases(d *duel) (afterExpiry func()) {
	var groups [3]group
	var posts, last [3]specimen
	for i := range groups {
		groups[i], posts[i], last[i] = d.expiring(3 * time.Second)
	}
	return func() {
		for _, g := range groups {
			rig.Eventually(d.t, "the group expires", time.Minute, func() bool {
				reference, box := d.both(func(s side) answer { return s.reader.ask("GROUP " + g.id) })
				return reference.brief == "411" && box.brief == "411"
			})
		}
		g := groups[0]
		d.ask("XUN-MANIFESTS of an expired group", "296 1: 411", "XUN-MANIFESTS\r\n"+block(g.id))
		d.post("a post in an expired group", notCarried, g.article(alice))
		d.ihave("a peer's post in an expired group", "437", g.article(alice))
		d.served("an expired manifest", true, last[0])
		d.served("a post of an expired group", true, posts[0])
		d.ask("NEWNEWS of an expired group", "230, 3 lines", "NEWNEWS "+g.id+" 20000101 000000 GMT")
		d.post("an expired group renewed", taken, groups[1].manifest(`"serial":6`))
		d.served("its post is back", true, posts[1])
		d.post("an expired group renewed with a lower serial", taken, groups[2].manifest(`"serial":4`))
		d.ask("the group after that", "211", "GROUP "+groups[2].id)
	}
}
