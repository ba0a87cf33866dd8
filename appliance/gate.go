package appliance

import (
	"context"
	"errors"
	"fmt"
	"net"

	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
)

// pageServer outlives the stations.
type pageServer struct {
	gate.Server
	listener net.Listener
}

func (h *host) openPage() (*pageServer, error) {
	l, err := h.http.listen()
	if err != nil {
		return nil, err
	}
	h.box.say(fmt.Sprintf("The box's page is at http://%s/", l.Addr()))
	return &pageServer{listener: l}, nil
}

func (p *pageServer) serve(ctx context.Context) error { return p.Serve(ctx, p.listener, web.ViaLAN) }

// awaitPassphrase serves /unlock until the keys are open, or ctx ends.
func (h *host) awaitPassphrase(context.Context, keyring.File) (keyring.Keys, error) {
	return keyring.Keys{}, errors.New("the box is locked")
}

type gatePart struct{}

func (s *station) addGate() error { return nil }

// showPage serves this station's routes until ctx ends.
func (s *station) showPage(ctx context.Context) {
	s.page.Show(s.routes)
	<-ctx.Done()
	s.page.Show(nil)
}
