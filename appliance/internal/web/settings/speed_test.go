package settings

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"unseenet-box/appliance/internal/speed"
	"unseenet-box/appliance/internal/web"
)

func TestSpeedIsMeasuredWhenAskedAndOnceAtATime(t *testing.T) {
	b := &bench{T: t, routes: web.NewRoutes()}
	var meanwhile *screen
	var failure error
	Add(b.routes, Options{Bench: func(_ context.Context, say func(speed.Finding)) error {
		meanwhile = b.get("/settings/speed").submit("/settings/speed")
		say(speed.Finding{Name: "Card", Text: "It is <quick>."})
		say(speed.Finding{Name: "Posts", Text: "Plenty.", Estimate: true})
		return failure
	}})
	form := b.get("/settings/speed")
	if meanwhile != nil {
		t.Fatal("a look at the screen started the trial")
	}
	if s := form.submit("/settings/speed"); s.status != http.StatusOK ||
		!strings.Contains(strings.Join(strings.Fields(s.text), " "), "figures below. PostsPlenty. What was measured CardIt is <quick>.") {
		t.Error(s.status, s.text)
	}
	if !strings.Contains(meanwhile.text, "being measured already") {
		t.Error(meanwhile.text)
	}
	failure = errors.New("it is too hot")
	if s := form.submit("/settings/speed"); s.status != http.StatusUnprocessableEntity || !strings.Contains(s.text, "too hot") {
		t.Error(s.status, s.text)
	}
}
