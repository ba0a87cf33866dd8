package settings

import (
	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/torconf"
)

// The tables of which there may be many.
const (
	peerTable    = "peer"
	reportsTable = "follow_reports"
)

// Catalogue describes every key of node.toml.
func Catalogue() []Section {
	return []Section{
		groupsSection(), spaceSection(), filesSection(), postingSection(), reportsSection(),
		sourcesSection(), peersSection(), torSection(), aboutSection(),
	}
}

func acceptOrRefuse() []Option { return []Option{{Accept, "Carry them"}, {refuse, "Leave them out"}} }

func levels(unripe string) []Option {
	return []Option{{"-", unripe}, {"0", "Level 0"}, {"1", "Level 1"}, {"2", "Level 2"}, {"3", "Level 3"}, {"4", "Level 4"}}
}

func groupsSection() Section {
	return Section{Name: "groups", Title: "What the box carries", Summary: "Which groups, profiles and pictures it keeps.", Settings: []Setting{
		{
			Table: "node", Key: "carries", Kind: List, Default: "*", Example: "alt\n!alt.test.*", Most: maxCarried, none: true,
			Label: "Groups to carry",
			Help:  `"*" is all of them, and "none" only the network's own. A name like "alt" takes all under it, and a ! in front leaves out. The last pattern that matches decides.`,
		},
		{
			Table: "node", Key: "profiles", Kind: Choice, Choices: acceptOrRefuse(), Default: Accept,
			Label: "Profiles", Help: "What people say about themselves.",
		},
		{
			Table: "node", Key: "avatars", Kind: Choice, Choices: acceptOrRefuse(), Default: refuse,
			Label: "Profile pictures", Help: "Small pictures chosen by strangers, which the box then stores and passes on.",
		},
		{
			Table: "node", Key: "emoji", Kind: Choice, Choices: acceptOrRefuse(), Default: refuse,
			Label: "Groups' own emoji", Help: "These are pictures too.",
		},
		{
			Table: "node", Key: "sites", Kind: Choice, Choices: acceptOrRefuse(), Default: refuse,
			Label: "Personal sites", Help: "Pages that people publish under their own key.",
		},
		{
			Table: "node", Key: "excludes", Kind: Text, Example: "alt.bin*,!alt.bingo*", Most: maxPatterns, Advanced: true,
			Label: "Groups to leave out all the same", Help: "Patterns of whole Group IDs (the name, an @ and the fingerprint), with commas between them.",
		},
		{
			Table: "node", Key: "new_groups", Kind: Choice, Default: Accept, Advanced: true,
			Choices: []Option{{Accept, "Take them all"}, {Trusted, "Only those of trusted owners"}, {refuse, "Take none"}},
			Label:   "New groups", Help: "What the box does when it first hears of a group.",
		},
		{
			Table: "node", Key: "trusted_owners", Kind: List, Example: "ed25519:...", Most: maxKeys, Advanced: true,
			Label: "Trusted owners", Help: "The keys whose new groups are taken when only those of trusted owners are.",
		},
		{
			Table: "node", Key: "key_bound", Kind: List, Default: "all", Example: "0\na7", Most: maxPrefixes, none: true, Advanced: true,
			Label: "Whose inboxes and profiles",
			Help:  `"all", "none", or hex prefixes that choose a share of them: each single digit is a sixteenth. Others are fetched when somebody asks.`,
		},
		{
			Table: "node", Key: "endorsed_only", Kind: Switch, Default: "false", Advanced: true,
			Label: "Only endorsed groups", Help: "Where a hierarchy (a family of groups) has a maintainer, take only the new groups on the maintainer's list.",
		},
		{
			Table: "node", Key: "honour_blocks", Kind: Switch, Default: "false", Advanced: true,
			Label: "Follow maintainers' blocks", Help: "Refuse posts by the keys that a hierarchy's maintainer has blocked.",
		},
		{
			Table: "node", Key: "fetch", Kind: Switch, Default: "true", Advanced: true,
			Label: "Fetch shared posts", Help: "When a reader opens a post that was shared from a group which the box does not carry, get it from another node.",
		},
		{
			Table: "node", Key: "root_list", Kind: Text, Default: hierarchy.RootList, Most: maxArgument, Advanced: true,
			Label: "List of hierarchies", Help: "The Group ID of the list that says which hierarchies there are, and who maintains them.",
		},
	}}
}

