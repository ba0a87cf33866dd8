package api

import (
	"bytes"
	"context"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/hw"
	"unseenet-box/internal/schedule"
	"unseenet-box/node"
)

// secret is in every text that could name a group, an address, a key or a path.
const secret = "s3cret"

func troubled() health.Observations {
	source := node.SourceStatus{State: node.SourceFailing, Title: secret, Software: secret, Cause: secret}
	source.Name, source.Address = secret, secret
	peer := node.PeerStatus{Name: secret, Address: secret, State: node.PeerFailing, Queue: 7}
	peer.Failure.What, peer.Failure.Cause, peer.Failure.Remedy = secret, secret, secret
	n := &control.Answer{
		Usage:   node.Usage{Articles: 12_345_678, Groups: 3, DiskBytes: 9e9, FreeBytes: 2e10, Card: node.Card{Size: 1e10, Days: 30, Cause: secret}},
		Sources: []node.SourceStatus{source}, Peers: []node.PeerStatus{peer, peer}, Fill: node.Fill{First: true, Done: 40, Total: 100},
		Timers: []schedule.Entry{{Name: "upkeep", Due: time.Date(2030, 1, 2, 3, 4, 5, 6, time.Local), Failure: secret}, {Name: "announce"}},
	}
	return health.Observations{
		Phase: health.NodeRunning, For: time.Hour, Ended: secret, Joined: true, Node: n,
		Tor: &tor.Status{Percent: 10, Cause: tor.Blocked, Detail: secret, Step: secret}, Board: &hw.Reading{Celsius: 51.5},
	}
}

func boxes() map[string]health.Observations {
	return map[string]health.Observations{
		"troubled": troubled(),
		"new":      {Phase: health.NodeRunning, Joined: true, Node: &control.Answer{}},
		"down":     {Phase: health.NodeEnded, Ended: secret},
		"starting": {Phase: health.NodeStarting},
		"stopped":  {},
	}
}

func serve(o health.Observations) *web.Routes {
	routes := web.NewRoutes()
	Add(routes, func(context.Context) Status { return StatusOf(health.Judge(o), "1.2.3") })
	return routes
}

func get(o health.Observations, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	serve(o).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer
}

func described(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(get(troubled(), "/api/v1/openapi.json").Body.Bytes())
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestAnswersAreAsDescribedAndNameNothing(t *testing.T) {
	doc := described(t)
	// Tools must bear with new fields, but none may go undescribed.
	for _, schema := range doc.Components.Schemas {
		schema.Value.WithoutAdditionalProperties()
	}
	for name, o := range boxes() {
		for path, item := range doc.Paths.Map() {
			answer := get(o, path)
			input := &openapi3filter.ResponseValidationInput{
				RequestValidationInput: &openapi3filter.RequestValidationInput{
					Request: httptest.NewRequest(http.MethodGet, path, nil),
					Route:   &routers.Route{Spec: doc, Path: path, PathItem: item, Method: http.MethodGet, Operation: item.Get},
				},
				Status: answer.Code, Header: answer.Header(),
			}
			if err := openapi3filter.ValidateResponse(t.Context(), input.SetBodyBytes(answer.Body.Bytes())); err != nil || answer.Code != http.StatusOK {
				t.Errorf("%s of a box that is %s: %d, %v", path, name, answer.Code, err)
			}
			if strings.Contains(answer.Body.String(), secret) {
				t.Errorf("%s of a box that is %s gives away: %s", path, name, answer.Body)
			}
		}
	}
}

func TestEveryRouteIsDescribedAndNeedsAToken(t *testing.T) {
	doc, frame := described(t), web.NewRoutes().All()
	for pattern, route := range serve(troubled()).All() {
		if _, framing := frame[pattern]; !framing && (route.Access != web.Tool || doc.Paths.Value(strings.TrimPrefix(pattern, "GET ")) == nil) {
			t.Errorf("%s: %+v", pattern, route)
		}
	}
}

func TestEveryCodeIsDescribed(t *testing.T) {
	listed, _ := json.Marshal(described(t).Components.Schemas["Health"].Value.Properties["code"].Value.Extensions)
	manual, _ := os.ReadFile("../../../../docs/node/api.md")
	file, err := parser.ParseFile(token.NewFileSet(), "../../health/verdict.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var codes []string
	for n := range ast.Preorder(file) {
		if spec, ok := n.(*ast.ValueSpec); ok && spec.Type.(*ast.Ident).Name == "Code" {
			codes = append(codes, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
		}
	}
	for _, code := range codes {
		if !bytes.Contains(listed, []byte(`"`+code+`"`)) || !bytes.Contains(manual, []byte("`"+code+"`")) {
			t.Errorf("%s is missing from openapi.json or api.md", code)
		}
	}
	if !slices.Contains(codes, string(health.OK)) {
		t.Errorf("the codes are %q", codes)
	}
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	for name, o := range boxes() {
		if problems, err := promlint.New(get(o, "/metrics").Body).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("%s: %v, %v", name, problems, err)
		}
	}
	answer := get(troubled(), "/metrics")
	if format := expfmt.ResponseFormat(answer.Header()); format.FormatType() != expfmt.TypeTextPlain {
		t.Errorf("the format is %s", format)
	}
	reader := expfmt.NewTextParser(model.LegacyValidation)
	families, err := reader.TextToMetricFamilies(answer.Body)
	if err != nil {
		t.Fatal(err)
	}
	manual, _ := os.ReadFile("../../../../docs/node/api.md")
	got := map[string]float64{}
	for name, family := range families {
		name = strings.TrimPrefix(name, "unseenet_")
		if !bytes.Contains(manual, []byte("`"+name)) {
			t.Errorf("%s is missing from api.md", name)
		}
		for _, m := range family.GetMetric() {
			key := name
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			got[key] = m.GetGauge().GetValue()
		}
	}
	for key, want := range map[string]float64{
		"health attention": 1, "health well": 0, "health_info tor": 1, "node_up": 1, "tor_connected": 0, "articles": 12_345_678,
		"card_used_bytes": 9e9, "retention_seconds": 30 * 86400, "fill_remaining_articles": 60, "sources failing": 1, "peers failing": 2,
		"queued_articles": 14, "board_temperature_celsius": 51.5,
	} {
		if value, ok := got[key]; !ok || value != want {
			t.Errorf("%s is %v, not %v", key, value, want)
		}
	}
}

func TestABoardThatCannotTellDoesNotCallItsSupplyGood(t *testing.T) {
	for _, unknown := range []bool{false, true} {
		report := troubled()
		report.Board.VoltageUnknown = unknown
		for _, path := range []string{StatusPath, "/metrics"} {
			if text := get(report, path).Body.String(); strings.Contains(text, "under_voltage") == unknown {
				t.Errorf("with the voltage unknown (%t), %s gives\n%s", unknown, path, text)
			}
		}
	}
}

func TestTheTextForATerminal(t *testing.T) {
	var status Status
	if err := json.Unmarshal(get(troubled(), StatusPath).Body.Bytes(), &status); err != nil {
		t.Fatal(err)
	}
	const want = `
Tor      not connected (10%)
Board    52 °C
Node     version 1.2.3, up for 1h0m0s
Store    12,345,678 articles, 3 groups, 0 files
Space    9.0 GB of 10 GB; posts are kept for 30 days
Fetched  40 of 100 articles
Sources  0 working, 0 waiting, 1 failing
Peers    0 working, 0 waiting, 2 failing; 14 articles queued`
	if text := status.String(); !strings.HasPrefix(text, "This network seems to block Tor.\n") || !strings.HasSuffix(text, want) {
		t.Error(text)
	}
}
