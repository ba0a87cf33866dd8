//go:build slow

package browser_test

import (
	"testing"

	"unseenet-box/internal/interop/chromium"
)

// tab is at a phone's width.
type tab struct {
	*chromium.Tab
	t *testing.T
}

func (b *box) newTab() *tab {
	b.t.Helper()
	return openTab(b.t, b.URL)
}

func openTab(t *testing.T, base string) *tab {
	t.Helper()
	p := &tab{Tab: chromium.Open(t, base, patience), t: t}
	p.become(phone)
	return p
}

// withoutScripts turns JavaScript off, from the next page on.
func (p *tab) withoutScripts() *tab {
	p.NoScripts = true
	p.DisableScripts(true)
	return p
}

// withScripts turns it on again, from the next page on.
func (p *tab) withScripts() *tab {
	p.NoScripts = false
	p.DisableScripts(false)
	return p
}

func evaluate[T any](p *tab, script string) (T, error) { return chromium.Evaluate[T](p.Tab, script) }
