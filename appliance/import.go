package appliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
	"unseenet-box/node"
)

// Import makes a new box from the folder of a unseenet-node, which it only reads.
// The box is locked under that node's passphrase.
func (b *Box) Import(ctx context.Context, from string) error {
	if err := b.checkImport(from); err != nil {
		return err
	}
	settings, _, err := b.settings()
	if err != nil {
		return err
	}
	if b.Config == "" {
		b.warn(fmt.Sprintf("a box that runs without --config keeps posts for %d days, and has no peers or blobs; "+
			"if the old node has a node.toml, give it here and to run", settings.Retention()/manifest.Day))
	}
	k, passphrase, err := b.takeOverKeys(from)
	if err != nil {
		return err
	}
	if err := b.folder().Make(); err != nil {
		return err
	}
	claim, err := b.claim(ctx)
	if err != nil {
		return err
	}
	defer claim.Close()
	if err := b.beginImport(k, passphrase); err != nil {
		return err
	}
	if folder.Folder(from).UsedTor() {
		if err := b.folder().NoteTor(); err != nil {
			return err
		}
	}
	imported, err := b.fillStore(ctx, from, k, settings)
	if err == nil {
		err = checkStopped(from) // a service may have been started again meanwhile
	}
	if err != nil {
		return fmt.Errorf("the import did not finish: %w\n%s is unchanged; run the same command to start again", err, from)
	}
	if err := b.folder().FinishImport(); err != nil {
		return err
	}
	b.reportImport(imported, k, passphrase != "")
	return nil
}

func (b *Box) checkImport(from string) error {
	if content, err := folder.Folder(from).Content(); err != nil {
		return fmt.Errorf("cannot read %s: %w; give --from a folder that you may read", from, errors.Unwrap(err))
	} else if content != folder.ReferenceNode {
		return fmt.Errorf("%s is no folder of unseenet-node; give --from the one that holds node_key.vault and articles.sqlite", from)
	}
	if b.folder().Within(from) {
		return fmt.Errorf("the old folder %s stays as it is, so the box cannot go in there; give --data a new folder beside it", from)
	}
	return cmp.Or(b.checkVacant(), checkStopped(from))
}

// checkStopped goes by the open database, for an idle unseenet-node holds no lock.
func checkStopped(from string) error {
	if pid := machine.Holder(filepath.Join(from, "articles.sqlite")); pid != 0 {
		return fmt.Errorf("unseenet-node seems to be running on %s: process %d has its database open; stop it first, or the box would miss what it takes later", from, pid)
	}
	return nil
}

func (b *Box) checkVacant() error {
	switch content, err := b.folder().Content(); content {
	case folder.Box, folder.Unsettled:
		return fmt.Errorf("%s already holds a box, which an import never replaces; give --data a new folder", b.Data)
	case folder.ReferenceNode:
		return fmt.Errorf("%s is a folder of unseenet-node; give --data a new folder", b.Data)
	default:
		return err
	}
}

func (b *Box) takeOverKeys(from string) (k keyring.Keys, passphrase string, err error) {
	if passphrase, err = b.passphrase("the node in " + from); err != nil {
		return k, "", err
	}
	if k, err = keyring.Generate(b.Random); err != nil {
		return k, "", err
	}
	err = k.TakeOver(from, passphrase, machine.SpareKiB())
	if errors.Is(err, vault.ErrPassphrase) {
		err = fmt.Errorf("%w; give the old node's passphrase, in %s or at the prompt", err, PassphraseVariable)
	}
	return k, passphrase, err
}

func (b *Box) beginImport(k keyring.Keys, passphrase string) error {
	lock, err := b.folder().LockKeys()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := b.checkVacant(); err != nil { // a box may have been made meanwhile
		return err
	}
	if err := b.folder().BeginImport(); err != nil {
		return err
	}
	_, err = b.saveKeys(k, passphrase)
	return err
}

func (b *Box) fillStore(ctx context.Context, from string, k keyring.Keys, settings node.Settings) (node.Imported, error) {
	// The saved time guards the articles from the first start on.
	guard := b.openClock()
	if err := guard.Save(); err != nil {
		return node.Imported{}, b.folder().Unusable(err)
	}
	if status := guard.Status(); status.Doubt != "" {
		return node.Imported{}, errors.New(status.String())
	}
	n, err := b.openNode(k, &running{settings: settings, now: guard.Now, clock: guard})
	if err != nil {
		return node.Imported{}, err
	}
	// A line when a step begins or ends, and one a second between, suits a terminal and a log alike.
	var shown node.Progress
	var shownAt time.Time
	imported, err := n.Import(ctx, from, func(p node.Progress) {
		if p != shown && (p.What != shown.What || p.Done == p.Total || b.Now().Sub(shownAt) >= time.Second) {
			shown, shownAt = p, b.Now()
			_, _ = fmt.Fprintf(b.Err, "%s: %d of %d\n", p.What, p.Done, p.Total)
		}
	})
	return imported, errors.Join(err, n.Close())
}

func (b *Box) reportImport(imported node.Imported, k keyring.Keys, locked bool) {
	b.say(fmt.Sprintf("Imported into %s: articles %d, groups %d, blobs %d.", b.Data, imported.Articles, imported.Groups, imported.Blobs))
	for _, skipped := range imported.Skipped {
		b.say("Left out: " + onntp.Printable(skipped))
	}
	b.say("Node key: " + k.Node().Public().String())
	b.say("Onion address: " + k.OnionKey().Address())
	if locked {
		b.say("The box is locked under the old node's passphrase.")
	} else {
		b.say("The box is unattended, because the old node's passphrase is empty.")
	}
	next := "unseenet-box run --data " + shellWord(b.Data)
	if b.Config != "" {
		next += " --config " + shellWord(b.Config)
	}
	b.say("Start it with: " + next)
}
