package publish

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"unseenet-box/internal/machine"
	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/keylist"
)

// Pack writes a bundle without signatures. The same slot and lists give the same octets.
func Pack(path, slotPath, listsPath string) (string, error) {
	chain, err := readChain(listsPath)
	if err != nil {
		return "", err
	}
	if err := errors.Join(allCount(chain), absent(path)); err != nil {
		return "", err
	}
	file, err := os.Open(slotPath)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	slot := io.NewSectionReader(file, 0, info.Size())
	head, err := bundle.NewHead(chain, slot)
	if err != nil {
		return "", fmt.Errorf("%s: %w; name the unseenet-box.slot of an image's build", slotPath, err)
	}
	return writeBundle(path, head, func(w io.Writer) error {
		_, err := io.Copy(w, slot)
		return err
	})
}

// Sign adds a key's signature. It checks the slot, and shows what is signed, before it asks for the passphrase.
func Sign(path, keyPath string, show func(string), ask Passphrase) (string, error) {
	sealed, err := readKey(keyPath)
	if err != nil {
		return "", err
	}
	head, slot, err := unpack(path)
	if err != nil {
		return "", err
	}
	defer slot.Close()
	if err := allCount(head.Chain); err != nil {
		return "", err
	}
	if list := head.Chain.Last(); !slices.Contains(list.Keys, sealed.public) {
		return "", fmt.Errorf("%s is not in key list %d, the bundle's newest; sign with one of that list's keys", sealed.public, list.Seq)
	}
	show(describeRelease(head))
	key, err := sealed.open(ask)
	if err != nil {
		return "", err
	}
	head.Sign(key)
	return writeBundle(path, head, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(slot, 0, head.Size))
		return err
	})
}

// Verify describes a bundle, key lists or a key's file, and fails if a box would refuse it.
// The box is one that was built with the lists in listsPath or, if that is empty, with the bundle's own.
func Verify(path, listsPath string) (string, error) {
	head, slot, err := unpack(path)
	if errors.Is(err, bundle.ErrNotBundle) && listsPath == "" {
		return verifyText(path)
	} else if err != nil {
		return "", err
	}
	defer slot.Close()
	pinned := head.Chain
	if listsPath != "" {
		if pinned, err = readChain(listsPath); err != nil {
			return "", err
		}
	}
	return describeBundle(head), head.Verify(keylist.Pin(pinned[0].List).Learn(pinned).Learn(head.Chain))
}

func verifyText(path string) (string, error) {
	if key, err := readKey(path); err == nil {
		return key.public.String() + "\n", nil
	}
	chain, err := readChain(path)
	if err != nil {
		return "", fmt.Errorf("%w; nor is it a bundle or a key's file", err)
	}
	return describeChain(chain), allCount(chain)
}

// unpack gives a bundle's head, and its slot in a file without a name, once the two have been found to agree.
func unpack(path string) (*bundle.Head, *os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	b, err := bundle.Read(file)
	if err != nil {
		return nil, nil, err
	}
	slot, err := b.Spool("")
	return b.Head, slot, err
}

// writeBundle leaves the old file or the new at path, whatever happens.
func writeBundle(path string, head *bundle.Head, copySlot func(io.Writer) error) (string, error) {
	if err := machine.ReplaceFileBy(path, 0o644, func(w io.Writer) error { return head.Write(w, copySlot) }); err != nil {
		return "", err
	}
	return describeBundle(head), nil
}

func describeRelease(head *bundle.Head) string {
	return fmt.Sprintf("Version %s for %s\nSlot of %d octets, SHA-256 %x\n", head.Version, head.Board, head.Size, head.SlotSum)
}

func describeBundle(head *bundle.Head) string {
	chain := head.Chain.Counted()
	signers := head.Signers(chain.Last())
	report := describeRelease(head) + describeChain(chain) + fmt.Sprintf("Signatures: %d, of %d needed\n", len(signers), chain.Last().Stable)
	for _, key := range signers {
		report += fmt.Sprintf("  %s\n", key)
	}
	return report
}
