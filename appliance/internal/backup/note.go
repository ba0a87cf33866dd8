package backup

import (
	"time"

	"unseenet-box/appliance/internal/records"
)

// Note is what a box remembers of its last backup.
type Note struct {
	Made time.Time `json:"made"`
	// WithoutPosts is set if the store was left out.
	WithoutPosts bool `json:"without_posts"`
	Contents
}

// Last is the record that holds the Note.
func Last(kept *records.Folder) records.Value[Note] {
	return records.Value[Note]{Folder: kept, Name: "backup", Version: 1}
}
