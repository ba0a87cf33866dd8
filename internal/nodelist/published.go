package nodelist

import (
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// ListName is the name of the group that holds the network's list (UN-RFC 0010 section 6).
const ListName = "unseenet.nodes"

// IsAnnounceGroup tells whether a group has the name of the one for announcements.
// Anybody may make such a group: it counts only if it is one of the network's own.
func IsAnnounceGroup(group string) bool {
	if !strings.HasPrefix(group, "unseenet.nodes.announce@") {
		return false // as for nearly every article, so the form is not looked at
	}
	_, _, ok := manifest.SplitID(group)
	return ok
}

// Published gives the nodes that the project listed on 2026-10-17, from which a new box starts.
func Published() []Node {
	return []Node{
		published("unseenet-node1", "f6vnchi5p7ll4yn6yot6cz4ohzuxy3uhc3kztafuwn3zlyoup6tn64qd", "gh7y6uk2fe2zlzvai5qriq7m6jsgk57aoi3jfkhookv7v4pd7hka"),
		published("unseenet-node2", "ze4aqpjfyteij4tqaaztyujoj7wsjgbv4cliexljckdfp5eomkshfead", "bulo5resazfbqmewywp7djguxghmbixpiwr6fert4xgt4ymbqu4a"),
		published("unseenet-node3", "ics4bgvbghmag7aw7qp6ap44zjh5tyn2d5ilfo7p7cb4ov6ap5hus4ad", "ppdz4ubrcxwklyysv2x6qrmp5rbyahfbmpty6oqu7zkehswxwrya"),
		published("unseenet-node4", "mwmkpsteb4utkbvy26utmjl6l4hhd3lj3p5wfa64evszfutbp3yrqxyd", "qkuxmeeiq5tano23nvdf3nmng6o3rfgcxdrc6z2fhvsx474mh5tq"),
	}
}

func published(name, onion, key string) Node {
	public, _ := keys.ParsePublic("ed25519:" + key) // a test reads each
	return Node{Name: name, Address: Address{onion + ".onion", defaultPort}, Key: public}
}
