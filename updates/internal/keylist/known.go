package keylist

import (
	"fmt"
	"slices"
)

// Known is what a box keeps of one publisher (UN-RFC 0062 section 3.2).
type Known struct {
	// Hashes are those of all lists that counted, oldest first.
	Hashes []string `json:"hashes"`
	// Newest is the last one's body.
	Newest []byte `json:"newest"`
	// ForkAt is the number that two lists have, or 0.
	ForkAt int `json:"fork_at,omitempty"`
	// Rejected are the hashes of lists that lost a fork by the owner's choice.
	Rejected []string `json:"rejected,omitempty"`
	// Rival is the hash of the other list of a fork.
	Rival string `json:"rival,omitempty"`
}

// Pin begins with a first list.
func Pin(first List) Known { return Known{Hashes: []string{first.Hash()}, Newest: []byte(first.Body)} }

// Fingerprint names the publisher. That of the zero Known is empty.
func (k Known) Fingerprint() string {
	if len(k.Hashes) == 0 {
		return ""
	}
	return k.Hashes[0]
}

// List is the list in force.
func (k Known) List() (List, error) { return Parse(string(k.Newest)) }

// Concerns tells whether chain begins with a list that counted here, or with one that claims to follow the newest.
func (k Known) Concerns(chain Chain) bool {
	newest, err := k.List()
	return slices.Contains(k.Hashes, chain[0].Hash()) || err == nil && chain[0].follows(newest)
}

// Learn counts on from the newest list, and notes a fork. Another publisher's chain changes nothing.
func (k Known) Learn(chain Chain) Known {
	newest, err := k.List()
	if err != nil || k.Forked() || !k.Concerns(chain) {
		return k
	}
	if chain[0].follows(newest) {
		chain = append(Chain{{List: newest}}, chain...)
	}
	// Votes for a list that has counted before need no second look.
	for len(chain) > 1 && slices.Contains(k.Hashes, chain[1].Hash()) {
		chain = chain[1:]
	}
	for _, link := range chain.Counted()[1:] {
		if slices.Contains(k.Rejected, link.Hash()) {
			break
		}
		if link.Seq <= len(k.Hashes) {
			k.ForkAt, k.Rival = link.Seq, link.Hash()
			break
		}
		k.Hashes, k.Newest = append(slices.Clip(k.Hashes), link.Hash()), []byte(link.Body)
	}
	return k
}

// Forked is true once two lists of one number have counted (UN-RFC 0062 section 3).
func (k Known) Forked() bool { return k.ForkAt > 0 }

const maxRejected = 4

// Resolve ends a fork in favour of a whole chain. That must reach the fork, so that no key from before it comes back.
func (k Known) Resolve(chain Chain) (Known, error) {
	chosen := Pin(chain[0].List).Learn(chain)
	at := k.ForkAt - 1
	if len(chosen.Hashes) <= at || len(k.Hashes) <= at || !slices.Equal(chosen.Hashes[:at], k.Hashes[:at]) {
		return k, fmt.Errorf("these lists do not settle which list %d is right; get all of them from the publisher, with their votes", k.ForkAt)
	}
	rejected := slices.DeleteFunc(append(slices.Clone(k.Rejected), k.Hashes[at], k.Rival), func(hash string) bool { return hash == chosen.Hashes[at] })
	if chosen.Hashes[at] == k.Hashes[at] && len(k.Hashes) > len(chosen.Hashes) && slices.Contains(k.Hashes, chain.Last().Hash()) {
		chosen.Hashes, chosen.Newest = k.Hashes, k.Newest
	}
	chosen.Rejected = rejected[max(0, len(rejected)-maxRejected):]
	return chosen, nil
}
