//go:build slow

package browser_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// finder is a function that finds a control by the words that a person sees.
//
//go:embed testdata/find.js
var finder string

// tab is a browser of its own, with its own cookies, at a phone's width.
// A script's error, or a breach of the content security policy, fails the test.
type tab struct {
	t         *testing.T
	ctx       context.Context
	base      string
	downloads string
	noScripts bool

	mu    sync.Mutex
	asked []string
}

func (b *box) newTab() *tab {
	b.t.Helper()
	return openTab(b.t, b.URL)
}

func openTab(t *testing.T, base string) *tab {
	t.Helper()
	// The rig makes every test root in its namespace, where Chromium starts only without its sandbox.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors)...)
	ctx, closeTab := chromedp.NewContext(allocator)
	p := &tab{t: t, ctx: ctx, base: base, downloads: t.TempDir()}
	t.Cleanup(func() {
		closeTab()
		stop()
	})
	p.must(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			p.mu.Lock()
			defer p.mu.Unlock()
			p.asked = append(p.asked, e.Request.URL)
		case *runtime.EventExceptionThrown:
			t.Errorf("a script failed: %v", e.ExceptionDetails)
		case *log.EventEntryAdded:
			if strings.Contains(e.Entry.Text, "Content Security Policy") {
				t.Errorf("%s: %s", e.Entry.URL, e.Entry.Text)
			}
		}
	}))
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: p.downloads})
	p.must(err)
	p.become(phone)
	return p
}

func (p *tab) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%v\nThe page says:\n%s", err, p.text())
	}
}

func (p *tab) patient() (context.Context, context.CancelFunc) {
	return context.WithTimeout(p.ctx, patience)
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := p.patient()
	defer cancel()
	p.must(chromedp.Do(ctx, steps...))
}

// evaluate gives what a script comes to, awaited.
func evaluate[T any](p *tab, script string) (T, error) {
	ctx, cancel := p.patient()
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// withoutScripts turns JavaScript off, from the next page on.
func (p *tab) withoutScripts() *tab {
	p.noScripts = true
	p.disableScripts(true)
	return p
}

// withScripts turns it on again, from the next page on.
func (p *tab) withScripts() *tab {
	p.noScripts = false
	p.disableScripts(false)
	return p
}

func (p *tab) disableScripts(off bool) {
	_, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: off})
	p.must(err)
}

// navigate waits for the page that a step leads to, and gives its status.
func (p *tab) navigate(step chromedp.Action[chromedp.Void]) int {
	p.t.Helper()
	ctx, cancel := p.patient()
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	p.must(err)
	return int(response.Status)
}

// visit takes a path or a whole address, and gives the status.
func (p *tab) visit(address string) int {
	p.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = p.base + address
	}
	return p.navigate(chromedp.Navigate(address))
}

// control waits for one of the kind that is shown with the words, and gives a script for it.
func (p *tab) control(kind, words string) string {
	p.t.Helper()
	script := fmt.Sprintf("(%s)(%s, %s)", finder, quote(kind), quote(words))
	p.untilShown(fmt.Sprintf("there is a %s %q", kind, words), func() bool {
		found, _ := evaluate[bool](p, "!!"+script)
		return found
	})
	return script
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// click follows a link or sends a form, waits for the next page, and gives its status.
func (p *tab) click(words string) int {
	p.t.Helper()
	// A live part may be without it for a moment.
	return p.navigate(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
		"(function press() { const e = %s; if (e) e.click(); else setTimeout(press, 50) })()", p.control("button", words))))
}

// press is a click that leads to no other page, as on a summary.
func (p *tab) press(words string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](p.control("button", words) + ".click()"))
}

// fill sets an input or a text area by its label, or picks a select's option by its text.
// The focus keeps live.js from swapping the field away.
func (p *tab) fill(label, value string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
		"((e, v) => { e.focus({preventScroll: true}); e.value = e.options ? [...e.options].find(o => o.text.includes(v)).value : v })(%s, %s)", p.control("field", label), quote(value))))
}

// value is what a field holds.
func (p *tab) value(label string) string {
	p.t.Helper()
	value, err := evaluate[string](p, p.control("field", label)+".value")
	p.must(err)
	return value
}

// choose clicks a radio button or a checkbox.
func (p *tab) choose(label string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](p.control("field", label) + ".click()"))
}

func (p *tab) upload(label string, content []byte) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "upload")
	p.must(os.WriteFile(path, content, 0o600))
	p.do(chromedp.SetUploadFiles(chromedp.JSPath(p.control("field", label)), []string{path}))
}

// download clicks, and gives the file that the browser saves.
func (p *tab) download(words string) (name string, content []byte) {
	p.t.Helper()
	p.press(words)
	p.until("a file is saved", func() bool {
		entries, _ := os.ReadDir(p.downloads)
		if len(entries) == 1 {
			name = entries[0].Name()
		}
		return len(entries) == 1 && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".crdownload")
	})
	content, err := os.ReadFile(filepath.Join(p.downloads, name))
	p.must(err)
	p.must(os.Remove(filepath.Join(p.downloads, name)))
	return name, content
}

// text is what the page shows now, and empty between two pages.
func (p *tab) text() string {
	text, _ := evaluate[string](p, "document.readyState == 'complete' ? document.body.innerText : ''")
	return text
}

func (p *tab) until(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.must(fmt.Errorf("waited in vain until %s", what))
		}
	}
}

// untilShown refreshes only a live screen that has no scripts to do so, as its reader would.
func (p *tab) untilShown(what string, holds func() bool) {
	p.t.Helper()
	p.until(what, func() bool {
		if holds() {
			return true
		}
		if p.noScripts {
			if here, _ := evaluate[string](p, "document.body.dataset.every ? location.href.split('#')[0] : ''"); here != "" {
				p.visit(here)
			}
		}
		return false
	})
}

// see waits until the page shows all the words.
func (p *tab) see(words ...string) {
	p.t.Helper()
	p.untilShown(fmt.Sprintf("the page says %q", words), func() bool {
		text := p.text()
		return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) })
	})
}

// lacks looks in the page's source, so hidden words count.
func (p *tab) lacks(words ...string) {
	p.t.Helper()
	source, err := evaluate[string](p, "document.documentElement.outerHTML")
	p.must(err)
	for _, w := range words {
		if strings.Contains(source, w) {
			p.t.Errorf("the page holds %q:\n%s", w, p.text())
		}
	}
}

// requests are the addresses that the browser has asked for.
func (p *tab) requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.asked)
}