func spaceSection() Section {
	return Section{Name: "space", Title: "Space and history", Summary: "How long posts are kept, and how much of the card they may take.", Settings: []Setting{
		{
			Table: "node", Key: "retention_days", Kind: Number, Default: "90", Unit: "days", Most: maxDays,
			Label: "Keep posts for", Help: "Older posts are deleted. 0 keeps none.",
		},
		{
			Table: "card", Key: "size", Kind: Text, Default: "auto", Example: "8 GB",
			Label: "Space to use", Help: `A size of at least 4 MB, or "auto" for most of what the card has. The oldest posts go to stay under it.`,
		},
		{
			Table: "node", Key: "archive", Kind: Switch, Default: "false", Advanced: true,
			Label: "Be an archive", Help: "Keep posts past their time, for as long as there is room. A box stays an archive until this is turned off in so many words.",
		},
		{
			Table: "card", Key: "min_days", Kind: Number, Default: "1", Unit: "days", Least: 1, Most: maxDays, Advanced: true,
			Label: "When space is short, still keep", Help: "Posts of these last days never go for room. New ones are put off instead.",
		},
		{
			Table: "card", Key: "endurance", Kind: Text, Default: "auto", Example: "20 TB", Advanced: true,
			Label: "The card's endurance", Help: `How much its maker says may be written to it, or "auto". It is used only to estimate the card's life.`,
		},
	}}
}

func filesSection() Section {
	return Section{Name: "files", Title: "Attached files", Summary: "Whether it carries the pictures and files (blobs) that come with posts.", Settings: []Setting{
		{
			Table: "blobs", Key: "enabled", Kind: Switch, Default: "false",
			Label: "Carry attached files", Help: "The box then stores and passes on files from strangers. The other settings for files count only while this is on.",
		},
		{
			Table: "blobs", Key: "retention_days", Kind: Number, Default: "30", Unit: "days", Least: 1, Most: maxDays,
			Label: "Keep files for", Help: "Older files are deleted.",
		},
		{
			Table: "blobs", Key: "groups", Kind: Text, Default: "*", Most: maxPatterns, MayBeEmpty: true,
			Label: "In which groups", Help: "Patterns of Group IDs, with commas between them. * is all.",
		},
		{
			Table: "blobs", Key: "max_size", Kind: Number, Default: "1048576", Unit: "bytes", Least: 1 << 20, Most: blob.MaxSize, Advanced: true,
			Label: "Largest file", Help: "1048576 bytes are 1 MiB.",
		},
		{
			Table: "blobs", Key: "encrypted", Kind: Switch, Default: "false", Advanced: true,
			Label: "Carry encrypted files too", Help: "Nobody at the box can look into these.",
		},
		{
			Table: "blobs", Key: "daily_per_key", Kind: Number, Default: "33554432", Unit: "bytes", Advanced: true,
			Label: "Most from one person in a day", Help: "33554432 bytes are 32 MiB.",
		},
		{
			Table: "blobs", Key: "daily_per_group", Kind: Number, Default: "268435456", Unit: "bytes", Advanced: true,
			Label: "Most for one group in a day", Help: "268435456 bytes are 256 MiB.",
		},
		{
			Table: "blobs", Key: "refusal_keys", Kind: List, Example: "ed25519:...", Most: maxKeys, Advanced: true,
			Label: "Whose lists of refused files to follow", Help: "Their keys. A file on such a list is deleted here too.",
		},
		{
			Table: "blobs", Key: "refusal_groups", Kind: Text, Default: "*", Most: maxPatterns, MayBeEmpty: true, Advanced: true,
			Label: "Where those lists count", Help: "Patterns of the Group IDs in which they may be posted.",
		},
	}}
}

func postingSection() Section {
	return Section{Name: "posting", Title: "Posting and visitors", Summary: "What a post must pay, and how many may connect.", Settings: []Setting{
		{
			Table: "node", Key: "min_pow", Kind: Number, Default: "18", Unit: "bits", Most: maxPow,
			Label: "Postage",
			Help:  "The work that a post must show, against spam. Each bit doubles it. An unripe key pays 6 more, and nobody less than 12. Ask more than other nodes, and the box misses posts.",
		},
		{
			Table: "node", Key: "min_ripe", Kind: Choice, Choices: levels("None: unripe keys may post"), Default: "0",
			Label: "Ripeness needed to post", Help: "A key ripens by work that takes time, which makes throwaway keys costly.",
		},
		{
			Table: "node", Key: "max_size", Kind: Number, Default: "65536", Unit: "bytes", Least: article.MinLimit, Most: article.MaxSize, Advanced: true,
			Label: "Largest post", Help: "Larger ones are refused.",
		},
		{
			Table: "limits", Key: "max_clients", Kind: Number, Default: "auto", Example: "50", Advanced: true,
			Label: "Readers at once", Help: `A number, or "auto" for as many as memory allows. Peers do not count.`,
		},
		{
			Table: "node", Key: "require_peer_auth", Kind: Switch, Default: "true", Advanced: true,
			Label: "Only peers may push", Help: "With this off, any node that knows the address may send posts in bulk.",
		},
	}}
}

