package reading

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/onntp"
)

// Origin is where a gateway says that a post came from (UN-RFC 0023 section 4.3).
type Origin struct {
	Network, From, Date string
	// Proven is text that From signed. Altered is text whose proof fails (section 4.3.1).
	Proven, Altered bool
}

// Imports tells whether a key may bring a network's messages into a group: as one of its
// gateways (UN-RFC 0038 section 2), or as a portal's (UN-RFC 0023 section 3.5).
func Imports(g *manifest.Manifest, key keys.Public, network string) bool {
	if network == "" {
		return false
	}
	if o, _ := gatewayed.Of(g); o.Network == network && slices.Contains(g.Moderators, key) {
		return true
	}
	return slices.ContainsFunc(g.Fields.Get("portals").Items(), func(portal canon.Value) bool {
		return portal.Get("network").Is(network) &&
			slices.ContainsFunc(portal.Get("gateway").Items(), func(listed canon.Value) bool { return listed.Is(key.String()) })
	})
}

// OriginOf is zero unless a gateway of the group wrote the post, since anybody can write the headers.
func OriginOf(g *manifest.Manifest, p *Post) Origin {
	o := Origin{Network: p.Get("Origin-Network"), From: p.Get("Origin-From"), Date: p.Get("Origin-Date")}
	if !Imports(g, p.Author, o.Network) {
		return Origin{}
	}
	if verdict := nostrevent.CheckProof(p.Message); verdict != nostrevent.NoProof {
		// A true message under another's Origin-ID would hide that one as its duplicate.
		e, _ := nostrevent.Parse([]byte(p.Get("Origin-Proof")))
		o.Proven = verdict == nostrevent.Proven && e.ID == p.Get("Origin-ID")
		o.Altered = !o.Proven
	}
	return o
}

// Standing is the node's word on the group. It is zero for one that has no gateway object.
func (v *Visit) Standing() (gatewayed.Standing, error) {
	if _, claims := gatewayed.Of(v.Group); !claims {
		return gatewayed.Standing{}, nil
	}
	return standing(v.c, v.Group.Group)
}

func standing(c *onntp.Client, group string) (gatewayed.Standing, error) {
	answer, err := c.Ask("XUN-GATEWAYED "+group, 288)
	if _, refused := errors.AsType[onntp.Answer](err); refused {
		return gatewayed.Standing{Service: gatewayed.Untold}, nil
	} else if err != nil {
		return gatewayed.Standing{}, err
	}
	return gatewayed.ParseStanding(answer.Text)
}

// digest stands for a text of any length.
type digest [16]byte

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:len(digest{})])
}

// What is noted of one group's imports. The newest stay.
const maxImports, maxTwins = 8192, 512

// imported is an article with an Origin-ID.
type imported struct {
	number int64
	id     digest
}

// claim is an article's origin pair. A long name is no network's.
type claim struct {
	network string
	id      digest
}

func claimOf(a *article.Article) claim {
	const maxNetwork = 64
	if pair, ok := gatewayed.PairOf(a.Message); ok && len(pair.Network) <= maxNetwork {
		return claim{strings.Clone(pair.Network), digestOf(pair.ID)}
	}
	return claim{}
}

func (v *Visit) isImport(c *card) bool { return Imports(v.Group, c.author, c.claim.network) }

// noteImports finds the articles that share an Origin-ID, however far apart they are.
func (v *Visit) noteImports(n *notes, from, to int64) error {
	if from > to || !v.Group.Gatewayed && !v.Group.Fields.Get("portals").Exists() {
		return nil
	}
	all := slices.DeleteFunc(slices.Clone(n.imports), func(i imported) bool { return i.number >= from && i.number <= to })
	if err := v.c.Headers("Origin-ID", from, to, func(number int64, id string) {
		if id != "" {
			all = append(all, imported{number, digestOf(id)})
		}
	}); err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b imported) int { return cmp.Compare(a.number, b.number) })
	times, fresh := map[digest]int{}, map[digest]bool{}
	for _, i := range all {
		times[i.id]++
		fresh[i.id] = fresh[i.id] || i.number >= from && i.number <= to
	}
	var numbers []int64
	for _, i := range all {
		if times[i.id] > 1 && fresh[i.id] {
			numbers = append(numbers, i.number)
		}
	}
	found, err := v.cardsAt(newest(numbers, maxTwins))
	twins := append(slices.DeleteFunc(found, func(c *card) bool { return !v.isImport(c) }), n.twins...)
	slices.SortFunc(twins, func(a, b *card) int { return cmp.Compare(a.number, b.number) })
	n.imports, n.twins = newest(all, maxImports), newest(slices.CompactFunc(twins, func(a, b *card) bool { return a.ID == b.ID }), maxTwins)
	return err
}

// twinsOf gives the articles still held that share an origin pair with one of ids, and those themselves.
func (v *Visit) twinsOf(ids []article.ID) ([]*card, error) {
	n, err := v.noted()
	if err != nil || len(n.twins) == 0 {
		return nil, err
	}
	named, claims := setOf(ids), map[claim]bool{}
	for _, c := range n.twins {
		claims[c.claim] = claims[c.claim] || named[c.ID]
	}
	var numbers []int64
	for _, c := range n.twins {
		if claims[c.claim] {
			numbers = append(numbers, c.number)
		}
	}
	return v.cardsAt(numbers)
}

// withTwins adds to some cards those of their duplicates.
func (v *Visit) withTwins(cards []*card) ([]*card, error) {
	var ids []article.ID
	for _, c := range cards {
		if c.claim != (claim{}) {
			ids = append(ids, c.ID)
		}
	}
	if len(ids) == 0 {
		return cards, nil
	}
	twins, err := v.twinsOf(ids)
	return slices.Concat(cards, twins), err
}

// dropDuplicates keeps the lowest Message-ID of each origin pair (UN-RFC 0038 section 8). It takes
// on the others' Message-IDs, so that their replies, reactions, pins and links lead to it.
func (v *Visit) dropDuplicates(l *layout, entries []*entry) []*entry {
	type message struct {
		claim
		isReaction bool
	}
	imports := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !v.isImport(e.card) || v.hides(e.author) })
	slices.SortFunc(imports, func(a, b *entry) int { return strings.Compare(a.ID.String(), b.ID.String()) })
	first, hidden := map[message]*entry{}, map[*entry]bool{}
	for _, e := range imports {
		m := message{e.claim, e.kind == reaction}
		kept := first[m]
		if kept == nil {
			first[m] = e
			continue
		}
		hidden[e], kept.held, kept.versions = true, append(kept.held, e.held...), append(kept.versions, e.versions...)
		if e.place > 0 && e.place < kept.place { // ahead of the replies to either
			kept.place = e.place
		}
		for _, id := range e.versions {
			l.byID[id] = kept
		}
	}
	return slices.DeleteFunc(entries, func(e *entry) bool { return hidden[e] })
}
