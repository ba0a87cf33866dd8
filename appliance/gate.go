package appliance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/appliance/internal/web/port"
	"unseenet-box/internal/machine"
)

// pageServer outlives the stations.
type pageServer struct {
	gate.Server
	at         netip.AddrPort
	listeners  map[net.Listener]web.Via
	certifying sync.Mutex
}

func (h *host) openPage() (*pageServer, error) {
	l, err := h.http.listen()
	if err != nil {
		return nil, err
	}
	p := &pageServer{at: l.Addr().(*net.TCPAddr).AddrPort(), listeners: map[net.Listener]web.Via{l: web.ViaLAN}}
	p.Log = h.box.Log
	p.HostName, _ = os.Hostname() // without one, the addresses still work
	// An address without a port leads from the one to the other.
	if twin := map[string]string{"80": "443", "443": "80"}[h.http.Port]; twin != "" && !h.http.loopback() {
		second, err := endpoint{h.http.Flag, h.http.Host, twin}.listen()
		if err != nil {
			return nil, errors.Join(fmt.Errorf("the page takes ports 80 and 443 together: %w", err), l.Close())
		}
		p.listeners[second] = web.ViaLAN
	}
	if socket, err := gate.ListenSocket(h.box.folder().Runtime()); err == nil {
		p.listeners[socket] = web.ViaSocket
	} else { // a box on a full disk must still show its page
		p.Log.Warn("the commands status, backup and claim cannot reach the box; check its disk, and restart it", "error", err)
	}
	if h.box.firmware == nil { // init knows the address once there is one
		h.box.say("The box's page is at " + strings.Join(p.origins(), "/ and ") + "/")
	}
	return p, h.certify(p)
}

// certify is for each life, since a reset leaves the old certificate behind.
func (h *host) certify(p *pageServer) error {
	p.certifying.Lock()
	defer p.certifying.Unlock()
	store := machine.RecordFile{Path: h.box.folder().Certificate(), Format: "certificate 1"}
	c, err := port.LoadCertificate(store, h.box.Random, h.box.Log)
	if err == nil {
		c, err = c.Naming(p.LocalName(), store, h.box.Random, h.box.Log)
	}
	if err != nil {
		return err
	}
	if old := p.Certificate.Swap(c); !h.http.loopback() && (old == nil || old.Fingerprint() != c.Fingerprint()) {
		h.box.say("Browsers will warn of its certificate. Its SHA-256 fingerprint is\n  " + c.Fingerprint())
	}
	return nil
}

// origins are where browsers reach the page: this machine's first, and then the home's.
func (p *pageServer) origins() (origins []string) {
	addresses := []netip.Addr{p.at.Addr().Unmap()}
	if addresses[0].IsUnspecified() {
		addresses[0] = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		own, _ := net.InterfaceAddrs() // they are a comfort only
		for _, address := range own {
			if prefix, _ := netip.ParsePrefix(address.String()); prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
				addresses = append(addresses, prefix.Addr())
			}
		}
	}
	for _, address := range addresses {
		scheme := "https://"
		if address.IsLoopback() {
			scheme = "http://"
		}
		origins = append(origins, scheme+netip.AddrPortFrom(address, p.at.Port()).String())
	}
	return origins
}

func (p *pageServer) serve(ctx context.Context) error {
	ways, ctx := errgroup.WithContext(ctx)
	for l, via := range p.listeners {
		ways.Go(func() error { return p.Serve(ctx, l, via) })
	}
	return ways.Wait()
}

// awaitPassphrase serves /unlock until the keys are open, or ctx ends.
func (h *host) awaitPassphrase(ctx context.Context, file keyring.File) (keyring.Keys, error) {
	if err := h.certify(h.page); err != nil {
		return keyring.Keys{}, err
	}
	opened := make(chan keyring.Keys, 1)
	h.page.Show(h.page.Locked(h.box.Now, func(passphrase string) (bool, error) {
		k, err := file.Open(passphrase, machine.SpareKiB())
		if errors.Is(err, keyring.ErrPassphrase) {
			h.box.Log.Warn("the page was given a wrong passphrase")
			return false, nil
		}
		if err == nil {
			select {
			case opened <- k:
			default: // another browser was first
			}
		}
		return true, err
	}))
	defer h.page.Show(nil)
	h.box.say("The box is locked. Give its passphrase on its page, or start it with " + PassphraseVariable + " set.")
	select {
	case k := <-opened:
		return k, nil
	case <-ctx.Done():
		return keyring.Keys{}, ctx.Err()
	}
}

type gatePart struct{ *gate.Gate }

func (s *station) addGate() (err error) {
	if err := s.certify(s.page); err != nil {
		return err
	}
	s.gate.Gate, err = gate.New(gate.Options{
		Server: &s.page.Server, Routes: s.routes, Records: s.records, Board: s.box.Board, Origins: s.page.origins,
		SetUp:  func() bool { return s.choicesNow().Joined },
		Locked: func() bool { return s.choicesNow().Locked },
		Cost:   s.box.Cost, Now: s.box.Now, Random: s.box.Random, Log: s.box.Log,
	})
	s.onPress(s.gate.Pressed)
	s.onStick(s.gate.Plugged)
	return err
}

// choicesNow is cheap enough for every request.
func (s *station) choicesNow() choices {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chosen
}

// showPage serves this station's routes until ctx ends.
func (s *station) showPage(ctx context.Context) {
	s.page.Show(s.gate)
	defer s.page.Show(nil)
	if !s.gate.Claimed() && s.box.Board.Boot == "" {
		if invitation, err := s.gate.Invitation(); err == nil {
			s.box.say(invitation)
		} else {
			s.box.Log.Error("the box cannot make the link that claims it", "error", err)
		}
	}
	<-ctx.Done()
}

// Claim prints a link with which the running box is claimed, or given a new password.
func (b *Box) Claim(ctx context.Context) error {
	if err := b.needBox(); err != nil {
		return err
	}
	invitation, err := gate.AskInvitation(ctx, b.folder().Runtime())
	switch {
	case errors.Is(err, gate.ErrNoPage):
		return fmt.Errorf("%w; start it with its page, and run this again", err)
	case errors.Is(err, os.ErrPermission):
		return b.folder().Unusable(err)
	case err == nil:
		b.say(invitation)
	}
	return err
}
