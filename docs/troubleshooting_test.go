package docs_test

import (
	"path"
	"regexp"
	"strings"
	"testing"
)

const troubleshooting = "docs/troubleshooting.md"

// sources joins the program's files under a folder, with the sentences about a disk as a board says them.
func sources(t *testing.T, folder string) string {
	t.Helper()
	var all strings.Builder
	for _, source := range files(t, func(name string) bool {
		return strings.HasPrefix(name, folder) && path.Ext(name) == ".go" && !isTest(name)
	}) {
		all.WriteString(strings.ReplaceAll(source, `" + o.disk() + "`, "card"))
	}
	return all.String()
}

func TestTroubleshootingHasEveryVerdict(t *testing.T) {
	page := file(t, troubleshooting)
	sentences := matches(`(?:Sentence:|Sentence[^=\n"]*= (?:\w+, )?|lan\.\w+:) *"([^"]+)\."`, sources(t, "appliance/internal/health/"))
	if len(sentences) < 40 {
		t.Errorf("only these were found: %q", sentences)
	}
	for _, sentence := range sentences {
		if !strings.Contains(page, "`"+sentence+"`") {
			t.Errorf("the page lacks %q", sentence)
		}
	}
}

// The board's own test holds each row's drawing to the light.
func TestTroubleshootingHasEveryPatternAndState(t *testing.T) {
	page := strings.ToLower(strings.ReplaceAll(file(t, troubleshooting), " ", ""))
	patterns := matches(`(?m)^\t(\w+)$`, regexp.MustCompile(`(?s)Dark Pattern = iota.*?\n\)`).FindString(file(t, "hw/hw.go")))
	states := matches(`Trouble = "(.+)"`, sources(t, "appliance/internal/lan/"))
	for form, names := range map[string][]string{"|@|`": patterns, "`state:@`": states} {
		if len(names) == 0 {
			t.Errorf("none of %s was found", form)
		}
		for _, name := range names {
			if !strings.Contains(page, strings.Replace(form, "@", strings.ToLower(strings.ReplaceAll(name, " ", "")), 1)) {
				t.Errorf("the page lacks %q", name)
			}
		}
	}
}

func TestTroubleshootingQuotesWhatTheBoxSays(t *testing.T) {
	program := sources(t, "")
	for _, quoted := range matches("`([^`]+)`", file(t, troubleshooting)) {
		isMessage := strings.Count(quoted, " ") >= 2 && !strings.HasPrefix(quoted, "State: ")
		if isMessage && !strings.Contains(program, quoted) {
			t.Errorf("the box never says %q", quoted)
		}
	}
}
