package names

import "strings"

// Uncertified gives a display name, which anybody may choose, so that it cannot pass for "@gardener"
// or "cook@gardener" (UN-RFC 0019 section 8.2, UN-RFC 0029 section 7).
func Uncertified(from string) string {
	isAt := func(r rune) bool { return r == '@' || r == '＠' || r == '﹫' }
	return strings.Join(strings.FieldsFunc(from, isAt), " at ")
}
