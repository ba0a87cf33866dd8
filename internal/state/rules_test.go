package state

import "testing"

// The first client has none of these three, so no sample shows them.
func TestRFC0044Section7_2TimelineSeenAndThreads(t *testing.T) {
	a := of(t, `"timeline":{"g":{"on":true,"at":"2"},"h":{"on":true,"at":"1"}},"seen":{"g":"2","h":"1","for-you:":"1"},
		"threads":{"t":{"is":"watched","at":"1"},"u":{"is":"ignored","at":"2"}}`)
	b := of(t, `"timeline":{"g":{"on":false,"at":"1"},"h":{"removed":true,"at":"2"}},"seen":{"g":"1","h":"2"},
		"threads":{"t":{"removed":true,"at":"2"},"u":{"is":"watched","at":"1"}}`)
	want := of(t, `"timeline":{"g":{"on":true,"at":"2"},"h":{"removed":true,"at":"2"}},"seen":{"g":"2","h":"2","for-you:":"1"},
		"threads":{"t":{"removed":true,"at":"2"},"u":{"is":"ignored","at":"2"}}`)
	if got := text(Merge(a, b)); got != text(want) {
		t.Errorf("got  %s\nwant %s", got, text(want))
	}
}
