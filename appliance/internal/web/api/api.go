// Package api answers tools: the box's status in JSON, and as metrics. Neither names a group, an address or a key.
package api

import (
	"context"
	_ "embed"
	"encoding/json"
	"net/http"

	"unseenet-box/appliance/internal/web"
)

// StatusPath is where a Status is served.
const StatusPath = "/api/v1/status"

//go:embed openapi.json
var description []byte

// Add has the routes answer with what status gives.
func Add(routes *web.Routes, status func(context.Context) Status) {
	// A tool that has gone is told nothing more.
	routes.Handle("GET "+StatusPath, web.Tool, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(status(r.Context()))
	})
	routes.Handle("GET /api/v1/openapi.json", web.Tool, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(description)
	})
	routes.Handle("GET /metrics", web.Tool, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(metricsOf(status(r.Context())))
	})
}
