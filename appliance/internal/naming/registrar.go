package naming

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/names"
	"unseenet-box/internal/onntp"
)

const (
	// maxListed is how many of a group's newest articles are listed: a year of 50,000 names at four replicas.
	maxListed = 200_000
	// maxSearched is how many of the newest names are opened to find those that a stick does not know to be its own.
	maxSearched = 5_000
	// maxVersions is how many articles are read of one name, or of the revocation lists.
	maxVersions = 64
)

// registrar is a group, and the one that it has moved to, if any (UN-RFC 0054 section 14). It is empty if the node has none.
type registrar []*manifest.Manifest

// findRegistrar gives the one that the vault trusts, or else the first of groups, which every client pins.
// The owner of a box can add one, but cannot make a stick trust it.
func findRegistrar(c *onntp.Client, groups []string, record names.Record) (registrar, error) {
	raw, err := c.Manifests(groups)
	if err != nil {
		return nil, err
	}
	served := func(group string) *manifest.Manifest {
		m, _ := keybound.Verified(raw[group], group) // a missing one is nil
		return m
	}
	i := slices.IndexFunc(groups, func(group string) bool {
		m := served(group)
		return m != nil && slices.ContainsFunc(names.RegistrarKeys(m), record.Trusts)
	})
	var r registrar
	for group := groups[max(i, 0)]; len(r) < 2 && served(group) != nil; {
		r = append(r, served(group))
		group, _ = r.current().Fields.Get("moved_to").Str()
	}
	return r, nil
}

func (r registrar) current() *manifest.Manifest { return r[len(r)-1] }

func (r registrar) keys() (all []keys.Public) {
	for _, m := range r {
		all = append(all, names.RegistrarKeys(m)...)
	}
	return all
}

// published is what a registrar's groups say of some keys' names.
type published struct {
	certificates []names.Certificate
	revoked      []names.Revocation
}

// read gives the certificates of the names that are known, and of those that turn out to be a holder's.
func (r registrar) read(c *onntp.Client, holders []keys.Public, known []string) (p published, err error) {
	for _, m := range r {
		g := listing{client: c, trusted: names.RegistrarKeys(m), numbers: map[string][]int64{}}
		if err := g.list(m.Group); err != nil {
			return p, err
		}
		for i, subject := range g.subjects {
			name, _ := names.InSubject(subject)
			wanted := slices.Contains(known, name) || subject == names.RevokedSubject
			if !wanted && i < maxSearched {
				wanted, err = g.mentions(subject, holders)
			}
			if wanted {
				err = g.take(subject, &p)
			}
			if err != nil {
				return p, err
			}
		}
	}
	return p, nil
}

// listing is a group's articles by subject, the newest first.
type listing struct {
	client   *onntp.Client
	trusted  []keys.Public
	subjects []string
	numbers  map[string][]int64
}

func (g *listing) list(group string) error {
	span, err := g.client.Group(group)
	if err != nil || span.Count == 0 {
		return err
	}
	err = g.client.Headers("Subject", max(span.Low, span.High-maxListed+1), span.High, func(number int64, subject string) {
		if _, isCertificate := names.InSubject(subject); isCertificate || subject == names.RevokedSubject {
			if g.numbers[subject] == nil {
				g.subjects = append(g.subjects, subject)
			}
			g.numbers[subject] = slices.Insert(g.numbers[subject][:min(len(g.numbers[subject]), maxVersions-1)], 0, number)
		}
	})
	slices.SortFunc(g.subjects, func(a, b string) int { return cmp.Compare(g.numbers[b][0], g.numbers[a][0]) })
	return err
}

// fetch gives nothing for an article that has gone meanwhile.
func (g *listing) fetch(number int64) ([]byte, error) {
	raw, err := g.client.Article(strconv.FormatInt(number, 10))
	if errors.Is(err, onntp.ErrNoArticle) {
		return nil, nil
	}
	return raw, err
}

// mentions checks no signature, and so is quick.
func (g *listing) mentions(subject string, holders []keys.Public) (bool, error) {
	raw, err := g.fetch(g.numbers[subject][0])
	return slices.ContainsFunc(holders, func(key keys.Public) bool { return bytes.Contains(raw, []byte(key.String())) }), err
}

func (g *listing) take(subject string, p *published) error {
	lists := map[keys.Public]*article.Article{}
	for _, number := range g.numbers[subject] {
		raw, err := g.fetch(number)
		if err != nil {
			return err
		}
		a, err := article.Read(raw)
		if err != nil || !slices.Contains(g.trusted, a.Author) {
			continue
		}
		if subject == names.RevokedSubject {
			// Each key's newest list counts (UN-RFC 0019 section 6.6).
			if newest := lists[a.Author]; newest == nil || a.Date.After(newest.Date) {
				lists[a.Author] = a
			}
		} else if c, err := names.ParseCertificate(a.Body); err == nil && slices.Contains(g.trusted, c.Registrar) {
			p.certificates = append(p.certificates, c)
		}
	}
	for _, a := range lists {
		p.revoked = append(p.revoked, names.ParseRevocations(a.Body)...)
	}
	return nil
}
