package vault

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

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
