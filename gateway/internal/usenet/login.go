package usenet

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"unseenet-box/internal/onntp"
)

const maxLogin = onntp.MaxLine - len("AUTHINFO PASS \r\n")

// dial reads the greeting, and leaves the rest of the opening to begin.
func (s *Server) dial(ctx context.Context, begin func(context.Context, *conn) error) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.options.Patience)
	defer cancel()
	socket, err := s.options.Dial(ctx, s.options.Address)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: socket, patience: s.options.Patience, fatal: s.fatal}
	c.speakOver(socket)
	defer context.AfterFunc(ctx, c.close)()
	if err = s.greet(ctx, c); err == nil {
		err = begin(ctx, c)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (s *Server) greet(ctx context.Context, c *conn) error {
	if s.options.TLS == Implicit {
		if err := s.encrypt(ctx, c); err != nil {
			return err
		}
	}
	greeting, err := c.answer()
	if err != nil {
		return fmt.Errorf("no greeting came, so check its port and whether that is one for TLS: %w", err)
	} else if greeting.code != 200 && greeting.code != 201 {
		return greeting
	}
	return nil
}

// begin never asks for CAPABILITIES, at which some providers hang up. Trying a command tells as much.
func (s *Server) begin(ctx context.Context, c *conn) error {
	// This belongs before TLS and the login (RFC 4642 section 2.2.2, RFC 4643 section 2.2). It comes after them only
	// where it cannot come before: a server behind a TLS tunnel needs it all the same, and others pass over it.
	mode, err := c.try("MODE READER")
	if err != nil {
		return err
	}
	// One that serves no readers says why, and hangs up (RFC 3977 section 5.3.2). Others say the same until the login.
	if mode.code == unavailable && c.ended() {
		return mode
	}
	if err := s.startTLS(ctx, c); err != nil {
		return err
	}
	if err := s.logIn(c); err != nil {
		return err
	}
	if mode.code == needsLogin || mode.code == needsTLS {
		_, err = c.try("MODE READER")
	}
	return err
}

// startTLS does nothing unless TLS is to begin by that command.
func (s *Server) startTLS(ctx context.Context, c *conn) error {
	if s.options.TLS != StartTLS {
		return nil
	}
	switch a, err := c.try("STARTTLS"); {
	case err != nil:
		return err
	case a.code == 382:
		return s.encrypt(ctx, c)
	case s.mayBeClear:
		return nil
	default:
		return fmt.Errorf(`it offers no TLS on this port, so nothing was sent; use its port for TLS, mostly 563, or allow clear text with tls = "none": %w`, a)
	}
}

// encrypt drops what was read ahead in clear, which anybody on the way could have written.
func (s *Server) encrypt(ctx context.Context, c *conn) error {
	host, _, _ := net.SplitHostPort(s.options.Address)
	secure := tls.Client(c.socket, &tls.Config{ServerName: host, RootCAs: s.options.Roots, Time: s.options.Now})
	switch err := secure.HandshakeContext(ctx); {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("its certificate is not trusted; check its name and the clock, or give the certificate if it is the server's own (%w)", errors.Unwrap(err))
	case err != nil:
		return fmt.Errorf("it does not speak TLS there; check the port: %w", err)
	}
	c.speakOver(secure)
	return nil
}

func (c *conn) speakOver(stream net.Conn) {
	c.r, c.w = bufio.NewReader(stream), bufio.NewWriter(stream)
}

// logIn follows RFC 4643 section 2.3.
func (s *Server) logIn(c *conn) error {
	o := s.options
	if o.User == "" {
		return nil
	}
	a, err := c.ask("AUTHINFO USER " + o.User)
	if err == nil && a.code == 381 && o.Password != "" {
		a, err = c.ask("AUTHINFO PASS " + o.Password)
		if last, hungUp := errors.AsType[answer](err); hungUp {
			a, err = last, nil
		}
		a.text = strings.ReplaceAll(a.text, o.Password, "…")
	}
	if err != nil || a.code == 281 {
		return err
	}
	return fmt.Errorf("it refuses the login; check the user and the password: %w", a)
}
