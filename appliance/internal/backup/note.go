package backup

import (
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"unseenet-box/appliance/internal/records"
)

// Note is what a box remembers of its last backup.
type Note struct {
	Made time.Time `json:"made"`
	// WithoutPosts is set if the store was left out.
	WithoutPosts bool `json:"without_posts"`
	// Restored is set if the box came from that backup, which does not know its own Contents.
	Restored bool `json:"restored"`
	Contents
}

// Holds is like "the keys, the settings, 1 local group and 20 posts".
func (n Note) Holds() string {
	if n.WithoutPosts {
		return "the keys and the settings, but no posts or groups"
	}
	things := []string{"the keys", "the settings"}
	count := func(number int64, thing string) {
		if number > 0 {
			things = append(things, humanize.Comma(number)+" "+english.PluralWord(int(min(number, 2)), thing, ""))
		}
	}
	count(n.Store.LocalGroups, "local group")
	count(n.Store.Articles, "post")
	count(n.Store.Blobs, "attached file")
	return english.WordSeries(things, "and")
}

// Last is the record that holds the Note.
func Last(kept *records.Folder) records.Value[Note] {
	return records.Value[Note]{Folder: kept, Name: "backup", Version: 1}
}
