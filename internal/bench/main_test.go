//go:build slow

package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	innserver "unseenet-box/internal/interop/inn"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
)

var (
	serversFlag  = flag.String("servers", "", "which to measure, with commas between them (all)")
	rowsFlag     = flag.String("rows", "", "what to measure, with commas between them (all)")
	articlesFlag = flag.Int("articles", 10_000, "how many are fed; the other loads are in proportion")
	boxFlag      = flag.String("box", "", "the absolute `path` of a binary to measure in place of this checkout's")
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.benchtime", "1x") // each step is one measurement, however short
	flag.Parse()
	innserver.Install()
	relay.Install()
	rig.Install("install-reference-gateway", referenceGatewayVar)
	rig.Main(m)
}

// rounds is how often those that are compared take turns at a short measurement, since a machine's speed drifts within minutes.
const rounds = 5

// BenchmarkPeers is `make bench`.
func BenchmarkPeers(b *testing.B) {
	if *articlesFlag < 100 {
		b.Fatal("-articles must be at least 100")
	}
	comparison{
		servers: chosen(b, "-servers", *serversFlag, serverNames()), rows: chosen(b, "-rows", *rowsFlag, rowNames()),
		articles: *articlesFlag, realKDF: true, repeats: 9, rounds: rounds,
	}.run(b).print(os.Stdout)
	fmt.Print("An idle box with Tor (at most 20 MB written a day) takes an hour to measure:\n",
		"go test -tags slow -timeout 0 ./internal/interop/tor -run '^$' -bench IdleWrites -benchtime 60x\n\n")
}

// chosen reads a flag that names some of all, or none for all.
func chosen(t testing.TB, flag, value string, all []string) []string {
	if value == "" {
		return all
	}
	names := strings.Split(value, ",")
	for _, name := range names {
		if !slices.Contains(all, name) {
			t.Fatalf("%s has no %q; choose from %s", flag, name, strings.Join(all, ","))
		}
	}
	return names
}

// step runs a part whose failure does not end the others.
func step(t testing.TB, name string, do func(testing.TB)) bool {
	if b, ok := t.(*testing.B); ok {
		return b.Run(name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			do(b)
		})
	}
	return t.(*testing.T).Run(name, func(t *testing.T) { do(t) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
