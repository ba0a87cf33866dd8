package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"unseenet-box/gateway"
	"unseenet-box/internal/nostrevent"
)

const (
	gatewayVariable = "UNSEENET_GATEWAY_PASSPHRASE"
	groupVariable   = "UNSEENET_GATEWAY_GROUP_PASSPHRASE"
)

func (c *gatewayCall) keyFile(label gateway.Label) string {
	switch label {
	case gateway.GroupKey:
		return cmp.Or(c.groupKeyFile, c.config.GroupKey)
	case gateway.NostrKey:
		return c.config.NostrKey
	}
	return c.config.GatewayKey
}

func (c *gatewayCall) passphrase(label gateway.Label, isNew bool) (passphrase string, err error) {
	variable, prompt := gatewayVariable, "Passphrase for the GATEWAY key: "
	if label == gateway.GroupKey {
		variable, prompt = groupVariable, "Passphrase for the GROUP key: "
	}
	if isNew {
		prompt = "New p" + strings.TrimPrefix(prompt, "P")
	}
	passphrase, known := c.passphrases[variable]
	if !known {
		passphrase, err = namedPassphrase(c.cmd, prompt, variable, isNew)
		c.passphrases[variable] = passphrase
	}
	return passphrase, err
}

func (c *gatewayCall) open(label gateway.Label) (gateway.Key, error) {
	path := c.keyFile(label)
	file, err := gateway.ReadKeyFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		remedy := map[gateway.Label]string{
			gateway.GatewayKey: `make it with the command "keys"`,
			gateway.NostrKey:   `exports need one, so make it with the command "nostr-key"`,
			gateway.GroupKey:   `if it is on a stick, plug that in and name the file with group_key or --group-key-file`,
		}
		return gateway.Key{}, fmt.Errorf("there is no %s key at %s; %s", label, path, remedy[label])
	} else if err != nil {
		return gateway.Key{}, err
	}
	passphrase, err := c.passphrase(label, false)
	if err != nil {
		return gateway.Key{}, err
	}
	key, err := gateway.OpenKey(file, label, passphrase)
	if err != nil {
		return key, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func (c *gatewayCall) hasKey(label gateway.Label) bool {
	_, err := os.Lstat(c.keyFile(label))
	return err == nil
}

func (c *gatewayCall) create(label gateway.Label) (gateway.Key, error) {
	passphrase, err := c.passphrase(label, true)
	if err != nil {
		return gateway.Key{}, err
	} else if passphrase == "" {
		return gateway.Key{}, errors.New("the passphrase is empty; a key file needs one")
	}
	return gateway.CreateKeyFile(rand.Reader, c.keyFile(label), label, passphrase)
}

func (c *gatewayCall) refuseToOverwrite(label gateway.Label) error {
	if !c.hasKey(label) {
		return nil
	}
	return fmt.Errorf("%s is there already, and a key is never overwritten; move it away if you want a new one", c.keyFile(label))
}

// makeKeys writes the gateway key last. So a run that was cut short can be repeated, and
// a group key that was put away on a stick gets no stranger in its place.
func (c *gatewayCall) makeKeys() error {
	if err := c.refuseToOverwrite(gateway.GatewayKey); err != nil {
		return err
	}
	var group gateway.Key
	var err error
	if c.hasKey(gateway.GroupKey) {
		group, err = c.open(gateway.GroupKey)
	} else {
		group, err = c.create(gateway.GroupKey)
	}
	if err != nil {
		return err
	}
	own, err := c.create(gateway.GatewayKey)
	if err != nil {
		return err
	}
	c.say("group key   %s  (%s)", group.Public(), c.config.GroupKey)
	c.say("gateway key %s  (%s)", own.Public(), c.config.GatewayKey)
	c.say("\nWrite the group key into %s as group_owner, under [gateway].\nOnce the groups exist, its file can move to a stick.", c.file)
	return nil
}

// makeNostrKey tries the passphrase on the gateway key, for one passphrase must open both.
func (c *gatewayCall) makeNostrKey() error {
	if err := c.refuseToOverwrite(gateway.NostrKey); err != nil {
		return err
	}
	if c.hasKey(gateway.GatewayKey) {
		if _, err := c.open(gateway.GatewayKey); err != nil {
			return err
		}
	}
	key, err := c.create(gateway.NostrKey)
	if err == nil {
		c.say("nostr key %s\n          %s  (%s)", key.Npub(), nostrevent.Secret(key).Public(), c.config.NostrKey)
	}
	return err
}
