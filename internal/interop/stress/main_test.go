//go:build slow

// Package stress_test shows that the built box goes on serving, in bounded
// memory, whatever its connections do.
package stress_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	ceilingMiB = 150
	// patience only tells served from starved. The waits that were seen are logged.
	patience = 45 * time.Second

	config = articletest.CheapNode + `
[blobs]
enabled = true
max_size = 4194304

[[peer]]
name = "friend"
address = "127.0.0.1:1"
password = "secret"
groups = "!*"
pull = ""
`
	login = "AUTHINFO USER friend\r\nAUTHINFO PASS secret\r\n"
)

// box is a running box with a group, and in it a small and a large article.
type box struct {
	*rig.Process
	t            *testing.T
	group        string
	small, large *article.Article
	signed       int
}

func startBox(t *testing.T) *box {
	t.Helper()
	b := &box{Process: rig.StartBox(t, rig.Node{Config: config, Plain: true}), t: t}
	m := articletest.Manifest(t, articletest.Key("owner"), "alt.test", time.Now(), `"attachments":{"max_size":4194304}`)
	b.group = m.Group
	b.small, b.large = b.sign(1000), b.sign(58000)
	c := b.client()
	for _, a := range []*article.Article{m, b.small, b.large} {
		must(t, c.Post(a.Raw))
	}
	c.Close()
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *box) client() *onntp.Client {
	b.t.Helper()
	c, err := onntp.Dial(b.t.Context(), onntp.Direct, b.Addr, patience)
	must(b.t, err)
	return c
}

func (b *box) peer() *onntp.Client {
	b.t.Helper()
	c := b.client()
	b.ask(c, "AUTHINFO USER friend", 381)
	b.ask(c, "AUTHINFO PASS secret", 281)
	return c
}

func (b *box) ask(c *onntp.Client, command string, code int) {
	b.t.Helper()
	_, err := c.Ask(command, code)
	must(b.t, err)
}

func (b *box) expect(c *onntp.Client, code int) {
	b.t.Helper()
	_, err := c.Expect(code)
	must(b.t, err)
}

// lines gives about so many octets of text.
func lines(size int) string { return strings.Repeat(strings.Repeat("x", 78)+"\r\n", size/80) }

// sign makes an article that is new, with a body of about so many octets.
func (b *box) sign(size int, headers ...string) *article.Article {
	b.signed++
	return articletest.Post(b.t, articletest.Key("owner"), b.group, time.Now(), fmt.Sprint(b.signed, "\r\n", lines(size)), headers...)
}

// attach makes an article that carries data, and pays for it.
func (b *box) attach(data []byte) *article.Article {
	id := blob.ID(data)
	draft := articletest.Draft(b.group, time.Now(), "See the file.", "From: Ann", "Subject: A file",
		fmt.Sprint("Blobs: ", id, "=", len(data)), fmt.Sprint("Attachment-1: ", id, "; type=text/plain; size=", len(data)))
	a, err := article.Sign(b.t.Context(), draft, articletest.Key("owner"), 19)
	must(b.t, err)
	return a
}

// serves checks that a reader, a poster and a peer are all served, and gives the longest wait.
func (b *box) serves() (longest time.Duration) {
	b.t.Helper()
	posts, feed := []*article.Article{b.sign(1000), b.sign(58000)}, []*article.Article{b.sign(1000), b.sign(1000), b.sign(30000)}
	began := time.Now()
	lap := func() { longest, began = max(longest, time.Since(began)), time.Now() }

	c := b.client()
	defer c.Close()
	lap()
	for _, a := range posts {
		must(b.t, c.Post(a.Raw))
		lap()
	}
	p := b.peer()
	defer p.Close()
	for _, a := range feed {
		must(b.t, p.Send(fmt.Sprint("TAKETHIS ", a.ID)))
		must(b.t, p.SendBlock(a.Raw))
	}
	for range feed {
		b.expect(p, 239)
	}
	lap()
	for _, a := range append(posts, feed...) {
		if raw, err := c.Article(a.ID.String()); err != nil || string(raw) != string(a.Raw) {
			b.t.Fatalf("%s did not come back as it was sent: %v", a.ID, err)
		}
		lap()
	}
	g, err := c.Group(b.group)
	must(b.t, err)
	rows := 0
	must(b.t, c.List(fmt.Sprint("OVER ", g.High-4, "-"), 224, 5, func(string) error { rows++; return nil }))
	if lap(); rows != 5 {
		b.t.Fatalf("OVER gave %d rows of 5", rows)
	}
	return longest
}

// staysSmall checks the peak of resident memory, and the size of the log.
func (b *box) staysSmall() {
	b.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.Pid()))
	must(b.t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(peak, &kib)
	must(b.t, err)
	b.t.Logf("peak RSS %d MiB", kib>>10)
	if kib >= ceilingMiB<<10 {
		b.t.Errorf("the ceiling is %d MiB", ceilingMiB)
	}
	if log := b.Output(); strings.Count(log, "\n") > 20 || strings.Contains(log, "panic") || strings.Contains(log, b.group) {
		b.t.Error("the log is flooded, shows a panic or names a group")
	}
}
