package reading

import (
	"context"
	"errors"
	"math"
	"net/mail"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// GroupsPerPage is the most that Search gives.
const GroupsPerPage = 40

// Listing is a group in a list.
type Listing struct {
	ID string
	// Type, View and Title are empty for a group that the node lacks, or that would have to be looked up.
	Type        manifest.Type
	View, Title string
	// Latest is the post that came last, if there is one among the newest articles.
	Latest *Stamp
	// Standing is zero unless the group says that it is gatewayed.
	Standing gatewayed.Standing
}

var errEnough = errors.New("the page is full")

// Search gives a page, counted from 1, of the groups that have all of some words in their ID
// or title. It reads the node's list as it streams by, and hangs up when the page is full.
func (l *Library) Search(ctx context.Context, words string, page int) (found []Listing, more bool, err error) {
	wanted := strings.Fields(strings.ToLower(words))
	skip := int64(page-1) * GroupsPerPage
	var ids []string
	err = l.connected(ctx, func(c *onntp.Client) error {
		return c.List("LIST NEWSGROUPS", 215, math.MaxInt32, func(line string) error {
			id, title, _ := strings.Cut(line, "\t")
			if manifest.IsKeyBound(id) || !matches(id, title, wanted) {
				return nil
			}
			if skip--; skip >= 0 {
				return nil
			}
			if more = len(ids) == GroupsPerPage; more {
				return errEnough
			}
			ids = append(ids, strings.Clone(id))
			return nil
		})
	})
	if err != nil && !more {
		return nil, false, err
	}
	found, err = l.Describe(ctx, ids)
	return found, more, err
}

// matches looks at the fingerprint only for a word with "@" or a whole one, or short words would match at random.
func matches(id, title string, wanted []string) bool {
	if len(wanted) == 0 {
		return true
	}
	name, fingerprint, _ := strings.Cut(id, "@")
	title = strings.ToLower(title)
	return !slices.ContainsFunc(wanted, func(word string) bool {
		return !strings.Contains(name, word) && !strings.Contains(title, word) && word != fingerprint &&
			(!strings.Contains(word, "@") || !strings.Contains(id, word))
	})
}

// Describe lists some different groups in their order, but for those that people do not read.
func (l *Library) Describe(ctx context.Context, groups []string) (all []Listing, err error) {
	if len(groups) == 0 {
		return nil, nil
	}
	err = l.connected(ctx, func(c *onntp.Client) error {
		var named []string
		for _, id := range groups {
			switch err := l.mayName(c, id); {
			case err == nil:
				named = append(named, id)
			case errors.Is(err, ErrNotForReading):
				continue
			case !errors.Is(err, ErrWouldAsk):
				return err
			}
			all = append(all, Listing{ID: id})
		}
		claims := map[string]bool{}
		err := c.EachManifest(named, func(group string, raw []byte) {
			if m, err := keybound.Verified(raw, group); err == nil {
				all[slices.IndexFunc(all, func(g Listing) bool { return g.ID == group })] =
					Listing{ID: group, Type: m.Type, View: m.View, Title: m.Title}
				_, claims[group] = gatewayed.Of(m)
			}
		})
		for i := 0; i < len(all) && err == nil; i++ {
			if all[i].Type != "" {
				all[i].Latest, err = latest(c, all[i].ID)
			}
			if err == nil && claims[all[i].ID] {
				all[i].Standing, err = standing(c, all[i].ID)
			}
		}
		return err
	})
	return all, err
}

// latest is a hint, taken from the overview unchecked. The node names there what is no post.
func latest(c *onntp.Client, group string) (post *Stamp, err error) {
	const looked = 10
	counts, err := c.Group(group)
	if errors.Is(err, onntp.ErrNoGroup) || errors.Is(err, onntp.ErrRemoved) {
		return nil, nil // since it was listed
	} else if err != nil {
		return nil, err
	}
	err = c.Overviews(max(counts.High-looked+1, 1), counts.High, func(_ int64, line string) {
		fields := strings.SplitN(line, "\t", 5)
		if len(fields) < 5 || fields[0] == "(group settings)" || strings.HasPrefix(fields[0], "(control: ") || strings.HasPrefix(fields[0], "(reaction ") {
			return
		}
		id, _ := article.ParseID(fields[3])
		if date, err := mail.ParseDate(fields[2]); err == nil {
			post = &Stamp{id, date}
		}
	})
	return post, err
}
