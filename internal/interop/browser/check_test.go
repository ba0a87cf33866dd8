//go:build slow

package browser_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const root = "../../.."

// device is a screen to check at. Between them they have both widths and both colour schemes.
type device struct {
	name, scheme  string
	width, height int64
}

var (
	phone   = device{"phone", "light", 390, 760}
	desktop = device{"desktop", "dark", 1100, 700}
	// WCAG 1.4.10 wants no sideways scrolling down to this width.
	narrowest = device{"narrowest", "light", 320, 568}
)

// The namespace has no network, so make has installed it by now.
var axeScript = sync.OnceValues(func() ([]byte, error) {
	path, err := exec.Command(filepath.Join(root, "scripts", "install-axe")).Output()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(strings.TrimSpace(string(path)))
})

const runAxe = `axe.run(document, {resultTypes: ["violations"], preload: false, rules: {"target-size": {enabled: true}}}).then(r =>
	r.violations.flatMap(v => v.nodes.map(n => v.id + ": " + n.html + "\n" + n.failureSummary)))`

func (p *tab) become(d device) {
	p.t.Helper()
	p.Do(chromedp.EmulateViewport(d.width, d.height))
	ctx, cancel := p.Patient()
	defer cancel()
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: d.scheme}},
	})
	p.Must(err)
}

// check holds the screen to axe-core and to its width on each device. The screen must be one that stays.
func (p *tab) check(name string) {
	p.t.Helper()
	if p.NoScripts { // for axe's own timers
		p.DisableScripts(false)
		defer p.DisableScripts(true)
	}
	axe, err := axeScript()
	p.Must(err)
	_, err = evaluate[chromedp.Void](p, string(axe))
	p.Must(err)
	for _, d := range []device{narrowest, desktop, phone} {
		p.become(d)
		if beyond, err := evaluate[int](p, "document.documentElement.scrollWidth - innerWidth"); err != nil || beyond > 0 {
			p.t.Errorf("%s is %d pixels too wide for the %s (%v)", name, beyond, d.name, err)
		}
		if d == narrowest {
			continue
		}
		violations, err := evaluate[[]string](p, runAxe)
		p.Must(err)
		for _, violation := range violations {
			p.t.Errorf("%s on the %s: %s", name, d.name, violation)
		}
		p.photograph(name + "-" + d.name)
	}
}

// manual is the text in which make screenshots looks for pictures.
var manual = sync.OnceValue(func() string {
	var all strings.Builder
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		pages, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, page := range pages {
			text, _ := os.ReadFile(page) // make screenshots names a picture that is missing
			all.Write(text)
		}
	}
	return all.String()
})

// photograph saves .cache/screens/NAME.png if the manual shows it, the test has failed, or ALL_SCREENS is set.
func (p *tab) photograph(name string) {
	p.t.Helper()
	if !strings.Contains(manual(), "screens/"+name+".png") && !p.t.Failed() && os.Getenv("ALL_SCREENS") == "" {
		return
	}
	ctx, cancel := p.Patient()
	defer cancel()
	picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
	p.Must(err)
	folder := filepath.Join(root, ".cache", "screens")
	p.Must(os.MkdirAll(folder, 0o755))
	p.Must(os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o644))
}
