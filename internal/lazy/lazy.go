// Package lazy puts off what every process would otherwise do at its start, and keep in memory, whether it needs it or not.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern when it is first wanted.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