func aboutSection() Section {
	return Section{Name: "about", Network: true, Title: "Name and operator", Summary: "What the box tells those who connect to it.", Settings: []Setting{
		{
			Table: "node", Key: "name", Kind: Text, Default: "unseenet", Most: maxName,
			Label: "Name", Help: "How the box introduces itself to other nodes. Choose one that does not say who or where you are.",
		},
		{
			Table: "operator", Key: "description", Kind: Paragraph, Most: maxText,
			Label: "Description", Help: "Shown to whoever asks the node.",
		},
		{
			Table: "operator", Key: "contact", Kind: Text, Example: "inbox@rfozmgi7rxmiychh", Most: maxArgument,
			Label: "Contact inbox", Help: "The Group ID of an inbox where people can write to you. It ties that identity to this box.",
		},
		{
			Table: "operator", Key: "key", Kind: Text, Example: "ed25519:...", Most: maxName, Advanced: true,
			Label: "Your public key", Help: "Shown to whoever asks the node, as that of its operator.",
		},
		{
			Table: "operator", Key: "logging", Kind: Paragraph, Default: "accepted articles only, no reading activity", Most: maxText, MayBeEmpty: true, Advanced: true,
			Label: "What you say is logged", Help: "A statement to readers. It changes nothing in the log.",
		},
		{
			Table: "node", Key: "announce", Kind: Switch, Default: "false", Advanced: true,
			Label: "Announce the box to everybody", Help: "Publishes its onion address, so that anybody can connect. That cannot be taken back.",
		},
		{
			Table: "node", Key: "ripen_to", Kind: Choice, Choices: levels("As far as other nodes ask"), Default: "-", Advanced: true,
			Label: "Ripen the box's own key to", Help: "Counts only while the box is announced. A riper key pays less for its announcements.",
		},
		{
			Table: "operator", Key: "notify", Kind: Program, Most: maxText, Advanced: true,
			Label: "Command for new messages", Help: "Run, without a shell, when the contact inbox has a new message.",
		},
	}}
}

func sourcesSection() Section {
	return Section{Name: "sources", Network: true, Title: "Sources", Summary: "The nodes that the box reads from and posts to, as any reader may.", Settings: []Setting{
		{
			Table: "network", Key: "sources", Kind: List, Example: "....onion", Most: maxSources, none: true,
			Label: "Your own choice of sources", Help: `Onion addresses. With this left empty, the box chooses from the network's list. For no sources, type "none" on the page, or write [] in the file.`,
		},
		{
			Table: "network", Key: "watch", Kind: Switch, Default: "true", Advanced: true,
			Label: "Get new posts at once", Help: "Stay connected, so that sources tell of each post as it comes.",
		},
		{
			Table: "node", Key: "pull_interval", Kind: Number, Default: "3600", Unit: "seconds", Advanced: true,
			Label: "Ask for new posts every", Help: "For sources and peers alike, give or take a fifth.",
		},
		{
			Table: "network", Key: "announced_nodes", Kind: Number, Default: "3", Most: maxSources, Advanced: true,
			Label: "Sources from outside the list", Help: "When the box chooses, how many may be nodes that announced themselves. 0 keeps to the network's list.",
		},
	}}
}

