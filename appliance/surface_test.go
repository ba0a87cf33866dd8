package appliance

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/releasetest"
	"unseenet-box/internal/vault"
)

// A Community box has the routes of a Home box, whose gateway screens only refuse.
func TestSurfaceOfTheRoutes(t *testing.T) {
	plain, _ := newTestHost(t).begin()
	var lines []string
	wildcard := regexp.MustCompile(`\{\w+`) // whose name no visitor sees
	for where, patterns := range map[string][]string{
		"machine":  slices.Collect(maps.Keys(plain.routes.All())),
		"firmware": slices.Collect(maps.Keys(newFlashed(t, true).s.routes.All())),
		"stick":    deskRoutes(t),
	} {
		for _, pattern := range patterns {
			method, path, _ := strings.Cut(wildcard.ReplaceAllString(pattern, "{"), "/")
			lines = append(lines, strings.TrimSpace(where+" /"+path+" "+method))
		}
	}
	releasetest.Surface(t, "routes", lines)
}

// deskRoutes are those of a new vault, which has the welcome too.
func deskRoutes(t *testing.T) []string {
	found := make(chan []string, 1)
	look := func(d *desk.Desk) {
		for _, field := range reflect.ValueOf(d).Elem().Fields() {
			if field.Type() == reflect.TypeFor[*http.ServeMux]() {
				found <- patternsIn(field, map[uintptr]bool{})
			}
		}
	}
	var h *desktest.Home
	h = desktest.New(t, desktest.Options{Process: func(desk.Process) desk.Process {
		return func(ctx context.Context, order []byte, screens, calls *os.File) error {
			return desk.Serve(ctx, desk.World{
				Parts: append(deskParts(), look), Now: h.Now, Random: rand.Reader, Dial: onntp.Direct, Log: slog.New(slog.DiscardHandler),
				SpareKiB: 1 << 20, Cost: vault.FastCost(), Quiet: time.Hour,
			}, order, screens, calls)
		}
	}})
	page := h.Browser().Furnish(h.StickAt(t.TempDir()).Plug(), "/sticks/new", "name", "Ann", "passphrase", desktest.Passphrase, "again", desktest.Passphrase)
	if len(found) == 0 {
		t.Fatalf("no desk has opened:\n%s", page.HTML)
	}
	return <-found
}

var deskPattern = regexp.MustCompile(`^([A-Z]+ )?/me/\S*$`)

// patternsIn searches all that a ServeMux holds, for it has no way to list them.
func patternsIn(v reflect.Value, seen map[uintptr]bool) (patterns []string) {
	switch v.Kind() {
	case reflect.String:
		return deskPattern.FindAllString(v.String(), 1)
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.Pointer()] {
			seen[v.Pointer()] = true
			return patternsIn(v.Elem(), seen)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			patterns = append(patterns, patternsIn(field, seen)...)
		}
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			patterns = append(patterns, patternsIn(item, seen)...)
		}
	}
	return patterns
}

func TestSurfaceOfTheDocksReport(t *testing.T) {
	releasetest.Surface(t, "dock", releasetest.Fields("report", reflect.TypeFor[dock.Report]()))
}
