//go:build slow

// Package disk_test runs the built box on real file systems that fill up, lose power and go bad.
package disk_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the parallel tests mostly wait
	rig.Main(m)
}

const config = articletest.CheapNode + "require_peer_auth = false\n"

func start(t *testing.T, dir string) *rig.Process {
	t.Helper()
	return rig.StartBox(t, rig.Node{Dir: dir, Config: config})
}

func dial(t *testing.T, box *rig.Process) *onntp.Client {
	t.Helper()
	c, err := onntp.Dial(t.Context(), onntp.Direct, box.Addr, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// corpus is a group's manifest, and then n posts of about size octets.
func corpus(t *testing.T, name string, n, size int) []*article.Article {
	author := articletest.Key("author")
	all := []*article.Article{articletest.Manifest(t, author, name, time.Now(), "")}
	for i := range n {
		all = append(all, articletest.Post(t, author, all[0].Group, time.Now(), fmt.Sprint(i, strings.Repeat("a line of text\n", size/16))))
	}
	return all
}

func postAll(t *testing.T, c *onntp.Client, articles []*article.Article) {
	t.Helper()
	for _, a := range articles {
		if err := c.Post(a.Raw); err != nil {
			t.Fatal(err)
		}
	}
}

// lacking gives the articles that the box does not serve. Altered bytes fail the test.
func lacking(t *testing.T, c *onntp.Client, articles []*article.Article) (lost []*article.Article) {
	t.Helper()
	for _, a := range articles {
		switch raw, err := c.Article(a.ID.String()); {
		case errors.Is(err, onntp.ErrNoArticle):
			lost = append(lost, a)
		case err != nil || !bytes.Equal(raw, a.Raw):
			t.Fatalf("%s is served as %.200q, %v", a.ID, raw, err)
		}
	}
	return lost
}

func takeThis(c *onntp.Client, a *article.Article, code int) error {
	if err := errors.Join(c.Send("TAKETHIS "+a.ID.String()), c.SendBlock(a.Raw)); err != nil {
		return err
	}
	_, err := c.Expect(code)
	return err
}

func showKey(t *testing.T, dir string) string {
	t.Helper()
	return rig.Run(t, rig.Box(t, "run", "--data", dir, "--show-key"))
}