func peersSection() Section {
	patterns := func(key, label, help string, most int64) Setting {
		return Setting{Table: peerTable, Key: key, Kind: Text, Default: "*", Most: most, MayBeEmpty: true, Advanced: true, Label: label, Help: help}
	}
	return Section{
		Name: "peers", Network: true, Title: "Peers", Summary: "Nodes whose operators have agreed to exchange posts with yours.",
		Repeats: peerTable, Most: maxPeers, Settings: []Setting{
			{
				Table: peerTable, Key: "name", Kind: Text, Example: "friend", Most: maxName, Required: true,
				Label: "Name", Help: "Your name for it. With a password, it must be the name that the peer gives itself.",
			},
			{
				Table: peerTable, Key: "address", Kind: Text, Example: "....onion", Most: maxArgument, Required: true,
				Label: "Address", Help: "Its onion address, or a host and port. The port is 119 if left out.",
			},
			{
				Table: peerTable, Key: "key", Kind: Text, Example: "ed25519:...", Most: maxName,
				Label: "Node key", Help: "By this the box knows the peer. Its operator gives it to you, and needs yours.",
			},
			{
				Table: peerTable, Key: "password", Kind: Password, Most: maxArgument, Advanced: true,
				Label: "Password", Help: "A shared secret, for a peer without a key.",
			},
			patterns("groups", "Groups to send it", "Patterns of Group IDs, with commas between them. * is all, and empty is none.", maxPatterns),
			patterns("accept", "Groups to take from it", "Patterns of Group IDs. Empty takes none.", maxPatterns),
			patterns("pull", "Groups to ask it for", "Patterns of Group IDs. Empty never asks.", maxArgument),
			{
				Table: peerTable, Key: "archive", Kind: Switch, Default: "false", Advanced: true,
				Label: "Exchange old posts", Help: "Both nodes must be archives, have each other's key, and turn this on.",
			},
		},
	}
}

func reportsSection() Section {
	return Section{
		Name: "reports", Title: "Spam reports", Summary: "People whose reports of spam the box acts on.",
		Repeats: reportsTable, Most: maxIssuers, Settings: []Setting{
			{
				Table: reportsTable, Key: "issuer", Kind: Text, Example: "ed25519:...", Most: maxName, Required: true,
				Label: "The reporter's key", Help: "Reports that the box already holds delete nothing.",
			},
			{
				Table: reportsTable, Key: "posts", Kind: Choice, Choices: []Option{{"ignore", "Keep them"}, {"delete", "Delete them"}}, Example: "delete", Required: true,
				Label: "Reported posts", Help: "Deleting is final, even if the report is taken back.",
			},
			{
				Table: reportsTable, Key: "keys", Kind: Choice, Default: "ignore",
				Choices: []Option{{"ignore", "Treat them like any other"}, {"surcharge", "Ask 6 bits more postage"}, {refuse, "Refuse their posts"}},
				Label:   "Reported keys", Help: "What happens to later posts by a key that was reported.",
			},
		},
	}
}

func torSection() Section {
	return Section{Name: "tor", Network: true, Title: "Tor", Summary: "How the box gets into Tor, which hides where it is.", Settings: []Setting{
		{
			Table: "tor", Key: "bridges", Kind: List, Most: torconf.MaxBridges,
			Label: "Bridges", Help: "Needed only where Tor is blocked, or must not be seen. Get them at bridges.torproject.org, and paste the lines as they came.",
		},
		{
			Table: "tor", Key: "patience", Kind: Number, Default: "300", Unit: "seconds", Least: 5, Most: 3600, Advanced: true,
			Label: "Start Tor again after", Help: "How long it may try to connect without progress.",
		},
		{
			Table: "tor", Key: "direct_peers", Kind: Switch, Default: "false", Advanced: true,
			Label: "Reach some peers outside Tor", Help: "Peers without an onion address are dialled directly, and learn the box's IP address.",
		},
		{
			Table: "tor", Key: "control", Kind: Text, Example: "/run/tor/control", Advanced: true,
			Label: "A running Tor's control port", Help: "A port or socket on this machine. The box then starts no Tor of its own.",
		},
		{
			Table: "tor", Key: "password", Kind: Password, Most: maxArgument, Advanced: true,
			Label: "Its control password", Help: "Without one, the box logs in by that Tor's cookie.",
		},
		{
			Table: "tor", Key: "socks", Kind: Text, Example: "127.0.0.1:9050", Advanced: true,
			Label: "A running Tor's SOCKS port", Help: "With this alone, the box reads and posts but has no onion address.",
		},
		{
			Table: "tor", Key: "program", Kind: Program, Most: maxText, Advanced: true,
			Label: "The Tor program", Help: "By default, tor on the search path.",
		},
		{
			Table: "tor", Key: "transport_program", Kind: Program, Most: maxText, Advanced: true,
			Label: "The program that speaks to bridges", Help: "By default, lyrebird or obfs4proxy.",
		},
	}}
}
