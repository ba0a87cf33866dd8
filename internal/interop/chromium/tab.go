// Package chromium lets a test use a page as a person does, in Debian's Chromium.
package chromium

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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
//go:embed find.js
var finder string

// Tab is a browser of its own, with its own cookies.
// A script's error, or a breach of the content security policy, fails the test.
type Tab struct {
	t         *testing.T
	ctx       context.Context
	base      string
	downloads string
	patience  time.Duration
	// NoScripts has a live screen refreshed while it is waited for.
	NoScripts bool

	mu    sync.Mutex
	asked []string
}

// Open starts one, whose paths count from base. Patience bounds each of its waits.
func Open(t *testing.T, base string, patience time.Duration) *Tab {
	t.Helper()
	// The rig makes every test root in its namespace, where Chromium starts only without its sandbox.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors)...)
	ctx, closeTab := chromedp.NewContext(allocator)
	p := &Tab{t: t, ctx: ctx, base: base, downloads: t.TempDir(), patience: patience}
	t.Cleanup(func() {
		closeTab()
		stop()
	})
	p.Must(chromedp.Listen(ctx, func(event any) {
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
	p.Must(err)
	return p
}

// Must fails the test with the page's words.
func (p *Tab) Must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%v\nThe page says:\n%s", err, p.Text())
	}
}

// Patient is the context for one call of chromedp.
func (p *Tab) Patient() (context.Context, context.CancelFunc) {
	return context.WithTimeout(p.ctx, p.patience)
}

// Do takes steps that lead to no other page.
func (p *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := p.Patient()
	defer cancel()
	p.Must(chromedp.Do(ctx, steps...))
}

// Evaluate gives what a script comes to, awaited.
func Evaluate[T any](p *Tab, script string) (T, error) {
	ctx, cancel := p.Patient()
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// DisableScripts holds from the next page on.
func (p *Tab) DisableScripts(off bool) {
	_, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: off})
	p.Must(err)
}

// Navigate waits for the page that a step leads to, and gives its status.
func (p *Tab) Navigate(step chromedp.Action[chromedp.Void]) int {
	p.t.Helper()
	ctx, cancel := p.Patient()
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	p.Must(err)
	return int(response.Status)
}

// Visit takes a path or a whole address, and gives the status.
func (p *Tab) Visit(address string) int {
	p.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = p.base + address
	}
	p.holdStill()
	return p.Navigate(chromedp.Navigate(address))
}

// Leave closes the page, whose script would go on asking.
func (p *Tab) Leave() {
	p.t.Helper()
	p.holdStill()
	p.Do(chromedp.Navigate("about:blank"))
}

// holdStill keeps a live screen from loading another. Of two loads at once, Chromium may cancel either or report neither.
func (p *Tab) holdStill() {
	p.t.Helper()
	p.Until("the page holds still", func() bool {
		_, err := Evaluate[chromedp.Void](p, "dispatchEvent(new Event('beforeunload')); stop()")
		return err == nil
	})
}

// control waits for one of the kind that is shown with the words, and gives a script for it.
func (p *Tab) control(kind, words string) string {
	p.t.Helper()
	script := fmt.Sprintf("(%s)(%s, %s)", finder, quote(kind), quote(words))
	p.untilShown(fmt.Sprintf("there is a %s %q", kind, words), func() bool {
		found, _ := Evaluate[bool](p, "!!"+script)
		return found
	})
	return script
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// Click follows a link or sends a form, waits for the next page, and gives its status.
func (p *Tab) Click(words string) int {
	p.t.Helper()
	// A live part may be without it for a moment.
	return p.Navigate(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
		"(function press() { const e = %s; if (e) e.click(); else setTimeout(press, 50) })()", p.control("button", words))))
}

// Press is a click that leads to no other page, as on a summary.
func (p *Tab) Press(words string) {
	p.t.Helper()
	p.Do(chromedp.Evaluate[chromedp.Void](p.control("button", words) + ".click()"))
}

