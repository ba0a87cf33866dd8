package manifest_test

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

func founded() time.Time       { return time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC) }
func onDay(n int) time.Time    { return founded().AddDate(0, 0, n) }
func quoted(who string) string { return `"` + articletest.Key(who).Public().String() + `"` }

func genesis(t testing.TB, fields string) articletest.Council {
	return articletest.NewCouncil(articletest.Unpaid(t), "unseenet.lists", founded(), fields, "ann", "bo", "cy")
}

// foundingUntil is the field of a founding period that ends on a day.
func foundingUntil(day int, more string) string {
	return fmt.Sprintf(`"council":{"founding":{"founder":%s,"size":9,"until":%q%s}}`, quoted("founder"), manifest.FormatExpires(onDay(day)), more)
}

func parseCouncil(c articletest.Council) (*manifest.Manifest, error) {
	return manifest.Parse(c.Copies(founded(), "ann")[0])
}

// follow counts a chain, and gives the quorum of its last manifest, or why that can never count.
func follow(t *testing.T, chain ...articletest.Council) (q manifest.Quorum, err error) {
	t.Helper()
	var before *manifest.Council
	for i, c := range chain {
		m, parseErr := parseCouncil(c)
		if err != nil || parseErr != nil {
			t.Fatalf("before manifest %d: %v %v", i+1, err, parseErr)
		}
		if before == nil {
			q, err = m.Council.Genesis()
		} else {
			q, err = m.Council.Following(before, q.LastAdmission)
		}
		before = m.Council
	}
	return q, err
}

// The octets are spelt out from the text, so that no fault can hide in what builds and reads alike.
func TestRFC0054Section3Fingerprint(t *testing.T) {
	member := func(who string) string {
		return `{"full":true,"joined":"2026-11-01T00:00:00Z","key":` + quoted(who) + `}`
	}
	body := `{"council":{"date":"2026-11-01T00:00:00Z","members":[` + member("ann") + `,` + member("bo") + `,` + member("cy") +
		`],"seq":1},"name":"unseenet.lists","serial":1,"title":"Rådet","type":"channel","v":1}`
	sum := sha256.Sum256([]byte("UNSEENET-COUNCIL-1\x00" + body))
	c := genesis(t, `"title":"Rådet"`)
	if want := "unseenet.lists@" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10])); c.Group != want {
		t.Errorf("the Group ID is %s, want %s", c.Group, want)
	}
	if a := c.Copies(founded(), "ann")[0]; a.Body != body+"\r\n" {
		t.Errorf("the body is %q", a.Body)
	}
	next, err := parseCouncil(c.Next(onDay(1)).With(`"council":{"prev":"` + base64.RawURLEncoding.EncodeToString(sum[:]) + `"}`))
	if err != nil || next.Council.Prev != sum {
		t.Errorf("prev is not read as the hash: %v", err)
	}
}

