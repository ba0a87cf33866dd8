package publish

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/machine"
	"unseenet-box/updates/internal/keylist"
)

// FirstList writes a publisher's first list, of public keys or keys' files. A threshold of 0 stands for a majority.
// Like all that follow, it gives a report for the terminal.
func FirstList(path string, signers []string, threshold int) (string, error) {
	if err := absent(path); err != nil {
		return "", err
	}
	return addList(path, nil, keylist.List{}, signers, threshold)
}

// NextList adds a list, which counts once it has been voted in. It replaces a last one that does not count yet.
func NextList(path string, signers []string, threshold int) (string, error) {
	chain, err := readChain(path)
	if err != nil {
		return "", err
	}
	if counted := chain.Counted(); len(counted) < len(chain) && len(chain[len(counted)].Votes) > 0 {
		return "", fmt.Errorf("list %d has votes, but too few; finish it with `unseenet-box release vote`, since a second list of its number could make a fork", len(counted)+1)
	}
	return addList(path, chain.Counted(), chain.Counted().Last(), signers, threshold)
}

func addList(path string, chain keylist.Chain, last keylist.List, names []string, threshold int) (string, error) {
	signers, err := publicKeys(names)
	if err != nil {
		return "", err
	}
	if threshold == 0 {
		threshold = len(signers)/2 + 1
	}
	list, err := keylist.New(last, signers, threshold)
	if err != nil {
		return "", err
	}
	return writeChain(path, append(chain, keylist.Link{List: list}))
}

// Vote adds a key's vote for the last list. It shows that list before it asks for the passphrase.
func Vote(path, keyPath string, show func(string), ask Passphrase) (string, error) {
	chain, err := readChain(path)
	if err != nil {
		return "", err
	}
	if len(chain) == 1 {
		return "", fmt.Errorf("%s has only a first list, which needs no votes; add one with `unseenet-box release next`", path)
	}
	sealed, err := readKey(keyPath)
	if err != nil {
		return "", err
	}
	last, before := &chain[len(chain)-1], chain[len(chain)-2]
	if !slices.Contains(before.Keys, sealed.public) {
		return "", fmt.Errorf("%s is not in list %d, whose keys vote list %d in; use one of those", sealed.public, before.Seq, last.Seq)
	}
	show(describeList(last.List))
	key, err := sealed.open(ask)
	if err != nil {
		return "", err
	}
	last.Votes = keylist.Vote.Sign(last.Votes, key, []byte(last.Body))
	return writeChain(path, chain)
}

// CheckLists tells whether text is fit to be pinned in an image.
func CheckLists(text []byte) error {
	chain, err := keylist.ParseWhole(text)
	if err != nil {
		return err
	}
	return allCount(chain)
}

func allCount(chain keylist.Chain) error {
	if n := len(chain.Counted()); n < len(chain) {
		return fmt.Errorf("list %d does not count yet: it needs %d more of list %d's keys to run `unseenet-box release vote`", n+1, chain[n].Missing(chain[n-1].List), n)
	}
	return nil
}

func readChain(path string) (keylist.Chain, error) {
	text, err := readSmall(path)
	if err != nil {
		return nil, err
	}
	chain, err := keylist.ParseWhole(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return chain, nil
}

func writeChain(path string, chain keylist.Chain) (string, error) {
	if err := machine.ReplaceFile(path, chain.Text(), 0o644); err != nil {
		return "", err
	}
	report := describeChain(chain)
	if err := allCount(chain); err != nil {
		report += fmt.Sprintf("But %v.\n", err)
	}
	return report, nil
}

func describeChain(chain keylist.Chain) string {
	return fmt.Sprintf("Publisher %s\n%s", chain[0].Hash(), describeList(chain.Last()))
}

func describeList(list keylist.List) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Key list %d, threshold %d:\n", list.Seq, list.Stable)
	for _, key := range list.Keys {
		fmt.Fprintf(&b, "  %s\n", key)
	}
	return b.String()
}