// Fill sets an input or a text area by its label, or picks a select's option by its text.
// The focus keeps live.js from swapping the field away.
func (p *Tab) Fill(label, value string) {
	p.t.Helper()
	p.Do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
		"((e, v) => { e.focus({preventScroll: true}); e.value = e.options ? [...e.options].find(o => o.text.includes(v)).value : v })(%s, %s)", p.control("field", label), quote(value))))
}

// Value is what a field holds.
func (p *Tab) Value(label string) string {
	p.t.Helper()
	value, err := Evaluate[string](p, p.control("field", label)+".value")
	p.Must(err)
	return value
}

// Choose clicks a radio button or a checkbox.
func (p *Tab) Choose(label string) {
	p.t.Helper()
	p.Do(chromedp.Evaluate[chromedp.Void](p.control("field", label) + ".click()"))
}

// Upload chooses a file.
func (p *Tab) Upload(label string, content []byte) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "upload")
	p.Must(os.WriteFile(path, content, 0o600))
	p.Do(chromedp.SetUploadFiles(chromedp.JSPath(p.control("field", label)), []string{path}))
}

// Download clicks, and gives the file that the browser saves.
func (p *Tab) Download(words string) (name string, content []byte) {
	p.t.Helper()
	p.Press(words)
	p.Until("a file is saved", func() bool {
		entries, _ := os.ReadDir(p.downloads)
		if len(entries) == 1 {
			name = entries[0].Name()
		}
		return len(entries) == 1 && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".crdownload")
	})
	content, err := os.ReadFile(filepath.Join(p.downloads, name))
	p.Must(err)
	p.Must(os.Remove(filepath.Join(p.downloads, name)))
	return name, content
}

// Text is what the page shows now, and empty between two pages.
func (p *Tab) Text() string {
	text, _ := Evaluate[string](p, "document.readyState == 'complete' ? document.body.innerText : ''")
	return text
}

// Until waits for a condition.
func (p *Tab) Until(what string, holds func() bool) {
	p.t.Helper()
	// Each look costs the browser work, so a long wait looks seldom.
	for deadline, pause := time.Now().Add(p.patience), 20*time.Millisecond; !holds(); pause = min(pause*5/4, time.Second/2) {
		time.Sleep(pause)
		if time.Now().After(deadline) {
			p.Must(fmt.Errorf("waited in vain until %s", what))
		}
	}
}

// untilShown refreshes only a live screen that has no scripts to do so, as its reader would.
func (p *Tab) untilShown(what string, holds func() bool) {
	p.t.Helper()
	p.Until(what, func() bool {
		if holds() {
			return true
		}
		if p.NoScripts {
			if here, _ := Evaluate[string](p, "document.body.dataset.every ? location.href.split('#')[0] : ''"); here != "" {
				p.Visit(here)
			}
		}
		return false
	})
}

// See waits until the page shows all the words.
func (p *Tab) See(words ...string) {
	p.t.Helper()
	p.untilShown(fmt.Sprintf("the page says %q", words), func() bool {
		text := p.Text()
		return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) })
	})
}

// Find waits until the page shows a match, and gives the first. A live screen may lose it for a while after a See.
func (p *Tab) Find(pattern string) (match string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	p.untilShown("the page says "+pattern, func() bool {
		match = wanted.FindString(p.Text())
		return match != ""
	})
	return match
}

// Lacks looks in the page's source, so hidden words count.
func (p *Tab) Lacks(words ...string) {
	p.t.Helper()
	source, err := Evaluate[string](p, "document.documentElement.outerHTML")
	p.Must(err)
	for _, w := range words {
		if strings.Contains(source, w) {
			p.t.Errorf("the page holds %q:\n%s", w, p.Text())
		}
	}
}

// Requests are the addresses that the browser has asked for.
func (p *Tab) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.asked)
}