func TestRFC0054Section4Form(t *testing.T) {
	g := genesis(t, "")
	next, noObject := g.Next(onDay(1)), g
	noObject.Body = g.Body.With("council", canon.Int(1))
	council := func(size int) articletest.Council {
		names := []string{"ann"}
		for len(names) < size {
			names = append(names, fmt.Sprint(len(names)))
		}
		return articletest.NewCouncil(t, "x", founded(), "", names...)
	}
	for name, c := range map[string]articletest.Council{
		"a channel": g, "open": genesis(t, `"type":"open"`), "a room": genesis(t, `"type":"closed"`), "a second": next, "16 members": council(16),
		"unknown fields": genesis(t, `"lists":{},"council":{"later":1}`).WithMember("ann", "nick", canon.Int(1)),
		"nulls":          genesis(t, `"council":{"prev":null,"founding":null,"room":null}`),
		"succeeds":       genesis(t, `"council":{"succeeds":{"group":"a@aaaaaaaaaaaaaaaa","seq":3}}`),
		"three years":    genesis(t, foundingUntil(3*366, "")),
	} {
		if m, err := parseCouncil(c); err != nil || m.Council == nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, c := range map[string]articletest.Council{
		"moderated": genesis(t, `"type":"moderated"`), "an inbox": genesis(t, `"type":"inbox"`), "17 members": council(17),
		"key-bound":          articletest.NewCouncil(t, "names", founded(), `"expires":"2027-01-01T00:00:00Z"`, "ann", "bo"),
		"no object":          noObject,
		"another serial":     next.With(`"serial":3`),
		"serial as text":     next.With(`"serial":"2"`),
		"seq as a fraction":  next.With(`"council":{"seq":2.0}`),
		"a genesis' prev":    genesis(t, `"council":{"prev":"x"}`),
		"no prev":            next.With(`"council":{"prev":null}`),
		"a later succeeds":   next.With(`"council":{"succeeds":{}}`),
		"a local date":       genesis(t, `"council":{"date":"2026-11-01T00:00:00+01:00"}`),
		"no members":         genesis(t, `"council":{"members":[]}`),
		"a member twice":     next.Admit("ann"),
		"full as a number":   g.WithMember("bo", "full", canon.Int(1)),
		"by somebody":        g.WithMember("bo", "by", canon.String("me")),
		"negative sponsors":  genesis(t, `"council":{"sponsors":-1}`),
		"over three years":   genesis(t, foundingUntil(3*366+1, "")),
		"born renounced":     genesis(t, foundingUntil(9, `,"renounced":true`)),
		"a size of 17":       genesis(t, foundingUntil(9, `,"size":17`)),
		"a founder's member": genesis(t, foundingUntil(9, "")).WithMember("bo", "by", canon.String("founder")),
	} {
		if _, err := parseCouncil(c); article.ReasonOf(err) != article.Syntax {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := parseCouncil(g.With(`"owner":` + quoted("ann"))); article.ReasonOf(err) != article.Permission {
		t.Errorf("with an owner it is an owner's manifest, in a group that is not theirs: %v", err)
	}
}

func TestRFC0054Section4NoKeyIsTheOwner(t *testing.T) {
	m, err := parseCouncil(genesis(t, `"posters":[`+quoted("founder")+`]`).Next(onDay(30)).Admit("dee"))
	if err != nil {
		t.Fatal(err)
	}
	for who, want := range map[keys.Public][2]bool{
		{}:                                  {false, false},
		articletest.Key("ann").Public():     {true, true},
		articletest.Key("dee").Public():     {true, true},
		articletest.Key("founder").Public(): {true, false},
	} {
		if m.OwnedBy(who) || m.Moderates(who) || slices.Contains(m.Owners(), who) || [2]bool{m.Writes(who), m.PublishesLists(who)} != want {
			t.Errorf("%s has other powers than to write and publish: %v", who, want)
		}
	}
}

type chains map[string][]articletest.Council

func checkChains(t *testing.T, good, bad chains) {
	t.Helper()
	for name, chain := range good {
		if _, err := follow(t, chain...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, chain := range bad {
		if q, err := follow(t, chain...); err == nil || len(q.Voters) > 0 {
			t.Errorf("%s can count", name)
		}
	}
}

func TestRFC0054Section5Changes(t *testing.T) {
	g, roomy := genesis(t, ""), genesis(t, `"council":{"max_probation":2}`)
	dee, roomyDee, pair := g.Next(onDay(30)).Admit("dee"), roomy.Next(onDay(30)).Admit("dee"), g.Next(onDay(0)).Remove("cy")
	gone, late := dee.Next(onDay(31)).Remove("dee"), canon.String(manifest.FormatExpires(onDay(1)))
	checkChains(t, chains{
		"a genesis":                {g},
		"other fields, that day":   {g, g.Next(onDay(0)).With(`"title":"x","council":{"min_level":5}`)},
		"a removal":                {g, pair},
		"admission on day 30":      {g, dee},
		"a second, with room":      {roomy, roomyDee, roomyDee.Next(onDay(60)).Admit("eve")},
		"30 days after one gone":   {g, dee, gone, gone.Next(onDay(60)).Admit("eve")},
		"promotion after 180 days": {g, dee, dee.Next(onDay(210)).Promote("dee")},
	}, chains{
		"a genesis of one":          {articletest.NewCouncil(t, "x", founded(), "", "ann")},
		"a genesis with probation":  {g.WithMember("cy", "full", canon.Bool(false))},
		"a genesis joined later":    {g.WithMember("cy", "joined", late)},
		"another prev":              {g, roomy.Next(onDay(1))},
		"a padded prev":             {g, g.Next(onDay(1)).With(`"council":{"prev":` + strings.TrimSuffix(string(pair.Body.Get("council").Get("prev").Canonical()), `"`) + `="}`)},
		"an earlier date":           {g, g.Next(founded().Add(-time.Second))},
		"admission too soon":        {g, g.Next(onDay(30).Add(-time.Second)).Admit("dee")},
		"admitted as full":          {g, dee.Promote("dee")},
		"admitted as of before":     {g, dee.WithMember("dee", "joined", late)},
		"two admitted":              {roomy, roomyDee.Admit("eve")},
		"one for another":           {g, dee.Remove("cy")},
		"a second, too soon":        {roomy, roomyDee, roomyDee.Next(onDay(59)).Admit("eve")},
		"too soon after one gone":   {g, dee, gone, gone.Next(onDay(59)).Admit("eve")},
		"a second, without room":    {g, dee, dee.Next(onDay(60)).Admit("eve")},
		"room made in passing":      {g, dee, dee.Next(onDay(60)).Admit("eve").With(`"council":{"max_probation":2}`)},
		"promotion too soon":        {g, dee, dee.Next(onDay(210).Add(-time.Second)).Promote("dee")},
		"promotion and removal":     {g, dee, dee.Next(onDay(210)).Promote("dee").Remove("cy")},
		"promotion with a new date": {g, dee, dee.Next(onDay(210)).Promote("dee").WithMember("dee", "joined", late)},
		"demotion":                  {g, g.Next(onDay(200)).WithMember("cy", "full", canon.Bool(false))},
		"one full member left":      {g, pair, pair.Next(onDay(1)).Remove("bo")},
		"another room":              {g, g.Next(onDay(1)).With(`"council":{"room":"a@aaaaaaaaaaaaaaaa"}`)},
	})
}

func TestRFC0054Section5Quorum(t *testing.T) {
	names := []string{"ann", "bo", "cy", "dee", "eve", "fay"}
	for size, want := range map[int][2]int{3: {2, 2}, 4: {3, 2}, 5: {3, 3}, 6: {4, 3}} {
		g := articletest.NewCouncil(articletest.Unpaid(t), "x", founded(), "", names[:size]...)
		probation := g.Next(onDay(30)).Admit("new")
		first, _ := follow(t, g)
		plain, _ := follow(t, g, probation, probation.Next(onDay(210)).Promote("new"))
		removal, _ := follow(t, g, g.Next(onDay(1)).Remove("bo"))
		if first.Need != size || [2]int{plain.Need, removal.Need} != want || len(plain.Voters) != size ||
			len(removal.Voters) != size-1 || slices.Contains(removal.Voters, articletest.Key("bo").Public()) {
			t.Errorf("of %d: %d to found, %d of %d to promote, %d of %d to remove", size, first.Need, plain.Need, len(plain.Voters), removal.Need, len(removal.Voters))
		}
	}
}

func TestRFC0054Section19FoundingPeriod(t *testing.T) {
	admit := func(c articletest.Council, day int, who string) articletest.Council {
		return c.Next(onDay(day)).Admit(who).WithMember(who, "by", canon.String("founder"))
	}
	plain, g, grown := genesis(t, ""), genesis(t, foundingUntil(100, "")), genesis(t, foundingUntil(100, `,"size":3`))
	dee := admit(g, 7, "dee")
	eve, renounced := admit(dee, 14, "eve"), g.Next(onDay(1)).With(foundingUntil(100, `,"renounced":true`))
	extended := g.Next(onDay(100)).With(foundingUntil(466, ""))
	checkChains(t, chains{
		"a week apart":            {g, dee, eve},
		"on the last day":         {g, admit(g, 99, "dee")},
		"promotion after 30 days": {g, dee, dee.Next(onDay(37)).Promote("dee")},
		"the usual way, as well":  {g, g.Next(onDay(30)).Admit("dee")},
		"renouncing":              {g, renounced},
		"admission once extended": {g, extended, admit(extended, 101, "dee")},
		"extended, once grown":    {grown, grown.Next(onDay(1)).With(foundingUntil(200, `,"size":3`))},
		"a default written in":    {g, g.Next(onDay(1)).With(foundingUntil(100, `,"max_probation":2`))},
	}, chains{
		"under a week":             {g, admit(g, 6, "dee")},
		"a third on probation":     {g, dee, eve, admit(eve, 21, "fay")},
		"when it is over":          {g, admit(g, 100, "dee")},
		"at its size":              {grown, admit(grown, 7, "dee")},
		"without a period":         {plain, admit(plain, 30, "dee")},
		"once renounced":           {g, renounced, admit(renounced, 7, "dee")},
		"promotion too soon":       {g, dee, dee.Next(onDay(36)).Promote("dee")},
		"the mark dropped":         {g, dee, dee.Next(onDay(200)).Promote("dee").WithMember("dee", "by", canon.Value{})},
		"a period added":           {plain, plain.Next(onDay(1)).With(foundingUntil(100, ""))},
		"a period dropped":         {g, g.Next(onDay(200)).With(`"council":{"founding":null}`)},
		"another size":             {g, g.Next(onDay(200)).With(foundingUntil(100, `,"size":8`))},
		"renouncing with a member": {g, renounced.Remove("cy")},
		"renouncing undone":        {g, renounced, renounced.Next(onDay(2)).With(foundingUntil(100, ""))},
		"extended while it lasts":  {g, g.Next(onDay(99)).With(foundingUntil(200, ""))},
		"extended too far":         {g, g.Next(onDay(100)).With(foundingUntil(467, ""))},
		"extended, once renounced": {g, renounced, renounced.Next(onDay(100)).With(foundingUntil(200, `,"renounced":true`))},
	})
}

func FuzzCouncil(f *testing.F) {
	g := genesis(f, foundingUntil(100, ""))
	a := g.Copies(founded(), "ann")[0]
	for _, next := range []articletest.Council{g.Next(onDay(30)).Admit("dee"), g.Next(onDay(100)).With(foundingUntil(200, ""))} {
		f.Add(a.Body, string(next.Body.Canonical()))
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var councils []*manifest.Council
		for _, body := range []string{first, second} {
			changed := *a
			changed.Body = body
			m, err := manifest.Parse(&changed)
			if err != nil && (article.ReasonOf(err) == "" || strings.ContainsAny(err.Error(), "\r\n")) {
				t.Fatalf("%q is no answer to a POST", err)
			} else if err != nil {
				return
			}
			councils = append(councils, m.Council)
		}
		before, next := councils[0], councils[1]
		next.Prev = before.Hash // which no fuzzer would find
		q, err := next.Following(before, before.Date)
		if err != nil {
			return
		}
		stranger := slices.ContainsFunc(q.Voters, func(key keys.Public) bool { return !before.HasFull(key) || !next.HasFull(key) })
		if grown := len(next.Members) - len(before.Members); stranger || q.Need < 2 || 2*q.Need <= len(q.Voters) || grown*grown > 1 {
			t.Fatalf("%+v lets %+v follow %+v", q, next, before)
		}
	})
}
