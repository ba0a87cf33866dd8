package settings

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

const someKey = "ed25519:cp2nxk5kzwlao4dw5sc63gluknisyyz3d4vxoeyl22g2xyzcmb7a"

// bench has the screens in front of a file in memory.
type bench struct {
	*testing.T
	routes *web.Routes
	State
	answer control.Answer
	// A node that is down refuses at once, and one that hangs never answers.
	down, hangs bool
	// did lists what was done besides saving.
	did []string
}

func newBench(t *testing.T, file string) *bench {
	b := &bench{T: t, routes: web.NewRoutes(), State: State{File: []byte(file), NodeKey: someKey}}
	b.Running, _, _ = node.ParseSettings(b.File)
	b.answer.Usage.Card.FullDays = int64(b.Running.Retention().Hours() / 24)
	do := func(what string) func() error { return func() error { b.did = append(b.did, what); return nil } }
	Add(b.routes, Options{
		State: func() State { return b.State },
		Save: func(_ context.Context, edit func([]byte) ([]byte, error)) error {
			file, err := edit(b.File)
			if err != nil {
				return err
			}
			if b.Running, _, err = node.ParseSettings(file); err != nil {
				t.Errorf("%q was to be saved: %v", file, err)
			}
			b.File = file
			return nil
		},
		Ask: func(ctx context.Context, _ control.Request) (control.Answer, error) {
			if b.hangs {
				<-ctx.Done()
				return control.Answer{}, ctx.Err()
			}
			if b.down {
				return control.Answer{}, control.ErrNotRunning
			}
			return b.answer, nil
		},
		CheckPassword: func(_ *http.Request, password string) error {
			if password != "right" {
				return errors.New("that is not the password")
			}
			return nil
		},
		Reset: do("reset"), ChangeRole: do("role"), Now: time.Now, Random: rand.Reader,
	})
	return b
}

// screen is an answer, with what a browser would send for each of its forms.
type screen struct {
	*bench
	status       int
	source, text string
	forms        map[string]url.Values
}

func (b *bench) send(r *http.Request) *screen {
	w := httptest.NewRecorder()
	b.routes.ServeHTTP(w, r)
	s := &screen{bench: b, status: w.Code, source: w.Body.String(), forms: map[string]url.Values{}}
	root, _ := html.Parse(w.Body)
	var form url.Values
	for n := range root.Descendants() {
		attr := map[string]string{}
		for _, a := range n.Attr {
			attr[a.Key] = a.Val
		}
		_, checked := attr["checked"]
		_, selected := attr["selected"]
		switch {
		case n.Type == html.TextNode:
			s.text += n.Data
		case n.Data == "form":
			form = url.Values{}
			s.forms[attr["action"]] = form
		case n.Data == "input" && (attr["type"] != "checkbox" || checked):
			form.Set(attr["name"], strings.ReplaceAll(attr["value"], "\n", "\r\n"))
		case n.Data == "textarea":
			if form.Set(attr["name"], ""); n.FirstChild != nil {
				form.Set(attr["name"], strings.ReplaceAll(n.FirstChild.Data, "\n", "\r\n"))
			}
		case n.Data == "option" && (selected || n.PrevSibling == nil):
			form.Set(n.Parent.Attr[0].Val, attr["value"])
		}
	}
	return s
}

func (b *bench) get(path string) *screen {
	return b.send(httptest.NewRequestWithContext(b.Context(), http.MethodGet, path, nil))
}

func (b *bench) post(path, kind string, body io.Reader) *screen {
	r := httptest.NewRequestWithContext(b.Context(), http.MethodPost, path, body)
	r.Header.Set("Content-Type", kind)
	r.Body = http.MaxBytesReader(nil, r.Body, b.routes.Find(r).Limit)
	return b.send(r)
}

// off unticks a checkbox.
const off = "\x00"

// submit sends one of the screen's forms, with names and values typed into it.
func (s *screen) submit(action string, typed ...string) *screen {
	s.Helper()
	form, ok := s.forms[action]
	if !ok {
		s.Fatalf("there is no form for %s in\n%s", action, s.text)
	}
	for i := 0; i < len(typed); i += 2 {
		if form.Set(typed[i], typed[i+1]); typed[i+1] == off {
			form.Del(typed[i])
		}
	}
	return s.post(action, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()))
}

// change opens a screen and sends its own form.
func (b *bench) change(path string, typed ...string) *screen {
	b.Helper()
	return b.get(path).submit(path, typed...)
}

func (b *bench) upload(file string) *screen {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	part, _ := parts.CreateFormFile("file", "node.toml")
	_, _ = io.WriteString(part, file)
	_ = parts.Close()
	return b.post("/settings/upload", parts.FormDataContentType(), &body)
}

func (s *screen) agree() *screen {
	s.Helper()
	return s.submit("/settings/confirm")
}

func (s *screen) is(status int, words ...string) *screen {
	s.Helper()
	for _, w := range words {
		if !strings.Contains(s.text, w) {
			s.Errorf("the screen lacks %q:\n%s", w, strings.Join(strings.Fields(s.text), " "))
		}
	}
	if s.status != status || strings.Contains(s.source, "hunter") {
		s.Fatalf("status %d, not %d, or a password in:\n%s", s.status, status, strings.Join(strings.Fields(s.text), " "))
	}
	return s
}

func (s *screen) saved() { s.Helper(); s.is(http.StatusSeeOther) }

func (s *screen) asks(words ...string) *screen {
	s.Helper()
	return s.is(http.StatusOK, append(words, "Nothing is saved yet")...)
}

func (s *screen) refuses(words ...string) *screen {
	s.Helper()
	return s.is(http.StatusUnprocessableEntity, words...)
}

func (b *bench) holds(file string) {
	b.Helper()
	if string(b.File) != file {
		b.Fatalf("the file is %q, not %q", b.File, file)
	}
}
