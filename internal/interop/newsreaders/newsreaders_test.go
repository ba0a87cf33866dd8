//go:build slow

// Package newsreaders_test has Debian's tin and slrn list and read a group on the built box.
package newsreaders_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) { rig.Main(m) }

const patience = time.Minute

// startNews starts a box with a group whose third article is cancelled, and taps the way to it.
func startNews(t *testing.T) (group, port string, wire *tap) {
	t.Helper()
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode})
	owner, now := articletest.Key("owner"), time.Now()
	m := articletest.Manifest(t, owner, "alt.garden", now, `"title":"Growing things"`)
	first := articletest.Post(t, owner, m.Group, now, "Sow them in March.\n.and keep them warm", "Subject: Tomatoes")
	regretted := articletest.Post(t, owner, m.Group, now, "Never mind.", "Subject: Regretted")
	c, err := onntp.Dial(t.Context(), onntp.Direct, box.Addr, patience)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for _, a := range []*article.Article{
		m, first, regretted,
		articletest.Post(t, owner, m.Group, now, "They like rain.", "Subject: Cucumbers"),
		articletest.Control(t, owner, m.Group, now, fmt.Sprint("cancel ", regretted.ID), ""),
	} {
		if err := c.Post(a.Raw); err != nil {
			t.Fatal(err)
		}
	}
	wire = startTap(t, box.Addr)
	_, port, _ = net.SplitHostPort(wire.addr)
	return m.Group, port, wire
}

// checkByOverview wants the list of articles to have come from the overview, not from their heads.
func checkByOverview(t *testing.T, wire *tap) {
	t.Helper()
	said := "\n" + strings.ToUpper(wire.commands())
	if !strings.Contains(said, "\nOVER ") && !strings.Contains(said, "\nXOVER ") || strings.Contains(said, "\nHEAD") {
		t.Errorf("the newsreader said:%s", said)
	}
}

func TestTin(t *testing.T) {
	group, port, wire := startNews(t)
	term := startTerminal(t, map[string]string{".newsrc": group + ":\n"}, "tin", "-r", "-g", "127.0.0.1", "-p", port)
	term.await("Welcome to tin")
	term.press("Enter")
	term.await("alt.garden", "Growing things")
	term.press("Enter")
	term.await("(group settings)", "Tomatoes", "Cucumbers")
	term.lacks("Regretted")
	term.press("2", "Enter", "Enter")
	term.await("Sow them in March.", ".and keep them warm")
	checkByOverview(t, wire)
}

func TestSlrn(t *testing.T) {
	group, port, wire := startNews(t)
	term := startTerminal(t, map[string]string{
		"newsrc":  group + ":\n",
		".slrnrc": "set hostname \"box.example\"\nset use_metamail 0\nset query_read_group_cutoff 0\n",
	}, "slrn", "--nntp", "-h", "127.0.0.1", "-p", port, "-f", "newsrc")
	term.await(group)
	term.press("Space")
	term.await("(group settings)", "Tomatoes", "Cucumbers")
	term.lacks("Regretted")
	term.press("s", "Tomatoes", "Enter", "Space")
	term.await("Sow them in March.", ".and keep them warm")
	checkByOverview(t, wire)
}
