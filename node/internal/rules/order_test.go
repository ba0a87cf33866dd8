package rules_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

// history writes what an owner and an author might: posts, edits from two
// devices, cancels, pins, unpins, pages and manifests.
func (f *fixture) history(random *rand.Rand) (all []*article.Article) {
	var threads, pages [][]*article.Article // versions, newest first
	markers := map[article.ID][]*article.Article{}
	version := func(known []*article.Article, make func(...string) *article.Article) []*article.Article {
		var headers []string
		if seen := known[min(len(known), random.IntN(2)):]; len(seen) > 0 { // perhaps without the newest
			headers = append(headers, naming("Supersedes", seen...))
		}
		all = append(all, make(headers...))
		return append([]*article.Article{all[len(all)-1]}, known...)
	}
	for range 3 {
		threads, pages = append(threads, []*article.Article{f.post("author")}), append(pages, nil)
		all = append(all, threads[len(threads)-1][0])
	}
	for range 20 {
		f.pass(time.Duration(random.IntN(2)) * time.Hour)
		i := random.IntN(len(threads))
		first := threads[i][len(threads[i])-1]
		switch random.IntN(8) {
		case 0, 1:
			headers := []string{naming("Supersedes", threads[i][min(len(threads[i])-1, random.IntN(2)):]...)}
			threads[i] = append([]*article.Article{f.post("author", headers...)}, threads[i]...)
			all = append(all, threads[i][0])
		case 2:
			all = append(all, f.control([]string{"author", "owner"}[random.IntN(2)], "cancel", threads[i][0]))
		case 3, 4:
			markers[first.ID] = version(markers[first.ID], func(headers ...string) *article.Article {
				return f.control("owner", []string{"pin", "pin", "unpin"}[random.IntN(3)], first, headers...)
			})
		case 5, 6:
			pages[i] = version(pages[i], func(headers ...string) *article.Article {
				return f.post("owner", append(headers, fmt.Sprint("Page: p", i))...)
			})
		default:
			all = append(all, f.site(fmt.Sprintf(`,"max_pins":%d,"max_pages":%d`, 1+random.IntN(2), 1+random.IntN(2))))
		}
	}
	return all
}

func (f *fixture) site(more string) *article.Article {
	return f.manifest("site", `"type":"channel","view":"pages","posters":[`+keyOf("author")+`]`+more)
}

// served describes a node now, and once all but its state has expired.
func (f *fixture) served(all []*article.Article) (now, later []article.ID) {
	list := func() (ids []article.ID) {
		for _, a := range all {
			if _, err := f.Store.Entry(a.ID); err == nil {
				ids = append(ids, a.ID)
			}
		}
		return ids
	}
	now = list()
	f.pass(100 * day)
	f.maintain()
	return now, list()
}

func TestOrderOfArrivalDoesNotMatter(t *testing.T) {
	sites := func(s *settings.Settings) { s.Sites = settings.Accept }
	for seed := range uint64(25) {
		random, writer := rand.New(rand.NewPCG(seed, 0)), newFixture(t, sites)
		group, all := writer.site(""), writer.history(random)
		writer.take(group)
		writer.Take(t, all...)
		reader := newFixture(t, sites)
		reader.clock.Store(writer.clock.Load())
		reader.take(group)
		for _, i := range random.Perm(len(all)) {
			reader.Judge.Accept(t.Context(), rules.Origin{Peer: true, Pulled: true}, all[i].Raw)
		}
		wantNow, wantLater := writer.served(all)
		if now, later := reader.served(all); !slices.Equal(now, wantNow) || !slices.Equal(later, wantLater) {
			t.Errorf("seed %d: in another order a node serves %d and keeps %d, not %d and %d", seed, len(now), len(later), len(wantNow), len(wantLater))
		}
	}
}
