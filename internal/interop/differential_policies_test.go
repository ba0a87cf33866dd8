package interop

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/interop/rig"
)

// policySubjects turns each key of node.toml away from its default.
func policySubjects() []subject {
	const cheap = articletest.CheapNode
	return []subject{
		{"defaults", "", defaultCases},
		{"strict node", cheap + fmt.Sprintf(`name = "Blåbær"
max_size = 32768
retention_days = 10
new_groups = "trusted"
trusted_owners = ["%s"]
excludes = "alt.*,!alt.fine@*,test.[xy]@*"
profiles = "refuse"
honour_blocks = true
require_peer_auth = false
[operator]
key = "%s"
contact = "inbox@%s"
description = "A node"
logging = "None"
`, owner.Public(), alice.Public(), alice.Public().Fingerprint()), strictCases},
		{"shut node", cheap + "new_groups = \"manual\"\navatars = \"accept\"", shutCases},
		{"full node", cheap + "[limits]\nmax_clients = 1", fullCases},
	}
}

func isNewerCapability(line string) bool {
	word, _, _ := strings.Cut(line, " ")
	return slices.Contains([]string{"UNSEENET-MARKS", "UNSEENET-NEWEST", "XUN-FETCH", "XUNMEET"}, word)
}

// splitInformation takes the fields that came after 0.5.0 out of a node's information, and names them.
func splitInformation(info canon.Value) (older canon.Value, newer []string) {
	without := func(v canon.Value, names ...string) canon.Value {
		for _, name := range names {
			if v.Get(name).Exists() {
				v, newer = v.Without(name), append(newer, name)
			}
		}
		return v
	}
	older = without(info, "carries", "key_bound")
	return older.With("policy", without(info.Get("policy"), "emoji", "refusal_lists")), newer
}

// aboutTheNode compares what the settings make a node say of itself. What came after 0.5.0 is in newerCases.
func aboutTheNode(d *duel) {
	d.play("CAPABILITIES", "101", func(s side) answer {
		lines := s.reader.hear("CAPABILITIES")
		// RFC 3977 section 3.3.2 lets a node name its software.
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "IMPLEMENTATION ") || isNewerCapability(line) })
		slices.Sort(lines[1:])
		return sumUp(lines)
	})
	d.play("the node information", `{"`, func(s side) answer {
		lines := s.reader.hear("LIST UNSEENET-NODEINFO")
		if len(lines) != 3 {
			return sumUp(lines)
		}
		info, err := canon.ParseCanonical(lines[1])
		if err != nil || !info.Get("software").Exists() || !info.Get("node_key").Exists() {
			return sumUp(lines)
		}
		info, _ = splitInformation(info)
		return plainly(string(info.Without("software").Without("node_key").Canonical()))
	})
}

func defaultCases(d *duel) {
	aboutTheNode(d)
	d.post("the least postage", need(16), d.group().manifest(""))
	d.post("an unripe key", "441 ripening: unknown", d.paying(16, d.group().manifest("")))
	d.post("a removal's postage", need(18), d.group().control(owner, "rmgroup"))
	d.post("a picture", badGroup, d.keyBound("avatar").manifest(""))
	d.post("a post in a picture's group", badGroup, d.keyBound("avatar").article(alice))
	d.ihave("a peer's post in a picture's group", "437", d.keyBound("avatar").article(alice))
	d.post("a removal of a picture", badGroup, d.groupOf(owner, "avatar").control(owner, "rmgroup"))
}

