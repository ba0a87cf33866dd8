package nodelist

import (
	"slices"
	"strconv"
	"strings"

	"unseenet-box/internal/canon"
)

// Outdated tells whether software, as "implementation version", is below a council's
// min_software (UN-RFC 0020 section 6.5). What that field does not name is not.
func Outdated(software string, minimum canon.Value) bool {
	implementation, version, _ := strings.Cut(software, " ")
	least, named := minimum.Get(implementation).Str()
	return named && slices.Compare(numbers(version), numbers(least)) < 0
}

// numbers gives the leading numbers of a version, less zeros at the end: 0.7.0rc1 is 0, 7.
func numbers(version string) (parts []uint64) {
	if end := strings.IndexFunc(version, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }); end >= 0 {
		version = version[:end]
	}
	for part := range strings.SplitSeq(version, ".") {
		number, _ := strconv.ParseUint(part, 10, 64)
		parts = append(parts, number)
	}
	for len(parts) > 0 && parts[len(parts)-1] == 0 {
		parts = parts[:len(parts)-1]
	}
	return parts
}
