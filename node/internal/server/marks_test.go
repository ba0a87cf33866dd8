package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

// marking names posts, as a report and as labels. more has further members of the body.
func (f *fixture) marking(channel, more string, posts ...string) *article.Article {
	var entries []string
	for _, post := range posts {
		entries = append(entries, fmt.Sprintf(`{"group":%q,"id":%q,"labels":["gore"],"reason":"spam"}`, f.group, post))
	}
	body := `{"posts":[` + strings.Join(entries, ",") + `],"v":1` + more + "}"
	return articletest.Post(f.t, articletest.Key("owner"), channel, f.now(), body, "Content-Type: application/json")
}

func (f *fixture) forAnHour(key string) string {
	return fmt.Sprintf(`,"keys":[{"key":%q,"reason":"spam","until":%q}]`, key, manifest.FormatExpires(f.now().Add(time.Hour)))
}

func (c caller) marks(lines []string, want ...*article.Article) {
	c.t.Helper()
	var listed []string
	for _, a := range want {
		listed = append(listed, a.ID.String()+" "+a.Group)
	}
	c.list("XUN-MARKS\r\n"+strings.Join(append(lines, "."), "\r\n"), fmt.Sprint("297 ", len(want), " articles"), listed...)
}

func madeUpID(n int) string { return article.ID{byte(n), byte(n >> 8), byte(n >> 16), 1}.String() }

func TestRFC0053Section7_1_Lookup(t *testing.T) {
	f := start(t)
	labels, reports := f.create("labels", `"type":"channel"`).Group, f.create("reports", `"type":"channel"`).Group
	one, two, spammer := f.add("one").ID.String(), f.add("two").ID.String(), articletest.Key("spammer").Public().String()
	both := f.marking(labels, "", one, two, unknownID)
	f.pass(time.Hour)
	ofKey := f.marking(reports, f.forAnHour(spammer))
	f.pass(10 * time.Minute)
	ofTwo := f.marking(reports, "", two)
	f.Take(t, ofTwo, both, ofKey, f.marking(f.group, "", one))
	c := f.dial()
	c.ask("CAPABILITIES", "101 ")
	if !strings.Contains(c.block(), "\nUNSEENET-MARKS 256\r\n") {
		t.Error("the command is not among the capabilities")
	}
	all := []string{"channel " + labels, "channel " + reports, "channel " + f.group, "channel labels@aaaaaaaaaaaaaaaa"}
	c.marks(append(all, "post "+one, "post "+two, "key "+spammer, "post <elsewhere@example.org>"), ofTwo, ofKey, both)
	c.marks(append(all, "post "+one), both)
	c.marks(append(all, "post "+unknownID), both)
	c.marks([]string{"channel " + reports, "post " + one})
	c.marks([]string{"post " + two})
	f.control(reports, "cancel "+ofTwo.ID.String())
	c.marks(append(all, "post "+two), both)
}

func TestRFC0053Section7_2_EntriesEndWithTheirPosts(t *testing.T) {
	f := start(t)
	reports := f.create("reports", `"type":"channel"`).Group
	one, two, spammer := f.add("one").ID.String(), f.add("two").ID.String(), articletest.Key("spammer").Public().String()
	ofKey, ofBoth := f.marking(reports, f.forAnHour(spammer)), f.marking(reports, "", one, two)
	f.Take(t, ofKey, ofBoth)
	c, lines := f.dial(), []string{"channel " + reports, "post " + one, "key " + spammer}
	f.control(f.group, "cancel "+one)
	c.marks(lines, ofBoth, ofKey)
	f.control(f.group, "cancel "+two)
	c.marks(lines, ofKey)
	f.pass(time.Hour)
	c.marks(lines)
}

func TestRFC0053Section7_1_Limits(t *testing.T) {
	f := start(t)
	labels := f.create("labels", `"type":"channel"`).Group
	var all []*article.Article
	for i := range maxMarksListed + 1 {
		all = append(all, f.marking(labels, fmt.Sprint(`,"n":`, i), madeUpID(i%200)))
	}
	f.Take(t, all...)
	slices.Reverse(all)
	lines := []string{"channel " + labels}
	for i := range maxMarksAsked - 1 {
		lines = append(lines, "post "+madeUpID(i))
	}
	c := f.dial()
	c.marks(lines, all[:maxMarksListed]...)
	for _, request := range []string{
		strings.Join(append(lines, "post "+unknownID), "\r\n"), strings.Repeat("x", 200_000), lines[1] + "\r\n" + lines[1],
		"post", "post that", "key nobody", "group " + labels, lines[1] + " more", "",
	} {
		c.ask("XUN-MARKS\r\n"+request+"\r\n.", "501 ")
	}
	c.ask("DATE", "111 ")
}

func FuzzMarksRequest(f *testing.F) {
	f.Add("channel labels@aaaaaaaaaaaaaaaa\r\npost " + unknownID + "\r\nkey " + articletest.Key("a").Public().String() + "\r\n")
	f.Fuzz(func(t *testing.T, request string) {
		q, err := parseQuestion(request)
		if err == nil && len(q.channels)+len(q.posts)+len(q.keys) > maxMarksAsked+1 || err != nil && strings.ContainsAny(err.Error(), "\r\n") {
			t.Fatalf("%+v, %v", q, err)
		}
	})
}

// BenchmarkMarks asks about a page of 100 posts, 10 of them labelled, in channels of two sizes.
func BenchmarkMarks(b *testing.B) {
	const perArticle = 50
	for _, articles := range []int{10, 2000} {
		f := start(b)
		labels := f.create("labels", `"type":"channel"`).Group
		request := "XUN-MARKS\r\nchannel " + labels + "\r\n"
		var all []*article.Article
		for i := range articles {
			var posts []string
			for n := range perArticle {
				posts = append(posts, madeUpID(i*perArticle+n))
			}
			all = append(all, f.marking(labels, "", posts...))
		}
		f.Take(b, all...)
		for i := range 10 {
			request += "post " + madeUpID(i*perArticle) + "\r\n"
		}
		for i := range 90 {
			request += "post " + madeUpID(1<<20+i) + "\r\n"
		}
		b.Run(fmt.Sprint(articles*perArticle, " labels"), func(b *testing.B) {
			c := f.dial()
			for c.t = b; b.Loop(); c.block() {
				c.ask(request+".", "297 10 articles")
			}
		})
	}
}

func TestAFloodedChannelIsReadOnlySoFar(t *testing.T) {
	const perArticle = 128
	f := start(t)
	flooded, quiet := f.create("labels", `"type":"channel"`).Group, f.create("reports", `"type":"channel"`).Group
	var posts []string
	lines := []string{"channel " + flooded, "channel " + quiet}
	for i := range perArticle {
		posts, lines = append(posts, madeUpID(i)), append(lines, "post "+madeUpID(i))
	}
	last, reported := f.marking(flooded, "", unknownID), f.marking(quiet, "", unknownID)
	all, lines := []*article.Article{reported}, append(lines, "post "+unknownID)
	for i := range maxMarksInChannel / perArticle {
		all = append(all, f.marking(flooded, fmt.Sprint(`,"n":`, i), posts...))
	}
	f.Take(t, all[:len(all)-1]...)
	f.Take(t, last)
	c, want := f.dial(), append(slices.Clone(all[:len(all)-1]), last)
	slices.Reverse(want)
	c.marks(lines, want...)
	f.Take(t, all[len(all)-1])
	slices.Reverse(all)
	c.marks(lines, all...)
}
