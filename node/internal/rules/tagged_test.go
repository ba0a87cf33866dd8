package rules_test

import (
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

func TestRFC0052Section6_FormAlone(t *testing.T) {
	f := newFixture(t)
	f.manifests(accepted, `"tags":["politics","økonomi"],"languages":["da","fil"]`)
	f.manifests(article.Syntax, `"tags":[]`, `"tags":"politics"`, `"tags":["Linux"]`, `"tags":[7]`, `"tags":["a","a"]`,
		`"languages":[]`, `"languages":["da-DK"]`, `"languages":["da","en","de","sv","no"]`)
	f.take(f.manifest("alt.test", `"view":"feed","tags":["sexual"]`))
	// Taken at the least postage and served, like any other.
	post := f.take(f.post("author", "Tags: gore, spoiler,3d", "Content-Language: en, da"))
	f.serves(true, post, f.take(f.post("author", "Tags:", "Content-Language:")))
	f.want(article.Syntax, f.post("author", "Tags: two words"))
	f.want(article.Syntax, f.post("author", "Content-Language: en-GB"))
	f.want(article.Syntax, f.react("reader", "👍", post, "Tags: politics"))
	f.take(articletest.Post(t, articletest.Key("author"), f.group, f.now(), "#Not a #c++ tag"))
	f.take(f.control("owner", "pin", post, "Tags: Nobody Reads These"))
}
