//go:build slow

package bench

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
)

const (
	groupCount, authorCount = 200, 300
	// A batch is made on one core, and its replies answer its own posts.
	batchSize  = 1000
	lineLength = 71
)

// post is an article, and no more of it than a load needs.
type post struct {
	id    article.ID
	group string
	raw   []byte
}

// corpus makes articles of 1.7 KB on average, in groups of Zipf's popularity. Half are replies.
type corpus struct {
	authors []keys.Private
	// groups has the most popular first, and shares the sum of the weights up to each.
	groups []string
	shares []float64
	lines  []string
}

func newCorpus() *corpus {
	c, sum := &corpus{lines: prose(seeded("prose"))}, 0.0
	for i := range authorCount {
		c.authors = append(c.authors, articletest.Key(fmt.Sprint("author ", i)))
	}
	for i := range groupCount {
		sum += 1 / float64(i+1)
		c.groups, c.shares = append(c.groups, manifest.GroupID(groupName(i), c.authors[i].Public())), append(c.shares, sum)
	}
	return c
}

func groupName(i int) string { return fmt.Sprintf("bench.g%03d", i) }

func seeded(name string) *rand.Rand { return rand.New(rand.NewChaCha8(sha256.Sum256([]byte(name)))) }

// prose gives lines of invented words, of which one in a hundred needs dot-stuffing.
func prose(random *rand.Rand) []string {
	const letters = "eeeeeettttaaaaoooiiinnnssshhrrddllcumwfgypbvk"
	lines := make([]string, 4096)
	for i := range lines {
		line := make([]byte, 0, 80)
		if random.IntN(100) == 0 {
			line = append(line, '.')
		}
		for len(line) < lineLength-5 {
			for range 2 + random.IntN(8) {
				line = append(line, letters[random.IntN(len(letters))])
			}
			line = append(line, ' ')
		}
		lines[i] = strings.TrimSpace(string(line))
	}
	return lines
}

// body is near 1 KB, but for one in 200 of 4 to 60 KB.
func (c *corpus) body(random *rand.Rand) string {
	size := min(900*math.Exp(0.7*random.NormFloat64()), 3400)
	if random.IntN(200) == 0 {
		size = 4000 * math.Pow(15, random.Float64())
	}
	var body strings.Builder
	for range max(1, int(math.Round(size/lineLength))) {
		body.WriteString(c.lines[random.IntN(len(c.lines))])
		body.WriteString("\r\n")
	}
	return body.String()
}

// seal is article.Sign without its check of the result, which is the servers' work here.
// With a signer who is not the author, all but the signature is right.
func seal(draft article.Message, author keys.Public, signer keys.Private) post {
	m := draft.With("Author-Key", author.String())
	canonical := m.Canonical()
	signature := signer.Sign(keys.ForArticle, canonical)
	sum := keys.Hash("UNSEENET-MSGID-1", canonical, signature[:])
	id := article.ID(sum[:len(article.ID{})])
	// Neither can fail: the search is never called off, and the headers are single lines.
	stamp, _ := postage.Solve(context.Background(), canonical, postage.Floor)
	raw, _ := m.With("Signature", signature.String()).With(postage.Header, stamp).With("Message-ID", id.String()).Bytes()
	return post{id, m.Get("Newsgroups"), raw}
}

func (c *corpus) forgery() post {
	return seal(articletest.Draft(c.groups[0], time.Now(), "Forged", "From: Forger", "Subject: Forged"), c.authors[0].Public(), c.authors[1])
}

func founding(owner keys.Private, name string, kind manifest.Type, date time.Time) post {
	fields := canon.Object().With("v", canon.Int(1)).With("name", canon.String(name)).With("serial", canon.Int(1)).
		With("type", canon.String(string(kind))).With("owner", canon.String(owner.Public().String())).
		With("min_pow", canon.Int(0)).With("retention_days", canon.Int(90))
	group := manifest.GroupID(name, owner.Public())
	if manifest.IsKeyBound(group) {
		fields = fields.With("expires", canon.String(manifest.FormatExpires(article.Rounded(date).Add(manifest.MaxLifetime))))
	}
	return seal(manifest.Draft(group, fields, date), owner.Public(), owner)
}

