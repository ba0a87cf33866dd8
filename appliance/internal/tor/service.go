package tor

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
)

// onionPort is ONNTP's (UN-RFC 0005 section 1).
const onionPort = 119

// defence has visitors solve a puzzle once they come faster than a small board builds circuits.
// Tor knows these words since 0.4.9.2.
const defence = " PoWDefensesEnabled=1 PoWQueueRate=20 PoWQueueBurst=200"

// listen opens the socket to which Tor brings visitors. It outlasts the node's process, so that
// no other program can take its place while that restarts.
func (s *Supervisor) listen() error {
	if s.Control.IsSet() {
		// A system's Tor is another user, and is confined so that it can open no socket of ours.
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		s.target = l.Addr().String()
		s.visitors, err = l.File()
		return errors.Join(err, l.Close())
	}
	path := s.scratch.join(visitorsSocket)
	_ = os.Remove(path) // a killed box left one
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	l.SetUnlinkOnClose(false)
	s.target = "unix:" + path
	s.visitors, err = l.File()
	return errors.Join(err, l.Close())
}

// Visitors is the listening socket for Accept, in this process or a child. It is nil without a Service.
func (s *Supervisor) Visitors() *os.File { return s.visitors }

// Accept listens on a copy of a Supervisor's Visitors. No connection from it seems to come from this machine.
func Accept(visitors *os.File) (net.Listener, error) {
	l, err := net.FileListener(visitors)
	if err != nil {
		return nil, fmt.Errorf("listening for Tor's visitors: %w", err)
	}
	if _, isPort := l.(*net.TCPListener); isPort {
		return portForVisitors{l}, nil
	}
	return l, nil
}

type portForVisitors struct{ net.Listener }

func (l portForVisitors) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return visitor{conn.(*net.TCPConn)}, nil
}

type visitor struct{ *net.TCPConn }

func (visitor) RemoteAddr() net.Addr { return &net.UnixAddr{Name: "tor", Net: "unix"} }

// publish hands Tor the key over the control connection alone, so that Tor writes it to no
// disk (UN-RFC 0007 section 3), and drops the service when that connection ends.
func (w *watch) publish() error {
	command := fmt.Sprintf("ADD_ONION ED25519-V3:%s Port=%d,%s", base64.StdEncoding.EncodeToString(w.Service.Key[:]), onionPort, w.target)
	answer, err := w.control.ask(command + defence)
	if w.proofOfWork = err == nil; refused(err) {
		if answer, err = w.control.ask(command); err == nil {
			w.Log.Info("this Tor cannot defend the onion service by proof of work; version 0.4.9 can")
		}
	}
	if err == nil && answer.value("ServiceID")+".onion" != w.Service.Address {
		return errors.New("it gave the box another onion address than its own")
	}
	return err
}
