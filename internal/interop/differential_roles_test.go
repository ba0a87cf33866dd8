package interop

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/keys"
)

func approved(a specimen, by keys.Private) specimen {
	return a.with("Approved-By: "+by.Public().String(), "Approval: "+by.Sign(keys.ForApproval, []byte(a.group+"\x00"+a.id)).String())
}

// UN-RFC 0004 section 5 and UN-RFC 0028.
func roleCases(d *duel) {
	roles := []struct {
		name string
		key  keys.Private
	}{{"the owner", owner}, {"a moderator", moderator}, {"a poster", poster}, {"a stranger", alice}, {"a banned key", bob}}
	for kind, writers := range map[string]int{"open": 4, "channel": 3, "moderated": 2, "closed": 0, "inbox": 0} {
		g := d.groupOf(owner, "test."+kind).carried(`"type":"`+kind+`"`, staff, ban(bob))
		for rank, role := range roles {
			want := forbidden
			if rank < writers {
				want = taken
			}
			d.post(role.name+" in "+kind, want, g.article(role.key))
		}
	}

	open, moderated, channel := d.groupOf(owner, "test.open"), d.groupOf(owner, "test.moderated"), d.groupOf(owner, "test.channel")
	d.post("encrypted in an open group", forbidden, open.encrypted(owner, "sealedbox"))
	d.post("approved by a moderator", taken, approved(moderated.article(alice), moderator))
	d.post("approved by the owner", taken, approved(moderated.article(alice), owner))
	d.post("approved by a poster", forbidden, approved(moderated.article(alice), poster))
	d.post("approved by its author", forbidden, approved(moderated.article(alice), alice))
	d.post("approved though banned", forbidden, approved(moderated.article(bob), moderator))
	d.post("approved in a channel", forbidden, approved(channel.article(alice), moderator))
	queued := moderated.article(alice)
	d.post("an approver without an approval", forbidden, approved(queued, moderator).with("-Approval"))
	d.post("an approval without an approver", forbidden, approved(queued, moderator).with("-Approved-By"))
	d.post("a malformed approval", forbidden, approved(queued, moderator).with("Approval: yes"))
	d.post("another article's approval", forbidden, approved(queued, owner).with("Approval: "+approved(moderated.article(alice), owner).Get("Approval")))
	d.ihave("approved after those refusals", "235", approved(queued, moderator))
	d.given(moderated.manifest(`"serial":2,"type":"moderated"`))
	d.post("approved by a former moderator", forbidden, approved(moderated.article(alice), moderator))
	d.post("a former moderator's post", forbidden, moderated.article(moderator))

	g := d.group().carried()
	before := d.given(g.article(bob))
	d.given(g.manifest(`"serial":2,` + ban(bob)))
	d.served("a ban leaves earlier posts", true, before)
	d.post("a post dated before the ban", forbidden, g.article(bob, d.dated(-day)))
	d.post("a banned key in capitals", forbidden, g.article(bob, inCapitals(bob)))
	d.ihave("a banned key's post from a peer", "437", g.article(bob))
	d.post("a banned key's edit", forbidden, g.article(bob, replacing(before)))
	d.post("a banned key cancels its own", taken, g.control(bob, "cancel "+before.id))
	d.given(g.manifest(`"serial":3,` + ban(owner)))
	d.post("a ban lifted", taken, g.article(bob))
	d.post("an owner who bans themself", forbidden, g.article(owner))
	entry := func(more string) string { return fmt.Sprintf(`"banned":[{"key":"%s",%s}]`, bob.Public(), more) }
	d.eachManifest([]row{
		{"a ban's reason of 200", taken, entry(`"reason":"` + strings.Repeat("å", 200) + `"`)},
		{"a ban's reason of 201", badSyntax, entry(`"reason":"` + strings.Repeat("r", 201) + `"`)},
		{"a ban's reason of null", badSyntax, entry(`"reason":null`)},
		{"a ban with an unknown field", taken, entry(`"until":7`)},
		{"a ban without a key", badSyntax, `"banned":[{}]`},
		{"a ban of a number", hangsUp, `"banned":[{"key":7}]`},
		{"a ban that is a bare key", badSyntax, fmt.Sprintf(`"banned":["%s"]`, bob.Public())},
		{"a kind twice", badSyntax, `"kinds":["chat","chat"]`},
		{"reaction among the kinds", badSyntax, `"kinds":["post","reaction"]`},
		{"kinds in a list in a list", badSyntax, `"kinds":[["post"]]`},
	})

	for _, kinds := range [][]string{{"chat"}, {"post"}, {"post", "chat"}} {
		g := d.group().carried(`"kinds":["` + strings.Join(kinds, `","`) + `"]`)
		for header, kind := range map[string]string{"Message-Kind: chat": "chat", "Message-Kind: CHAT": "chat", "Message-Kind: poem": "post", "-Message-Kind": "post"} {
			want := forbidden
			if slices.Contains(kinds, kind) {
				want = taken
			}
			d.post(fmt.Sprint(header, " where kinds is ", kinds), want, g.article(owner, header))
		}
	}
}