func strictCases(d *duel) {
	aboutTheNode(d)
	g := d.group()
	d.post("a trusted owner's group", taken, g.manifest(""))
	d.post("another's group", badGroup, d.groupOf(alice, "test.hers").manifest(""))
	d.post("another's bad manifest", badSyntax, d.groupOf(alice, "test.hers").manifest(`"v":2`))
	d.post("another's inbox", badGroup, d.keyBound("inbox").manifest(`"type":"inbox"`))
	d.post("a profile", badGroup, d.groupOf(owner, "profile").manifest(""))
	padded := func(padding string) specimen { return g.article(alice, "="+padding) }
	d.post("the node's largest article", taken, sized(32768, padded))
	d.post("one octet more", tooLarge, sized(32769, padded))
	d.ihave("one octet more from a peer", "437", sized(32769, padded))
	d.post("inside the node's window", taken, g.article(alice, d.dated(-9*day)))
	d.post("outside the node's window", badDate, g.article(alice, d.dated(-11*day)))
	d.each(func(name string) specimen { return d.groupOf(owner, name).manifest("") }, []row{
		{"an excluded group", badGroup, "alt.test"},
		{"an exception to that", taken, "alt.fine"},
		{"excluded by a set of letters", badGroup, "test.y"},
	})
	excluded := d.groupOf(owner, "alt.test")
	d.post("a post in an excluded group", badGroup, excluded.article(alice))
	d.ihave("a peer's post in an excluded group", "437", excluded.article(alice))
	d.post("a removal of an excluded group", badGroup, excluded.control(owner, "rmgroup"))
	d.offer("IHAVE from anybody", "235", g.article(alice), func(s side, a specimen) answer {
		return s.reader.hand("IHAVE "+a.id, block(a.raw)+"\r\n")
	})
	d.ask("CHECK from anybody", "238", "CHECK "+absentID)

	// Only the holders of the project's keys can make a block that counts (UN-RFC 0018 section 8.2),
	// so these show that nobody else can.
	root := d.groupOf(owner, "unseenet.hierarchies").carried(`"type":"channel"`)
	list := d.groupOf(owner, "unseenet.checkgroups").carried(`"type":"channel"`)
	d.given(root.article(owner, fmt.Sprintf(`={"hierarchies":[{"list":%q,"maintainer":"%s","name":"unseenet","policy":"governed"}],"v":1}`, list.id, owner.Public())))
	d.given(list.article(owner, fmt.Sprintf(`={"blocked":[{"key":"%s","reason":"Spam"}],"groups":[],"hierarchy":"unseenet","v":1}`, alice.Public())))
	d.post("blocked by a self-made maintainer", taken, d.groupOf(owner, "unseenet.talk").carried().article(alice))
	forged := group{d, root.name, "unseenet.hierarchies@ph5fc5hop5232qsz", owner}
	d.post("a root list under the project's name", forbidden, forged.manifest(`"type":"channel"`))
}

func shutCases(d *duel) {
	aboutTheNode(d)
	key, chain := d.ripeKey()
	d.post("an ordinary group", badGroup, d.group().manifest(""))
	d.ihave("an ordinary group from a peer", "437", d.group().manifest(""))
	d.post("a feed", badGroup, d.keyBound("feed").manifest(`"type":"channel","view":"feed"`))
	d.post("a profile", taken, d.keyBound("profile").manifest(""))
	d.post("a picture", taken, d.keyBound("avatar").manifest(""))
	d.post("a state", taken, d.keyBound("state").manifest(`"type":"state","state":"AAAA"`))
	d.post("a chain", taken, d.groupOf(key, "ripe").manifest(fmt.Sprintf(`"ripening":%s`, chain[:1].Value().Canonical())))
	d.post("a removal", taken, d.group().control(owner, "rmgroup"))
}

func fullCases(d *duel) {
	// The one place is the reader's once the node has noticed that the rig's own visit is over.
	for _, s := range []side{d.reference, d.box} {
		rig.Eventually(d.t, "the reader has the place", time.Minute, func() bool { return s.reader.ask("LIST").brief == "215" })
	}
	extra := func(name, want string, login []string, command string) {
		d.play(name, want, func(s side) answer {
			l := &line{addr: s.reader.addr, login: login}
			defer l.close()
			return l.step(command + "\r\n")
		})
	}
	extra("one client more", "400", nil, "LIST")
	extra("it may ask what the node can", "101", nil, "CAPABILITIES")
	extra("it may leave", "205", nil, "QUIT")
	extra("a peer is let in", "238", login("friend"), "CHECK "+absentID)
	d.ask("the first is still served", "215", "LIST")
}