// manifests found the groups, and come before any post.
func (c *corpus) manifests(date time.Time) (all []post) {
	for i := range groupCount {
		all = append(all, founding(c.authors[i], groupName(i), manifest.Open, date))
	}
	return all
}

// series is a run of posts that shares none with one of another name.
type series struct {
	name string
	// inboxes are key-bound groups of as many keys, spread evenly among the posts.
	posts, inboxes int
	// The dates rise from first, over span.
	first time.Time
	span  time.Duration
	// perKey, if set, gives every so many posts a new key in place of the authors'.
	perKey int
}

// take gives a whole series, dated now.
func (c *corpus) take(s series) []post {
	s.first = time.Now()
	return slices.Concat(slices.Collect(c.stream(s))...)
}

// stream makes a series on all cores, and holds only a batch for each.
func (c *corpus) stream(s series) iter.Seq[[]post] {
	return func(yield func([]post) bool) {
		var ahead []chan []post
		for next := 0; next < s.posts || len(ahead) > 0; ahead = ahead[1:] {
			for ; next < s.posts && len(ahead) < runtime.NumCPU(); next += batchSize {
				made, from := make(chan []post, 1), next
				go func() { made <- c.batch(s, from) }()
				ahead = append(ahead, made)
			}
			if !yield(<-ahead[0]) {
				return
			}
		}
	}
}

func (c *corpus) batch(s series, from int) (batch []post) {
	random, latest := seeded(fmt.Sprint(s.name, " ", from)), map[int]article.ID{}
	inboxesBefore := func(n int) int64 { return int64(n) * int64(s.inboxes) / int64(s.posts) }
	for n := from; n < min(from+batchSize, s.posts); n++ {
		date := s.first.Add(s.span / time.Duration(s.posts) * time.Duration(n))
		group, _ := slices.BinarySearch(c.shares, random.Float64()*c.shares[groupCount-1])
		who := random.IntN(authorCount)
		draft := article.Draft(c.groups[group], date, c.body(random),
			article.Header{Name: "From", Value: fmt.Sprint("Author ", who)},
			article.Header{Name: "Subject", Value: fmt.Sprintf("%s %d %.30s", s.name, n, c.lines[random.IntN(len(c.lines))])})
		if parent, ok := latest[group]; ok && random.IntN(2) == 0 {
			draft = draft.With("References", parent.String())
		}
		author := c.authors[who]
		if s.perKey > 0 {
			author = articletest.Key(fmt.Sprint("stranger ", n/s.perKey))
		}
		p := seal(draft, author.Public(), author)
		batch, latest[group] = append(batch, p), p.id
		for i := inboxesBefore(n); i < inboxesBefore(n+1); i++ {
			batch = append(batch, inbox(s.name, i, date))
		}
	}
	return batch
}

func inbox(series string, i int64, date time.Time) post {
	return founding(articletest.Key(fmt.Sprint(series, " ", i)), manifest.InboxName, manifest.Inbox, date)
}

// tapped shows each post to see as it passes.
func tapped(batches iter.Seq[[]post], see func(post)) iter.Seq[[]post] {
	return func(yield func([]post) bool) {
		for batch := range batches {
			for _, p := range batch {
				see(p)
			}
			if !yield(batch) {
				return
			}
		}
	}
}

func idsOf(posts []post) []article.ID {
	ids := make([]article.ID, len(posts))
	for i, p := range posts {
		ids[i] = p.id
	}
	return ids
}

func octets(posts []post) (sum float64) {
	for _, p := range posts {
		sum += float64(len(p.raw))
	}
	return sum
}
