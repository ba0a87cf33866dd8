package settings

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/node.toml and the tables of docs/settings.md")

func TestTheCatalogueHasTheParsersKeysAndNoOthers(t *testing.T) {
	doc, err := Open([]byte(somePeer + "[[follow_reports]]"))
	if err != nil {
		t.Fatal(err)
	}
	_, found := doc.read()
	var parsed, described []string
	for _, table := range found.seen {
		for _, key := range table.known {
			parsed = append(parsed, table.at.Table+"."+key)
		}
	}
	for _, s := range allSettings() {
		if described = append(described, s.Table+"."+s.Key); s.Label == "" || !strings.HasSuffix(s.Help, ".") || (s.Kind == Choice) != (len(s.Choices) > 0) {
			t.Errorf("%+v is not described in full", s)
		}
	}
	slices.Sort(parsed)
	if slices.Sort(described); !slices.Equal(parsed, described) {
		t.Errorf("the parser reads\n%q\nand the catalogue has\n%q", parsed, described)
	}
}

// with gives the settings and the findings about s, for a file in which s has a value and all that it needs.
func with(t *testing.T, s Setting, value string) (Settings, []Finding) {
	t.Helper()
	file := "blobs.enabled = true\nnode.announce = true\nnode.archive = true\n" + somePeer + "key = '" + someKey + "'\n" +
		"[[follow_reports]]\nposts = 'ignore'\nissuer = '" + someKey + "'\n"
	if s.Table == "tor" && s.Key == "password" {
		file += "[tor]\ncontrol = 9051"
	}
	change := Change{Table: s.Table, Key: s.Key, Value: value}
	if repeated(s.Table) {
		change.Entry = 1
	}
	edited, err := Edit([]byte(file), change)
	doc, _ := Open(edited)
	if err != nil {
		t.Fatal(err)
	}
	settings, mistakes, warnings := Check(doc)
	return settings, slices.DeleteFunc(append(mistakes, warnings...), func(f Finding) bool { return f.Table != s.Table || f.Key != s.Key })
}

func TestTheCataloguesChoicesAndLimitsAreTheParsers(t *testing.T) {
	for _, s := range allSettings() {
		taken := map[string]bool{}
		for _, choice := range s.Choices {
			taken[choice.Value] = true
		}
		switch {
		case s.Kind == Choice:
			taken["perhaps"] = false
		case s.Kind == Number && s.Most > 0:
			for n, fits := range map[int64]bool{s.Least - 1: false, max(s.Least, 1): true, s.Most: true, s.Most + 1: false} {
				taken[strconv.FormatInt(n, 10)] = fits
			}
		case s.Kind != List && s.Most > 0:
			_, at := with(t, s, strings.Repeat("a", int(s.Most)))
			_, over := with(t, s, strings.Repeat("a", int(s.Most)+1))
			if strings.Contains(fmt.Sprint(at), "too long") || !strings.Contains(fmt.Sprint(over), "too long") {
				t.Errorf("%s at its limit: %v, and over it: %v", s.Key, at, over)
			}
		}
		if s.Example != "" && !strings.Contains(s.Example, "...") {
			taken[s.Example] = true
		}
		for _, value := range slices.Sorted(maps.Keys(taken)) {
			if _, findings := with(t, s, value); (len(findings) == 0) != taken[value] {
				t.Errorf("[%s] %s = %q: %v", s.Table, s.Key, value, findings)
			}
		}
	}
}

func TestTheCataloguesDefaultsAreTheParsers(t *testing.T) {
	for _, s := range allSettings() {
		if !repeated(s.Table) || s.Required {
			continue // the sample has those
		}
		got, _ := with(t, s, s.Default)
		if want, _ := with(t, Setting{Table: peerTable, Key: "name"}, "a"); s.Key != "key" && !reflect.DeepEqual(got, want) {
			t.Errorf("[[%s]] %s = %q is not the default", s.Table, s.Key, s.Default)
		}
	}
	var uncommented strings.Builder
	inEntry := false
	for line := range strings.Lines(Sample()) {
		inEntry = strings.HasPrefix(line, "#[[") || inEntry && !strings.HasPrefix(line, "[")
		if !inEntry && !strings.HasPrefix(line, "# ") && !strings.Contains(line, "# an example") {
			uncommented.WriteString(strings.TrimPrefix(line, "#"))
		}
	}
	for _, file := range []string{Sample(), uncommented.String()} {
		got, warnings, err := Parse([]byte(file))
		got.Card.RetentionSaid, got.Card.BlobRetentionSaid, got.Card.ArchiveSaid = false, false, false
		if err != nil || len(warnings) > 0 || !reflect.DeepEqual(got, Default()) {
			t.Errorf("%s\ngives %+v, %q, %v", file, got, warnings, err)
		}
	}
}

func manualTables() string {
	var page strings.Builder
	plain := strings.NewReplacer("*", `\*`)
	for _, section := range Catalogue() {
		fmt.Fprintf(&page, "\n### %s\n\n%s", section.Title, section.Summary)
		if section.Repeats != "" {
			fmt.Fprintf(&page, " Each has a `%s` table of its own, and there may be %d.", heading(section.Repeats, true), section.Most)
		}
		page.WriteString("\n\n| On the page | In the file | Default | |\n|---|---|---|---|\n")
		for _, s := range section.Settings {
			usual := ""
			if s.Required {
				usual = "required"
			} else if s.Default != "" {
				usual = "`" + s.literal(s.Default) + "`"
			}
			key := s.Key
			if !repeated(s.Table) {
				key = heading(s.Table, false) + " " + key
			}
			fmt.Fprintf(&page, "| %s | `%s` | %s | %s |\n", s.Label, key, usual, plain.Replace(strings.TrimSpace(s.Help+" "+s.takes())))
		}
	}
	return page.String()
}

func TestTheSampleAndTheManualAreUpToDate(t *testing.T) {
	const manual, sample = "../../../docs/settings.md", "../../../docs/node.toml"
	const mark = "<!-- The rest is written from the catalogue by: go test ./node/internal/settings -update -->\n"
	byHand, _, found := strings.Cut(read(t, manual), mark)
	if !found {
		t.Fatalf("%s lacks the line %s", manual, mark)
	}
	for path, want := range map[string]string{manual: byHand + mark + manualTables(), sample: Sample()} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if read(t, path) != want {
			t.Errorf("%s is stale; run go test ./node/internal/settings -update", path)
		}
	}
}
