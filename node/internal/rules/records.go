package rules

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/store"
)

// The names under which the rules file things in the store. They and the JSON
// of their values are part of the format on the disk.

// Tags, which live and die with their article.
func pinsTag(group string) string       { return "pins " + group }  // a version
func pagesTag(group string) string      { return "pages " + group } // a version
func keyUpdatesTag(group string) string { return "key-updates " + group }
func listsTag(group string) string      { return "lists " + group }
func removedTag(group string) string    { return "removed " + group }
func blobTag(id string) string          { return "blob " + id }
func reactionsTag(to article.ID) string { return "reactions " + to.String() }

func markersTag(root article.ID) string  { return "markers " + root.String() }  // a version
func threadTag(root article.ID) string   { return "thread " + root.String() }   // on each of its versions that may have a deadline
func deadlineTag(edit article.ID) string { return "deadline " + edit.String() } // days, from the versions before it
func editorsTag(group string) string     { return "editors " + group }          // the level of a page's author

func sharesTag(of article.ID, by keys.Public) string {
	return "shares " + of.String() + " " + by.String()
}

// marksTag is for a post's Message-ID, or for a key, which is reported until a Unix time.
func marksTag(channel, named string) string { return "marks " + channel + " " + named }

func editsTag(group string, of article.ID, by keys.Public) string {
	return "edits " + group + " " + of.String() + " " + by.String()
}

// The network tells reactors apart by the text of their key.
func reactorTag(to article.ID, keyText string) string { return reactionsTag(to) + " " + keyText }

// Subjects of facts, and what their items are.
const (
	keptSubject     = "kept"     // by group: a []keptArticle
	epochsSubject   = "epochs"   // by group: an epochs
	droppedSubject  = "dropped"  // by group
	refusedSubject  = "refused"  // by blob: the reason
	awaitedSubject  = "awaited"  // by blob
	awaitingSubject = "awaiting" // by article
)

func memberKeySubject(group string) string { return "member-key " + group } // by epoch

func withdrawnSubject(group string, id article.ID) string { // by author and means: a withdrawal
	return "withdrawn " + group + " " + id.String()
}

func cancelItem(by keys.Public) string { return "cancel " + by.String() }
func editItem(by keys.Public) string   { return "edit " + by.String() }

func quotaSubject(day time.Time) string { return "quota " + day.UTC().Format(time.DateOnly) } // by key or group

// tagsOf gives what an accepted article can be found by.
func tagsOf(a *article.Article) []store.Tag {
	var tags []store.Tag
	tag := func(name string, value []byte) { tags = append(tags, store.Tag{Name: name, Value: value}) }
	switch control := a.Control(); {
	case isPin(control):
		if pin, err := parsePin(a); err == nil {
			tag(pinsTag(a.Group), encode(pin))
		}
	case len(control) > 0 && control[0] == "key-update":
		if update, err := parseKeys(a); err == nil {
			tag(keyUpdatesTag(a.Group), encode(update.epoch))
		}
	case a.IsControl("rmgroup"):
		tag(removedTag(a.Group), nil)
	case len(control) > 0:
	case a.Has("Page"):
		if page, err := parsePage(a); err == nil {
			tag(pagesTag(a.Group), encode(page))
		}
	default:
		replaces, _ := supersedes(a)
		for _, id := range replaces {
			tag(editsTag(a.Group, id, a.Author), nil)
		}
		tags = append(tags, announcementTags(a)...)
		if looksLikeList(a) {
			tag(listsTag(a.Group), listDay(a))
		}
	}
	if target, ok := reactionTarget(a); ok {
		tag(reactionsTag(target), nil)
		tag(reactorTag(target, a.Get("Author-Key")), originOf(a))
	}
	tags = slices.Concat(tags, threadTags(a), markerTags(a), shareTags(a), markTags(a), gatewayTags(a))
	refs, _ := blob.Refs(a.Message) // checked before it was accepted
	for _, ref := range refs {
		tag(blobTag(ref.ID), nil)
	}
	return tags
}

// value is what a tag or a fact can hold.
type value interface {
	int64 | version | withdrawal | epochs | []keptArticle
}

func encode[V value](v V) []byte {
	data, _ := json.Marshal(v) // none of these types can fail
	return data
}

func decode[V value](data []byte) (v V, err error) {
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("a record in the store is of a later format: %w", err)
	}
	return v, nil
}

// factValue gives the zero value for a fact that is not there.
func factValue[V value](view store.View, subject, item string) (v V, err error) {
	fact, err := view.Fact(subject, item)
	if err != nil {
		return v, store.UnlessNotFound(err)
	}
	return decode[V](fact.Value)
}

func hasFact(view store.View, subject, item string) bool {
	_, err := view.Fact(subject, item)
	return err == nil
}
