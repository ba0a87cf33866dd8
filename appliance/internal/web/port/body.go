package port

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"unseenet-box/appliance/internal/web"
)

// A body may take any time while it keeps up minRate, in octets a second, and never rests for stallPatience.
const (
	stallPatience = time.Minute
	minRate       = 1 << 10
)

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	// credit is how long the next read may wait. The handler's own time is not counted.
	credit time.Duration
	ended  bool
}

func pace(w http.ResponseWriter, r *http.Request) {
	if r.Body != http.NoBody {
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(stallPatience)) // for the server, which drains what nobody reads
		r.Body = &pacedBody{ReadCloser: r.Body, control: control, credit: stallPatience}
	}
}

func (b *pacedBody) Read(p []byte) (int, error) {
	began := time.Now()
	if !b.ended { // a deadline after the end would cancel the request
		_ = b.control.SetReadDeadline(began.Add(b.credit))
	}
	n, err := b.ReadCloser.Read(p)
	b.credit = min(b.credit-time.Since(began)+time.Duration(n)*time.Second/minRate, stallPatience)
	b.ended = err != nil
	return n, err
}

// Bound holds a request's body to limit, or answers and gives false. A form is
// read whole first, since a handler would take one that was cut for one left empty.
func Bound(w http.ResponseWriter, r *http.Request, limit int64) bool {
	if r.Body == http.NoBody {
		return true
	}
	var err error
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	if r.ContentLength <= limit && limit <= web.FormLimit {
		var form []byte
		form, err = io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(form))
	}
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over || r.ContentLength > limit:
		w.Header().Set("Connection", "close")
		web.Fail(w, r, http.StatusRequestEntityTooLarge, "That is too large", "Nothing was changed. This form takes "+web.Size(limit)+" at most. Go back, and send less.")
	case err != nil:
		web.Fail(w, r, http.StatusBadRequest, "The form did not arrive whole", "Nothing was changed. Go back, and send it again.")
	default:
		return true
	}
	return false
}
