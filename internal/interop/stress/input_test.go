//go:build slow

package stress_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
)

// answers sends text, and gives the code of each line that comes back until the box hangs up.
func (b *box) answers(text io.Reader) string {
	b.t.Helper()
	conn, err := net.Dial("tcp", b.Addr)
	must(b.t, err)
	defer conn.Close()
	must(b.t, conn.SetDeadline(time.Now().Add(patience)))
	go func() { _, _ = io.Copy(conn, text) }()
	var codes []string
	for r := bufio.NewScanner(conn); r.Scan(); {
		codes = append(codes, fmt.Sprintf("%.3s", r.Text()))
	}
	return strings.Join(codes, " ")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestTooMuchInput(t *testing.T) {
	b := startBox(t)
	for opening, codes := range map[string][2]string{ // before the input, and for one that ends
		"POST\r\n": {"200 340", "441"}, takeThis: {"200 381 281", "439"}, iHave: {"200 381 281 335", "437"},
		"TAKETHIS <stranger>\r\n": {"200", "439"}, "XUN-MANIFESTS\r\n": {"200", "501"}, "XUN-RECONCILE\r\n": {"200", "501"},
		"": {"200", "501 500"}, // the dot is one more command
	} {
		oversize := strings.NewReader(opening + strings.Repeat("x", 5<<20) + "\r\n.\r\nDATE\r\nQUIT\r\n")
		if got, want := b.answers(oversize), codes[0]+" "+codes[1]+" 111 205"; got != want {
			t.Errorf("oversize after %q: got %s, want %s", opening, got, want)
		}
		if got, want := b.answers(io.MultiReader(strings.NewReader(opening), endless{})), codes[0]+" 400"; got != want {
			t.Errorf("endless after %q: got %s, want %s", opening, got, want)
		}
	}
	b.serves()
	b.staysSmall()
}

func TestWildmatsWithManyStars(t *testing.T) {
	b := startBox(t)
	c := b.client()
	defer c.Close()
	must(t, c.Post(articletest.Manifest(t, articletest.Key("owner"), strings.Repeat("a", 128), time.Now(), "").Raw))
	none := func(line string) error { return fmt.Errorf("listed %s", line) }
	for _, pattern := range []string{strings.Repeat("*a", 60) + "!", strings.Repeat("*", 400) + "!", strings.Repeat("*?", 200)} {
		must(t, c.List("LIST ACTIVE "+pattern, 215, 1, none))
		must(t, c.List("NEWNEWS "+pattern+" 19700101 000000", 230, 1, none))
	}
}

// badManifests are well signed. Their bodies are nested too deeply, or have a field of the wrong type.
func badManifests(t *testing.T) (nested, mistyped []*article.Article) {
	owner := articletest.Key("owner")
	for i, nest := range []string{"[", `{"a":`} {
		group := manifest.GroupID(fmt.Sprint("alt.nested", i), owner.Public())
		nested = append(nested, articletest.Control(t, owner, group, time.Now(), "manifest", strings.Repeat(nest, 60000/len(nest))))
	}
	for _, field := range []string{
		"serial", "type", "title", "description", "min_pow", "min_ripe", "retention_days", "moderators", "writers",
		"banned", "expires", "local", "low_latency", "view", "attachments", "reactions", "max_pins",
	} {
		for _, value := range []string{`null`, `-1`, `99999999999999999999`, `"x"`, `[[]]`, `{"a":[1]}`} {
			name := fmt.Sprint("alt.mistyped", len(mistyped))
			mistyped = append(mistyped, articletest.Manifest(t, owner, name, time.Now(), fmt.Sprintf("%q:%s", field, value)))
		}
	}
	return nested, mistyped
}

func TestBadManifestsDoNoHarmThenOrLater(t *testing.T) {
	b := startBox(t)
	nested, mistyped := badManifests(t)
	c := b.client()
	defer c.Close()
	for _, m := range nested {
		if err := c.Post(m.Raw); article.ReasonOf(err) != article.Syntax {
			t.Errorf("%s: %v", m.Group, err)
		}
	}
	// The network relays some of these, so either verdict will do.
	var taken []string
	for _, m := range mistyped {
		if err := c.Post(m.Raw); err == nil {
			taken = append(taken, m.Group)
		} else if article.ReasonOf(err) == "" || article.ReasonOf(err) == article.Later {
			t.Fatalf("%s: %v", m.Body, err)
		}
	}
	b.staysSmall()

	b.Stop()
	b.Process = rig.StartBox(t, b.Node)
	c = b.client()
	defer c.Close()
	listed := 0
	must(t, c.List("LIST NEWSGROUPS alt.mistyped*", 215, len(taken), func(string) error { listed++; return nil }))
	if listed != len(taken) {
		t.Errorf("%d groups were taken, and %d are listed", len(taken), listed)
	}
	for _, group := range taken {
		if err := c.Post(articletest.Post(t, articletest.Key("ann"), group, time.Now(), "Hello").Raw); err != nil && article.ReasonOf(err) == "" {
			t.Fatalf("a post in %s: %v", group, err)
		}
	}
	b.serves()
	b.staysSmall()
}
