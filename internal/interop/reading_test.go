package interop_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
)

// readersBrowser is the owner's, on the reader's screens.
type readersBrowser struct {
	t      *testing.T
	client *http.Client
	base   string
}

func (b readersBrowser) open(path string) *html.Node {
	b.t.Helper()
	response, err := b.client.Get(b.base + path)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := html.Parse(io.LimitReader(response.Body, 1<<20))
	if err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatal(path, response.Status, err)
	}
	return page
}

func htmlAttribute(n *html.Node, name string) string {
	if at := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); at >= 0 {
		return n.Attr[at].Val
	}
	return ""
}

func htmlOfClass(root *html.Node, class string) (found []*html.Node) {
	for n := range root.Descendants() {
		if slices.Contains(strings.Fields(htmlAttribute(n, "class")), class) {
			found = append(found, n)
		}
	}
	return found
}

func htmlText(nodes ...*html.Node) string {
	var words []string
	for _, root := range nodes {
		for n := range root.Descendants() {
			if n.Type == html.TextNode {
				words = append(words, strings.Fields(n.Data)...)
			}
		}
	}
	return strings.Join(words, " ")
}

// posts gives a line for each on a screen, in the form of referenceRead.lines.
func (b readersBrowser) posts(path string) (lines []string) {
	var author string
	for _, post := range htmlOfClass(b.open(path), "post") {
		if named := htmlOfClass(post, "author"); !strings.Contains(htmlAttribute(post, "class"), "follows") {
			author = strings.Replace(htmlText(named[0]), "with the fingerprint ", "", 1)
		}
		lines = append(lines, fmt.Sprintf("<%s@unseenet> %s: %s [%s]", strings.TrimPrefix(htmlAttribute(post, "id"), "p-"),
			author, htmlText(htmlOfClass(post, "prose")...), htmlText(htmlOfClass(post, "reaction")...)))
	}
	return lines
}

// referenceRead is what the client's `read` prints.
type referenceRead struct {
	Group string
	Posts []struct {
		ID                  string      `json:"message_id"`
		Key                 keys.Public `json:"author_key"`
		From, Subject, Body string
		Depth               int
		References          []string
		Reactions           map[string]int
	}
}

// lines gives one for each post, and the subjects of the threads.
func (read referenceRead) lines() (lines, subjects []string) {
	for i, p := range read.Posts {
		var reactions []string
		for emoji, count := range p.Reactions {
			reactions = append(reactions, fmt.Sprint(emoji, " ", count))
		}
		// The client leaves an edited first post after its earlier replies, against UN-RFC 0042 section 4.2.
		for p.Depth == 0 && i > 0 && slices.Contains(read.Posts[i-1].References, p.ID) {
			i--
		}
		lines = slices.Insert(lines, i, fmt.Sprintf("%s %s %s: %s [%s]", p.ID, p.From, p.Key.Fingerprint(), strings.TrimSpace(p.Body), strings.Join(reactions, " ")))
		if p.Depth == 0 {
			subjects = append(subjects, p.Subject)
		}
	}
	return lines, subjects
}

func TestThePageShowsWhatTheReferenceClientReads(t *testing.T) {
	t.Parallel()
	page := rig.FreeAddr(t)
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Args: []string{"--http", page}})
	browser := readersBrowser{t, box.Claim(t), "http://" + page}
	var reads [2]referenceRead
	if err := json.Unmarshal([]byte(rig.Run(t, rig.Reference(t, "python", "-B", "testdata/reading.py", t.TempDir(), box.Addr))), &reads); err != nil {
		t.Fatal(err)
	}
	group, room := reads[0].Group, reads[1].Group

	want, wantSubjects := reads[0].lines()
	list := browser.open("/read/g/" + group)
	var got, subjects []string
	for n := range htmlOfClass(list, "threads")[0].Descendants() {
		if n.Type == html.ElementNode && n.Data == "a" {
			got, subjects = append(got, browser.posts(htmlAttribute(n, "href"))...), append(subjects, htmlText(htmlOfClass(n, "clip")[0]))
		}
	}
	if len(want) != 4 || !slices.Equal(got, want) || !slices.Equal(subjects, wantSubjects) {
		t.Errorf("the page shows %q\n%s\nand the reference %q\n%s", subjects, strings.Join(got, "\n"), wantSubjects, strings.Join(want, "\n"))
	}
	textHolds(t, htmlText(htmlOfClass(list, "pins")...), "Ripe plums", "Read this first")

	want, _ = reads[1].lines()
	if got = browser.posts("/read/g/" + room); len(want) != 2 || !slices.Equal(got, want) {
		t.Errorf("the page shows\n%s\nand the reference\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if log := box.Output(); strings.Contains(log, "alt.plums") || strings.Contains(log, strings.Trim(reads[0].Posts[0].ID, "<>")) {
		t.Errorf("the log says what was read:\n%s", log)
	}
}
