package vault

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/state"
)

// Cache gives, by group and Message-ID, the Date of each article in the first
// client's cache. The vault names the articles that were read, but not their dates.
type Cache map[string]map[string]string

// OpenCache reads the file that is kept beside a vault, under its key. What
// cannot be read with spareKiB of memory is left out: read marks are then only coarser.
func (k Key) OpenCache(file []byte, spareKiB uint64) Cache {
	sealed, _ := bytes.CutPrefix(file, []byte("UNSSIDE1"))
	plaintext, _ := k.open(sealed)
	if CheckContent(plaintext, spareKiB) != nil {
		return nil
	}
	return parseCache(plaintext)
}

func parseCache(plaintext []byte) Cache {
	var content struct {
		Groups map[string]struct {
			Articles map[string][]byte `json:"articles"`
		} `json:"groups"`
	}
	if json.Unmarshal(plaintext, &content) != nil {
		return nil
	}
	cache := Cache{}
	for group, cached := range content.Groups {
		cache[group] = map[string]string{}
		for _, raw := range cached.Articles {
			if a, err := article.Reread(raw); err == nil && len(a.Control()) == 0 {
				cache[group][a.ID.String()] = state.Time(a.Date)
			}
		}
	}
	return cache
}

// mark moves "to" up to the first unread article, and lists the newest read
// ones after it (UN-RFC 0044 section 4.3).
func (v *Vault) mark(group string, cache Cache) state.Mark {
	to, _ := v.get("read_to", group).Str()
	read, _ := texts(v.get("read", group))
	if dates := cache[group]; len(dates) > 0 {
		unread := maps.Clone(dates)
		for _, id := range read {
			delete(unread, id)
		}
		firstUnread := "never" // sorts after every date
		for _, date := range unread {
			if date > to {
				firstUnread = min(firstUnread, date)
			}
		}
		for _, id := range read {
			if dates[id] < firstUnread {
				to = max(to, dates[id])
			}
		}
		dates = maps.Clone(dates)
		for id, date := range v.get(readDatesKey, group).Members() {
			dates[id], _ = date.Str()
		}
		read = slices.DeleteFunc(read, func(id string) bool { return dates[id] <= to })
		slices.SortStableFunc(read, func(a, b string) int { return cmp.Compare(dates[a], dates[b]) })
	}
	also := slices.Sorted(slices.Values(read[max(0, len(read)-state.MaxAlso):]))
	return state.Mark{To: to, Also: slices.Compact(also)}
}

func (v *Vault) holdMarks(marks map[string]state.Mark) {
	for _, group := range slices.Sorted(maps.Keys(marks)) {
		if to, _ := v.get("read_to", group).Str(); marks[group].To > to {
			v.set(canon.String(marks[group].To), "read_to", group)
		}
		read := v.get("read", group).Items()
		for _, id := range marks[group].Also {
			if !slices.ContainsFunc(read, func(item canon.Value) bool { return item.Is(id) }) {
				read = append(read, canon.String(id))
				v.set(canon.Array(read...), "read", group)
			}
		}
	}
}

// readDatesKey holds, by group and Message-ID, the dates of the latest articles that were read here.
// The first client's cache may lack them.
const readDatesKey = "box_read_dates"

// maxReadMarks is how many the first client keeps for a group.
const maxReadMarks = 5000

// ReadMarks tell what has been read in one group.
type ReadMarks struct {
	to   string
	also map[string]bool
}

// Covers tells whether an article has been read (UN-RFC 0044 section 4.3).
func (m ReadMarks) Covers(id article.ID, date time.Time) bool {
	return state.Time(date) <= m.to || m.also[id.String()]
}

// ReadMarks gives a group's.
func (v *Vault) ReadMarks(group string) ReadMarks {
	m := ReadMarks{also: map[string]bool{}}
	m.to, _ = v.get("read_to", group).Str()
	read, _ := texts(v.get("read", group))
	for _, id := range read {
		m.also[id] = true
	}
	return m
}

// MarkRead notes that articles of those dates have been read, and all that are dated up to to, unless that is zero.
func (v *Vault) MarkRead(group string, articles map[article.ID]time.Time, to time.Time) {
	marks, dates := v.ReadMarks(group), v.get(readDatesKey, group)
	if !to.IsZero() && state.Time(to) > marks.to {
		marks.to = state.Time(to)
		v.set(canon.String(marks.to), "read_to", group)
	}
	read, _ := texts(v.get("read", group))
	known := map[string]string{}
	for _, id := range slices.SortedFunc(maps.Keys(articles), func(a, b article.ID) int { return cmp.Or(articles[a].Compare(articles[b]), bytes.Compare(a[:], b[:])) }) {
		if known[id.String()] = state.Time(articles[id]); !marks.Covers(id, articles[id]) {
			read = append(read, id.String())
		}
	}
	for id, date := range dates.Members() {
		known[id], _ = date.Str()
	}
	read = slices.DeleteFunc(read, func(id string) bool { return known[id] != "" && known[id] <= marks.to })
	v.setUnlessEmpty(textList(read[max(0, len(read)-maxReadMarks):]), "read", group)
	dates = canon.Object()
	for _, id := range read[max(0, len(read)-state.MaxAlso):] {
		if known[id] != "" {
			dates = dates.With(id, canon.String(known[id]))
		}
	}
	v.setUnlessEmpty(dates, readDatesKey, group)
}
