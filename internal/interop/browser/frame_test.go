//go:build slow

package browser_test

import (
	"net/http"
	"testing"
)

func TestAMistypedAddressLeadsBack(t *testing.T) {
	_, p := claimedBox(t, boxOptions{})
	if status := p.Visit("/no/such/page"); status != http.StatusNotFound {
		t.Errorf("status %d", status)
	}
	p.See("There is no such page")
	p.check("not-found")
	if status := p.Click("Go to the start"); status != http.StatusOK {
		t.Errorf("status %d", status)
	}
}
