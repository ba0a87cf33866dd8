//go:build slow

package browser_test

import "testing"

// password is the owner's, on every box that claimedBox gives.
const password = "correct horse battery"

// claimedBox gives a Home box that has joined and whose node is up, and a browser in which its owner is logged in.
func claimedBox(t *testing.T, o boxOptions) (*box, *tab) {
	t.Helper()
	b := startBox(t, o)
	b.says("ONNTP listening")
	return b, b.newTab()
}
