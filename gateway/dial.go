package gateway

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"golang.org/x/net/proxy"

	"unseenet-box/internal/onntp"
)

type dialer func(ctx context.Context, address string) (net.Conn, error)

func (d dialer) Dial(_, address string) (net.Conn, error) { return d(context.Background(), address) }

func (d dialer) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	return d(ctx, address)
}

// plainly says in an operator's words why a connection is not made.
func (d dialer) plainly(ctx context.Context, address string) (net.Conn, error) {
	conn, err := d(ctx, address)
	lookup, _ := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil || ctx.Err() != nil:
	case lookup != nil && lookup.IsNotFound:
		err = errors.New("no server has that name; check its spelling")
	case lookup != nil:
		err = errors.New("its name cannot be looked up; check this machine's network")
	case errors.Is(err, syscall.ECONNREFUSED):
		err = errors.New("the connection is refused; it is down, or the port is wrong")
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		err = errors.New("it cannot be reached; check its address, and this machine's network")
	}
	return conn, err
}

// outward is the only way to another network. A proxy is handed the names, so that none is looked up here.
func outward(direct dialer, proxyURL string) (dialer, error) {
	if direct == nil {
		direct = onntp.Direct
	}
	direct = direct.plainly
	if proxyURL == "" {
		return direct, nil
	}
	u, err := url.Parse(proxyURL)
	if err != nil { // it would quote the password
		return nil, errors.New("proxy is no address; write it like socks5h://127.0.0.1:9050")
	}
	if u.Scheme == "http" {
		return func(ctx context.Context, address string) (net.Conn, error) { return tunnel(ctx, direct, u, address) }, nil
	}
	socks, err := proxy.FromURL(u, direct)
	if err != nil {
		return nil, fmt.Errorf("proxy must begin with socks5h:// or http://: %w", err)
	}
	return func(ctx context.Context, address string) (net.Conn, error) {
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}, nil
}

const maxProxyAnswer = 64 << 10

// tunnel asks an HTTP proxy for a connection.
func tunnel(ctx context.Context, direct dialer, at *url.URL, address string) (net.Conn, error) {
	conn, err := direct(ctx, net.JoinHostPort(at.Hostname(), cmp.Or(at.Port(), "80")))
	if err != nil {
		return nil, fmt.Errorf("the proxy: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {""}}}
	if password, _ := at.User.Password(); at.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(at.User.Username()+":"+password)))
	}
	var answer *http.Response
	limited := &io.LimitedReader{R: conn, N: maxProxyAnswer}
	reader := bufio.NewReader(limited)
	if err = request.Write(conn); err == nil {
		answer, err = http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	}
	if err != nil && limited.N == 0 {
		err = fmt.Errorf("its answer is longer than %d KiB; check the setting proxy", maxProxyAnswer>>10)
	} else if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answers %d; check the setting proxy", answer.StatusCode)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the proxy: %w", err)
	}
	limited.N = math.MaxInt64
	return tunnelled{conn, reader}, nil
}

// tunnelled keeps what came with the proxy's answer, such as a news server's greeting.
type tunnelled struct {
	net.Conn
	reader *bufio.Reader
}

func (t tunnelled) Read(p []byte) (int, error) { return t.reader.Read(p) }
