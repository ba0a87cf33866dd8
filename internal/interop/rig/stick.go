package rig

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// StickForm waits until the box at base asks for the passphrase of a stick, and gives the form, filled in.
func StickForm(t testing.TB, visitor *http.Client, base, passphrase string) url.Values {
	t.Helper()
	const field = `name="stick" value="`
	_, rest, _ := strings.Cut(AwaitPage(t, visitor, base+"/sticks", field, time.Minute), field)
	number, _, _ := strings.Cut(rest, `"`)
	return url.Values{"stick": {number}, "passphrase": {passphrase}}
}
