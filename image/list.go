package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
)

// list is the table of what an image holds.
func (s shelf) list(version, board string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# unseenet-box %s for %s. List format 1: name, version, SHA-256, licence.\n", version, board)
	fmt.Fprint(&out, "# The sum is of the package's file; for a Go module it is the one in go.sum.\n")
	fmt.Fprint(&out, "# A Debian package's source is in Debian's archive, under its name and version.\n")
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, p := range s {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.name, p.version, p.sum, p.licence)
	}
	_ = table.Flush() // a buffer takes all
	return out.Bytes()
}

var sha256Sum = regexp.MustCompile(`^[0-9a-f]{64}$`)

// parseList reads the packages from an earlier build's list. Go's modules are pinned by go.sum.
func parseList(text string) (shelf, error) {
	var pinned shelf
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 3 && words[0][0] != '#' && sha256Sum.MatchString(words[2]) {
			pinned = append(pinned, &part{name: words[0], version: words[1], sum: words[2]})
		}
	}
	if len(pinned) == 0 {
		return nil, errors.New("it lists no packages: name the unseenet-box.packages.txt of an earlier build, as it was written")
	}
	return pinned, nil
}
