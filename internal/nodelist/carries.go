package nodelist

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
)

const (
	// maxPatterns is from UN-RFC 0055 section 3.1.
	maxPatterns = 64
	// maxMatched bounds the work that a stranger's patterns make for each article, in octets.
	maxMatched  = 16 << 10
	maxPrefixes = 4096
)

var errPatterns = fmt.Errorf("carries must have groups, a list of 1 to %d patterns over group names", maxPatterns)

// Carried is what a node says that it carries, besides the network's own groups. The zero value is everything.
type Carried struct {
	// names counts only if partial is set.
	names   wildmat.Pattern
	partial bool
	// prefixes are those of the keys that it carries, in hex, and count only if someKeys is set.
	prefixes []string
	someKeys bool
	excludes wildmat.Pattern
}

// parseCarried reads a carries field (UN-RFC 0055 section 3.1). With an error it gives no ordinary group.
func parseCarried(field canon.Value) (Carried, error) {
	c := Carried{partial: true, someKeys: field.Get("key_bound").Is("none")}
	var patterns []string
	for _, item := range field.Get("groups").Items() {
		patterns = append(patterns, text(item))
	}
	// The network also takes them as one text.
	if all, ok := field.Get("groups").Str(); ok {
		for pattern := range strings.SplitSeq(all, ",") {
			patterns = append(patterns, strings.TrimSpace(pattern))
		}
	}
	if len(patterns) == 0 || len(patterns) > maxPatterns {
		return c, errPatterns
	}
	for _, pattern := range patterns {
		if strings.TrimLeft(pattern, "!") == "" || strings.ContainsAny(pattern, ", \t@") {
			return c, errPatterns
		}
	}
	c.names = wildmat.Pattern(strings.Join(patterns, ","))
	c.partial = c.names != wildmat.All && len(c.names) <= maxMatched
	return c, nil
}

// Has tells whether the node may carry a group. Patterns do not apply to key-bound ones (UN-RFC 0040 section 8).
func (c Carried) Has(group string) bool {
	name, _, _ := manifest.SplitID(group)
	switch {
	case c.excludes != "" && c.excludes.Match(group):
		return false
	case manifest.IsKeyBound(group):
		key := fmt.Sprintf("%x", sha256.Sum256([]byte(group)))
		return !c.someKeys || slices.ContainsFunc(c.prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}
	return !c.partial || c.names.Match(name)
}

// Info is what other nodes use of a node's information (UN-RFC 0011 section 3).
type Info struct {
	// Key is the zero key if the node names none.
	Key      keys.Public
	Software string
	Carried  Carried
}

// ParseInfo reads the answer to LIST UNSEENET.NODEINFO.
func ParseInfo(body []byte) (Info, error) {
	fields, err := canon.Parse(body)
	if err != nil || fields.Kind() != canon.Map {
		return Info{}, errors.New("the node's information is not a JSON object")
	}
	info := Info{Software: cut(text(fields.Get("software")), maxName)}
	info.Key, _ = keys.ParsePublic(text(fields.Get("node_key")))
	// Without the field a node carries everything (UN-RFC 0055 section 3.1).
	if field := fields.Get("carries"); field.Exists() && field.Kind() != canon.Null {
		info.Carried, _ = parseCarried(field)
	}
	if field := fields.Get("key_bound"); field.Kind() == canon.List && field.Len() <= maxPrefixes {
		info.Carried.someKeys = true
		for _, prefix := range field.Items() {
			info.Carried.prefixes = append(info.Carried.prefixes, strings.ToLower(text(prefix)))
		}
	}
	if excludes := text(fields.Get("policy").Get("excludes")); len(excludes) <= maxMatched {
		info.Carried.excludes = wildmat.Pattern(excludes)
	}
	return info, nil
}
