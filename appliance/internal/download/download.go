// Package download fetches one file from the web through Tor, and knows no other way (UN-RFC 0062 section 6.1).
package download

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/onntp"
)

const (
	// stallPatience is for an answer, and for each octet of it. Tor may need two minutes to reach an onion service.
	stallPatience = 3 * time.Minute
	// longest is for the whole file, and allows the largest at 6 kB a second.
	longest      = 12 * time.Hour
	maxRedirects = 5
	// A transfer that breaks is taken up again after resumePause, until maxResumes tries in a row have brought nothing.
	resumePause, maxResumes = 15 * time.Second, 5
)

// Client fetches files.
type Client struct {
	// Tor is the only way out.
	Tor onntp.Dialer
	// Limit bounds a file, in octets.
	Limit int64
	// Roots are for tests, and nil for the system's.
	Roots *x509.CertPool
}

// File is a transfer under way. Its errors never name the address.
type File struct {
	// Size is -1 if the server does not say.
	Size int64

	client  Client
	address string
	ctx     context.Context
	stop    context.CancelFunc
	// body is the present connection's, and cut ends that.
	body    io.Reader
	cut     context.CancelCauseFunc
	read    int64
	resumes int
}

// refusal is an answer that another try would not change.
type refusal struct{ error }

var errStalled = errors.New("the server has stopped answering")

// Open returns once the server has begun to answer.
func (c Client) Open(ctx context.Context, address string) (*File, error) {
	f := &File{client: c, address: address}
	f.ctx, f.stop = context.WithTimeoutCause(ctx, longest, errors.New("the download has taken over 12 hours; upload the file instead"))
	if err := f.connect(); err != nil {
		f.stop()
		return nil, err
	}
	return f, nil
}

// Close may be called while Read waits.
func (f *File) Close() error {
	f.stop()
	return nil
}

func (f *File) Read(p []byte) (int, error) {
	for {
		cut := f.cut
		stall := time.AfterFunc(stallPatience, func() { cut(errStalled) })
		n, err := f.body.Read(p)
		stall.Stop()
		switch f.read += int64(n); {
		case f.read > f.client.Limit:
			return 0, f.tooLarge()
		case n > 0:
			f.resumes = 0
			return n, nil // an error comes again with the next read
		case err == nil || errors.Is(err, io.EOF) && f.read >= f.Size:
			return 0, err
		}
		if err := f.resume(err); err != nil {
			return 0, err
		}
	}
}

// resume needs no proof that the file is still the same, since whoever reads it checks its signed sums.
func (f *File) resume(cause error) error {
	f.cut(nil)
	for ; f.resumes < maxResumes; f.resumes++ {
		if !idle.Sleep(f.ctx, resumePause) {
			return context.Cause(f.ctx)
		}
		if cause = f.connect(); cause == nil {
			f.resumes++
			return nil
		} else if _, final := errors.AsType[refusal](cause); final {
			break
		}
	}
	return fmt.Errorf("the download broke off, and could not be taken up again: %w", cause)
}

// connect asks for the file from where it has been read to.
func (f *File) connect() error {
	ctx, cut := context.WithCancelCause(f.ctx)
	stall := time.AfterFunc(stallPatience, func() { cut(errStalled) })
	defer stall.Stop()
	response, err := f.get(ctx)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = response.Body.Close() })
		err = f.accept(response)
	}
	if err != nil {
		cut(nil)
		return err
	}
	f.body, f.cut = response.Body, cut
	return nil
}

func (f *File) get(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.address, nil)
	if err != nil {
		return nil, refusal{errors.New("the address cannot be read; type it again")}
	} else if err := allowed(request.URL); err != nil {
		return nil, refusal{err}
	}
	request.Header.Set("User-Agent", "") // which sends none
	if f.read > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", f.read))
	}
	client := http.Client{CheckRedirect: follow, Transport: &http.Transport{
		// The transport would let a dial outlast its request.
		DialContext:     func(_ context.Context, _, address string) (net.Conn, error) { return f.client.Tor(ctx, address) },
		TLSClientConfig: &tls.Config{RootCAs: f.client.Roots}, DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
	}}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = explain(failure.Err)
	}
	return response, err
}

func follow(next *http.Request, before []*http.Request) error {
	if len(before) > maxRedirects {
		return refusal{errors.New("the address leads on to others without end; ask the publisher for the right one")}
	} else if err := allowed(next.URL); err != nil {
		return refusal{fmt.Errorf("the address leads on to one that the box will not use (%w)", err)}
	}
	next.Header.Del("Referer")
	return nil
}

func explain(err error) error {
	if _, bad := errors.AsType[*tls.CertificateVerificationError](err); bad {
		return refusal{errors.New("the server's certificate is not valid; check the address, and the box's clock")}
	} else if errors.Is(err, onntp.ErrTorDown) {
		return fmt.Errorf("%w, and updates are fetched only through Tor; Home says how it is getting on", onntp.ErrTorDown)
	} else if rest, ok := strings.CutPrefix(err.Error(), "the node "); ok { // Tor's dialer mostly calls nodes
		return errors.New("the server " + rest)
	}
	return err
}

func (f *File) accept(r *http.Response) error {
	switch code := r.StatusCode; {
	case code == http.StatusOK && f.read > 0:
		return refusal{errors.New("the server cannot send a part of a file; try again, or upload the file")}
	case code == http.StatusOK && r.ContentLength > f.client.Limit:
		return f.tooLarge()
	case code == http.StatusOK && strings.HasPrefix(r.Header.Get("Content-Type"), "text/html"):
		return refusal{errors.New("the address leads to a web page, not to a file; give that of the file itself, on a server that lets Tor in")}
	case code == http.StatusOK:
		f.Size = r.ContentLength
	case code == http.StatusPartialContent && f.read > 0 && strings.HasPrefix(r.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", f.read)):
	case code == http.StatusNotFound, code == http.StatusGone:
		return refusal{errors.New("the server has no file at that address; check it with the publisher")}
	case code == http.StatusForbidden:
		return errors.New("the server turns the box away, perhaps because it comes through Tor; try later, or upload the file")
	default:
		return fmt.Errorf("the server answers with error %d; try later", code)
	}
	return nil
}

func (f *File) tooLarge() error {
	return refusal{fmt.Errorf("the file is over %d MiB, and so is no update; check the address", f.client.Limit>>20)}
}
