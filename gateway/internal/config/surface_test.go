package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/releasetest"
)

// quotedWords are those of the parser's source, among which are its keys.
func quotedWords(t *testing.T) (words []string) {
	files, _ := filepath.Glob("*.go")
	quoted := regexp.MustCompile(`"([a-z_]+)"`)
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range quoted.FindAllSubmatch(source, -1) {
			words = append(words, string(match[1]))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
}

// The parser has no list of its keys, so it is offered each word in each table.
func TestSurfaceOfGatewayToml(t *testing.T) {
	tables := map[string]string{
		"[gateway]": "[gateway]\n%s", "[unseenet]": "[unseenet]\n%s",
		"[[nostr.relays]]": "[[nostr.relays]]\n%s", "[[nostr.relays]] groups:": "[[nostr.relays]]\ngroups = [{%s}]",
	}
	for _, n := range Networks() {
		head := "[" + n.Name + "]"
		tables[head], tables[head+" "+n.list+":"] = head+"\n%s", head+"\n"+n.list+" = [{%s}]"
		if n.Portals {
			tables["[[portals]] to "+n.Name+":"] = "[[portals]]\nnetwork = '" + n.Name + "'\n%s"
		}
	}
	var lines []string
	for _, word := range quotedWords(t) {
		for table, file := range tables {
			_, err := Parse(fmt.Appendf(nil, file, word+" = 'x'"), "/")
			if said := fmt.Sprint(err); !strings.Contains(said, word+" is not a key") && !strings.Contains(said, word+" is not kept") {
				lines = append(lines, table+" "+word)
			}
		}
	}
	releasetest.Surface(t, "gateway.toml", lines)
}
