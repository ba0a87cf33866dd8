// Package nodelisttest makes nodes' announcements for tests.
package nodelisttest

import (
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/nodelist"
)

// Draft is what a node's key is to sign.
func Draft(t testing.TB, self nodelist.Self, group string, now time.Time) article.Message {
	t.Helper()
	says, err := self.Says()
	if err != nil {
		t.Fatal(err)
	}
	draft, err := nodelist.Draft(group, now, says)
	if err != nil {
		t.Fatal(err)
	}
	return draft
}
