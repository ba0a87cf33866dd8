package rules

import "unseenet-box/internal/tags"

// checkTags checks the form of Tags and Content-Language, which is all that a node does with them (UN-RFC 0052 section 6).
func (ad *admission) checkTags() error {
	switch {
	case !tags.ValidLanguages(ad.Get("Content-Language")):
		return malformed("Content-Language has " + tags.LanguagesForm + ", with commas between")
	case !tags.ValidTags(ad.Get("Tags")):
		return malformed("Tags has " + tags.TagsForm + ", with commas between")
	case ad.Has("Tags") && kindOf(ad.Article) == reaction:
		return malformed("a reaction has no tags")
	}
	return nil
}
