package settings

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/lazy"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
)

const (
	maxCarried  = 64 // UN-RFC 0055 section 3.1
	maxPrefixes = 256
	// maxPrefix is in hex digits. Eight leave one group in four thousand million.
	maxPrefix = 8
)

// Carries says which groups the node carries (UN-RFC 0055 section 3).
type Carries struct {
	// Groups is matched against the names of ordinary groups, without the fingerprint.
	Groups wildmat.Pattern
	// Partial limits key-bound groups to those whose key begins with one of Prefixes, which
	// are lower-case hex, sorted, and do not overlap (UN-RFC 0040 section 8).
	Partial  bool
	Prefixes []string
	// EndorsedOnly refuses new groups that their hierarchy does not endorse (UN-RFC 0018 section 8.2).
	EndorsedOnly bool
	// RootList is the root anchor (UN-RFC 0018 section 6.1).
	RootList string
}

func defaultCarries() Carries { return Carries{Groups: wildmat.All, RootList: hierarchy.RootList} }

func (s *Settings) readCarries(all tables) {
	t, c := all.node, &s.Carries
	if words, given := t.carriedWords("carries", `["alt.*", "!alt.test.*"]`); given {
		c.Groups = t.carriedPatterns(words)
	}
	if words, given := t.carriedWords("key_bound", `["0", "a7"]`); given {
		c.Prefixes, c.Partial = t.keyPrefixes(words)
	}
	c.EndorsedOnly = t.boolean("endorsed_only", c.EndorsedOnly)
	c.RootList = strings.TrimSpace(t.line("root_list", c.RootList, maxArgument))
	if _, _, ok := manifest.SplitID(c.RootList); !ok {
		t.fail("root_list", fmt.Sprintf("must be the Group ID of a root list, like %q", hierarchy.RootList))
	}
}

// carriedWords reads a list, or one text, however its words are parted and in whatever case.
func (t *table) carriedWords(key, example string) (words []string, given bool) {
	if !t.has(key) {
		return nil, false
	}
	for _, item := range t.items(key) {
		// A number is not taken: 10 and 0x10 would be other prefixes than were meant.
		text, ok := item.(string)
		if !ok || len(text) > maxPatterns {
			t.fail(key, "must be a list of short texts in quotes, like "+example)
			return nil, false
		}
		text = strings.ReplaceAll(strings.ToLower(text), "! ", "!")
		words = append(words, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })...)
	}
	return words, true
}

var (
	topLevelName = lazy.Regexp(`^[a-z0-9][a-z0-9+_-]*$`)
	// possibleName is a group's name (UN-RFC 0004 section 1) in which anything may be a wildcard.
	possibleName = lazy.Regexp(`^([a-z0-9*?]|\[[^]]+])([a-z0-9+_*?-]|\[[^]]+]|\.([a-z0-9*?]|\[[^]]+]))*$`)
)

func (t *table) carriedPatterns(words []string) wildmat.Pattern {
	const key = "carries"
	switch strings.Join(words, ",") {
	case "":
		t.warn(key, `is empty, so only the network's own groups are carried; write "*" for all, or "none" if that is meant`)
		return "!*"
	case "none", "!*":
		return "!*"
	}
	var patterns []string
	for i, word := range words {
		if word == "all" { // no hierarchy has that name (UN-RFC 0018 section 9)
			word = "*"
		}
		name := strings.TrimPrefix(word, "!")
		if strings.Contains(name, "@") || strings.Trim(name, "!.") == "" || len(name) > maxName || i >= maxCarried {
			t.fail(key, fmt.Sprintf(`cannot hold %.60q: it takes up to %d patterns of names, like "alt.*" or "!alt.test.*"; `+
				"a single Group ID is left out with excludes", word, maxCarried))
			return wildmat.All
		}
		meant := []string{word}
		if whole := strings.TrimSuffix(word, "."); whole != word || topLevelName().MatchString(name) {
			meant = []string{whole, whole + ".*"} // a hierarchy is a name and all under it (UN-RFC 0018 section 2)
		}
		if manifest.MaxSize(name) > 0 {
			t.warn(key, fmt.Sprintf("has %q, which says nothing of %s@ groups; key_bound chooses among those", word, name))
		}
		// The last match decides, so an earlier copy adds nothing.
		patterns = append(slices.DeleteFunc(patterns, func(p string) bool { return slices.Contains(meant, p) }), meant...)
	}
	if len(patterns) > maxCarried {
		t.fail(key, fmt.Sprintf(`comes to %d patterns, and %d is the most; write "alt.*" for "alt", which counts as two`, len(patterns), maxCarried))
		return wildmat.All
	}
	for i := range patterns {
		if problem := idlePattern(patterns, i); problem != "" {
			t.warn(key, fmt.Sprintf("has %.60q, which %s", patterns[i], problem))
		}
	}
	return wildmat.Pattern(strings.Join(patterns, ","))
}

// idlePattern says why a pattern cannot decide for any name, or gives "".
func idlePattern(patterns []string, i int) string {
	lets := func(pattern string) bool { return !strings.HasPrefix(pattern, "!") }
	name := strings.TrimPrefix(patterns[i], "!")
	if !possibleName().MatchString(name) {
		return `no group's name can match: names have a-z, 0-9, "+", "-" and "_", in parts between single dots`
	}
	for _, later := range patterns[i+1:] {
		// Only a star matches a star, so this shows that later covers all that name does.
		if wide := strings.TrimPrefix(later, "!"); lets(later) != lets(patterns[i]) &&
			!strings.ContainsAny(wide+name, "?[") && wildmat.Pattern(wide).Match(name) {
			return fmt.Sprintf("never decides, because the last match counts and %.60q follows; change their order", later)
		}
	}
	if !lets(patterns[i]) && name != "*" && !slices.ContainsFunc(patterns[:i], lets) {
		return `leaves out what nothing before it lets in; to carry all the rest, put "*" first`
	}
	return ""
}

var hexPrefix = lazy.Regexp(fmt.Sprintf(`^[0-9a-f]{1,%d}$`, maxPrefix))

func (t *table) keyPrefixes(words []string) (prefixes []string, partial bool) {
	const key = "key_bound"
	switch strings.Join(words, ",") {
	case "all", "*":
		return nil, false
	case "":
		if _, isText := t.values[key].(string); isText { // an empty list is the network's way to say none
			t.warn(key, `is empty, so inboxes and profiles are carried only on request; write "all", or "none" if that is meant`)
		}
		return nil, true
	case "none":
		return nil, true
	}
	if len(words) > maxPrefixes {
		t.fail(key, fmt.Sprintf("has %d prefixes, and %d is the most; use shorter ones", len(words), maxPrefixes))
		return nil, false
	}
	for i, word := range words {
		if words[i] = strings.TrimSuffix(strings.TrimPrefix(word, "0x"), "*"); !hexPrefix().MatchString(words[i]) {
			t.fail(key, fmt.Sprintf(`cannot hold %.60q: write "all", "none", or prefixes of 1 to %d hex digits, like ["0", "a7"]`, word, maxPrefix))
			return nil, false
		}
	}
	slices.Sort(words)
	share := int64(0)
	for _, word := range words {
		if len(prefixes) == 0 || !strings.HasPrefix(word, prefixes[len(prefixes)-1]) {
			prefixes, share = append(prefixes, word), share+1<<(4*(maxPrefix-len(word)))
		}
	}
	if share == 1<<(4*maxPrefix) {
		return nil, false
	}
	return prefixes, true
}
