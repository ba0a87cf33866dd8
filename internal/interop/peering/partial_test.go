//go:build slow

package peering_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"unseenet-box/internal/article"
)

// partialPair is a reference node and a box that carries alt.* and half of the key space, and
// whose root list is the owner's. fill gives what the box must end with, and what it must not.
func partialPair(t *testing.T) (full, part *node, fill func() (wanted, unwanted []*article.Article)) {
	full, part = newNode(t, reference(), "full"), newNode(t, box(), "part")
	part.settings += fmt.Sprintf("carries = \"alt.*\"\nkey_bound = \"0 1 2 3 4 5 6 7\"\nroot_list = %q\n", newGroup(t, "unseenet.hierarchies", "").Group)
	return full, part, func() (wanted, unwanted []*article.Article) {
		for person := range 12 {
			if inbox := newInbox(t, person, 1); sha256.Sum256([]byte(inbox.Group))[0] < 0x80 {
				wanted = append(wanted, inbox)
			} else {
				unwanted = append(unwanted, inbox)
			}
		}
		for _, name := range []string{"dk.snak", "unseenet.squatted", "unseenet.canary", "alt.test"} {
			group := newGroup(t, name, chat)
			if name == "dk.snak" || name == "unseenet.squatted" {
				unwanted = append(unwanted, group, newPost(t, group, "Not for the box"))
			} else {
				wanted = append(wanted, group, newPost(t, group, "For the box"))
			}
		}
		full.post(append(unwanted, wanted...)...)
		return wanted, unwanted
	}
}

func (n *node) neverGot(articles ...*article.Article) {
	n.t.Helper()
	if lacking := n.lacks(articles...); len(lacking) != len(articles) {
		n.t.Errorf("%s has %d articles that it does not carry", n.name, len(articles)-len(lacking))
	}
}

func TestAReferencePeerPushesToAPartialBox(t *testing.T) {
	t.Parallel()
	full, part, fill := partialPair(t)
	full.list(part, part.Addr, noPull)
	part.list(full, full.Addr, noPull, `accept = "*,!unseenet.canary@*"`)
	part.start()
	full.start()
	wanted, unwanted := fill()
	part.gets(wanted...)
	part.neverGot(unwanted...)
}

func TestAPartialBoxPullsWhatIsEndorsedLaterAndWhatItCarriesAgain(t *testing.T) {
	t.Parallel()
	full, part, fill := partialPair(t)
	part.settings += "pull_interval = 5\n"
	part.list(full, full.Addr, noPush)
	full.start()
	help, list := newGroup(t, "unseenet.help", ""), newGroup(t, "unseenet.checkgroups", "")
	question := newPost(t, help, "A question")
	full.post(help, question, list)
	wanted, unwanted := fill()
	part.start()
	part.gets(wanted...)
	part.neverGot(append(unwanted, help, question)...)

	full.post(newPost(t, list, fmt.Sprintf(`{"v":1,"hierarchy":"unseenet","groups":[{"group":%q}]}`, help.Group)))
	part.gets(help, question)

	part.Stop()
	part.settings = strings.NewReplacer(`"alt.*"`, `"*"`, `"0 1 2 3 4 5 6 7"`, `"all"`).Replace(part.settings)
	part.start()
	part.gets(unwanted...)
}
