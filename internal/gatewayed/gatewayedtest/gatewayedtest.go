// Package gatewayedtest makes the articles of gatewayed groups, of the directory and of their endorsement for tests.
package gatewayedtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Fields gives the fields of a manifest whose group mirrors one on Nostr, through the keys of some names.
func Fields(direction string, gateways ...string) string {
	var quoted []string
	for _, name := range gateways {
		quoted = append(quoted, fmt.Sprintf("%q", articletest.Key(name).Public()))
	}
	return fmt.Sprintf(`"type":"moderated","moderators":[%s],"gateway":{"network":"nostr","source":"wss://relay.example'plums","host":"npub1gate","direction":%q}`,
		strings.Join(quoted, ","), direction)
}

// Announcing signs the announcement of the gateway of a name.
func Announcing(t testing.TB, name, directory string, now time.Time, groups ...string) *article.Article {
	t.Helper()
	operator := articletest.Key("operator").Public()
	return articletest.Sign(t, articletest.Key(name), gatewayed.Announcement{
		Name: name, Operator: operator, Contact: manifest.GroupID(manifest.InboxName, operator), Groups: groups,
		Networks: []gatewayed.Network{{Network: "nostr", Account: "npub1gate", Import: true, Export: true}},
	}.Draft(directory, now))
}

// RootList is the setting of a node that takes a key for the project's.
func RootList(project keys.Private) string {
	return fmt.Sprintf("root_list = %q\n", manifest.GroupID("unseenet.hierarchies", project.Public()))
}

// Endorsing gives the manifests and lists by which such a key governs a hierarchy, and endorses groups in it.
func Endorsing(t testing.TB, project keys.Private, name string, now time.Time, groups ...string) []*article.Article {
	t.Helper()
	root := articletest.Manifest(t, project, hierarchy.Network+".hierarchies", now, `"type":"channel"`)
	list := articletest.Manifest(t, project, name+".checkgroups", now, `"type":"channel"`)
	var entries []string
	for _, group := range groups {
		entries = append(entries, fmt.Sprintf(`{"group":%q}`, group))
	}
	return []*article.Article{
		root, list,
		articletest.Post(t, project, root.Group, now, fmt.Sprintf(`{"v":1,"hierarchies":[{"name":%q,"policy":"governed","maintainer":%q,"list":%q}]}`, name, project.Public(), list.Group)),
		articletest.Post(t, project, list.Group, now, fmt.Sprintf(`{"v":1,"hierarchy":%q,"groups":[%s]}`, name, strings.Join(entries, ","))),
	}
}
