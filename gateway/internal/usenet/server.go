// Package usenet is the adapter for newsgroups on a news server (UN-RFC 0024).
// It reaches only the server that it is given, and only through the dialer that it is given.
package usenet

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

// Security is how a connection is encrypted. Its values are those of the setting.
type Security string

// The kinds of security.
const (
	// Automatic is Implicit on ports 563 and 443, Clear on this machine, and otherwise StartTLS.
	// Without a login it goes on in clear where the server has no TLS.
	Automatic Security = ""
	Implicit  Security = "implicit"
	StartTLS  Security = "starttls"
	Clear     Security = "none"
)

// MaxLast is the most that Source.Last can be.
const MaxLast = 10_000

// Options are what a server is reached with.
type Options struct {
	// Address is a host, with a port unless that is 119, or 563 for Implicit.
	Address string
	TLS     Security
	// Roots are the system's if nil.
	Roots          *x509.CertPool
	User, Password string
	// Dial is given host:port, with the name not looked up. Proxied says that its loopback may be another machine's.
	Dial    func(ctx context.Context, address string) (net.Conn, error)
	Proxied bool

	// Prefix is the hierarchy of the groups' names, "usenet" if empty.
	Prefix string
	// Carried are all the newsgroups that the gateway imports. A crosspost goes to the first that it names.
	Carried []string
	// MaxPerRun is how many of a group's new articles one pass takes. Zero is 200.
	MaxPerRun int

	// Host and Abuse are the manifest's (UN-RFC 0024 section 2).
	Host, Abuse string
	// IHave offers exports as a peer does, on a connection of their own. Only so can the gateway write Injection-Info.
	IHave bool
	// Secret makes the Cancel-Lock of exports.
	Secret [32]byte

	Now func() time.Time
	// Patience is the time for an answer. Zero is 2 minutes.
	Patience time.Duration
}

// Server is one connection, made when it is needed, on which the server's groups take turns.
type Server struct {
	options Options
	// mayBeClear lets StartTLS fail where there is no password to protect.
	mayBeClear bool
	life       context.Context
	end        context.CancelFunc

	// turn is full while somebody has the fields below.
	turn chan struct{}
	conn *conn
	// fatal are the commands at which it has hung up.
	fatal map[string]bool
	// rebuff is a refusal that is repeated from memory until then, lest many groups have the account locked.
	rebuff error
	until  time.Time
}

// NewServer does no I/O.
func NewServer(o Options) (*Server, error) {
	host, port, err := split(o.Address, o.TLS)
	switch {
	case err != nil:
		return nil, err
	case o.Dial == nil:
		return nil, errors.New("a news server needs a dialer")
	case o.TLS != Automatic && o.TLS != Implicit && o.TLS != StartTLS && o.TLS != Clear:
		return nil, fmt.Errorf("%s is no kind of TLS; write %q, %q or %q", article.Quote(string(o.TLS)), Implicit, StartTLS, Clear)
	case strings.ContainsFunc(o.User+o.Password, unicode.IsControl) || max(len(o.User), len(o.Password)) > maxLogin:
		return nil, fmt.Errorf("the user and the password for the news server are each one line of at most %d octets; type them again", maxLogin)
	case o.User == "" && o.Password != "":
		return nil, errors.New("there is a password for the news server but no user; give both")
	case o.MaxPerRun < 0:
		return nil, errors.New("max_per_run cannot be negative; leave it out to take 200")
	}
	s := &Server{turn: make(chan struct{}, 1), fatal: map[string]bool{}}
	switch local := !o.Proxied && (strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()); {
	case o.TLS != Automatic:
	case port == "563" || port == "443":
		o.TLS = Implicit
	case local:
		o.TLS = Clear
	default:
		o.TLS, s.mayBeClear = StartTLS, o.User == ""
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Address, o.Patience, o.MaxPerRun = net.JoinHostPort(host, port), cmp.Or(o.Patience, 2*time.Minute), cmp.Or(o.MaxPerRun, 200)
	s.options = o
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// CheckAddress says what is wrong with a server's address.
func CheckAddress(address string) error {
	_, _, err := split(address, Automatic)
	return err
}

func split(address string, security Security) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(address); err != nil {
		if host, port = strings.Trim(address, "[]"), "119"; security == Implicit {
			port = "563"
		}
	}
	if strings.Contains(address, "@") { // it may hold a password
		return "", "", errors.New("a news server's address holds no login; give the user and the password by themselves")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || net.ParseIP(host) == nil && !madeOf(host, ".-_") {
		return "", "", fmt.Errorf("%s is not a news server's address; write it like news.example.org:563", article.Quote(address))
	}
	return host, port, nil
}

// Check connects and logs in.
func (s *Server) Check(ctx context.Context) error {
	return s.with(ctx, func(c *conn) error {
		// Many servers greet anybody, and ask for the login at the first real command.
		_, err := c.group("junk")
		if a, refused := errors.AsType[answer](err); refused && a.code != needsLogin && a.code != needsTLS && a.code != closing {
			return nil
		}
		return err
	})
}

// Close hangs up for good.
func (s *Server) Close() {
	s.end()
	s.turn <- struct{}{}
	s.hangUp()
	<-s.turn
}

func (s *Server) hangUp() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// with lends out the connection.
func (s *Server) with(ctx context.Context, use func(*conn) error) error {
	return s.withNewIf(ctx, func(*conn) bool { return false }, use)
}

// withNewIf is for what must be up to date. INN shows a session some things as they were when it first asked.
func (s *Server) withNewIf(ctx context.Context, outdated func(*conn) bool, use func(*conn) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.conn != nil && outdated(s.conn) {
		s.hangUp()
	}
	err := errFatal
	for errors.Is(err, errFatal) { // each time with a command fewer
		if err = s.connect(ctx); err == nil {
			stop := context.AfterFunc(ctx, s.conn.close)
			err = use(s.conn)
			stop()
		}
	}
	if _, refused := errors.AsType[network.Refused](err); err == nil || refused || errors.As(err, new(network.ReadOnly)) {
		return err
	}
	return fmt.Errorf("the news server %s: %w", s.options.Address, cmp.Or(ctx.Err(), err))
}

// connect keeps a connection that still answers. Servers end idle ones.
func (s *Server) connect(ctx context.Context) (err error) {
	const holdOff = time.Minute
	if s.conn != nil && s.conn.alive(ctx) {
		return nil
	}
	s.hangUp()
	if err := s.life.Err(); err != nil {
		return err
	}
	if left := s.until.Sub(s.options.Now()); left > 0 && left <= holdOff {
		return s.rebuff
	}
	if s.conn, err = s.dial(ctx, s.begin); errors.As(err, new(answer)) {
		s.rebuff, s.until = err, s.options.Now().Add(holdOff)
	}
	return err
}
