package rig

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

// AwaitPage asks until the page at an address holds the words, and gives it. The page must answer throughout.
func AwaitPage(t testing.TB, visitor *http.Client, address, words string, limit time.Duration) (page string) {
	t.Helper()
	said := false
	defer func() {
		if !said {
			t.Logf("the page:\n%.4000s", page)
		}
	}()
	Eventually(t, "the page says "+words, limit, func() bool {
		response, err := visitor.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		page = string(body)
		said = strings.Contains(page, words)
		return said
	})
	return page
}

// Find gives the first group of a pattern's first match, or fails the test.
func Find(t testing.TB, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, text)
	}
	return match[1]
}
