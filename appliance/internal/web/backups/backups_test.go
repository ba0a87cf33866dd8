package backups_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/backups"
)

const password, passphrase = "the owner's password", "five words make it good"

func serve(t *testing.T, o backups.Options) *httptest.Server {
	o.CheckPassword = func(_ *http.Request, given string) error {
		if given != password {
			return errors.New("that is not the password")
		}
		return nil
	}
	o.Last, o.Locked = func() (backup.Note, error) { return backup.Note{}, nil }, func() bool { return false }
	o.Now, o.Log = func() time.Time { return time.Unix(1_800_000_000, 0) }, slog.New(slog.DiscardHandler)
	routes := web.NewRoutes()
	backups.Add(routes, o)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server
}

type answer struct {
	status     int
	file, text string
	err        error
}

func answerOf(response *http.Response, err error) answer {
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header.Get("Content-Disposition"), string(text), err}
}

func download(server *httptest.Server, changes ...string) answer {
	form := url.Values{"password": {password}, "passphrase": {passphrase}, "again": {passphrase}}
	for _, change := range changes {
		name, value, _ := strings.Cut(change, "=")
		form.Set(name, value)
	}
	return answerOf(server.Client().PostForm(server.URL+"/settings/backup", form))
}

func TestARefusedFormGivesNoBackupAndNoSecret(t *testing.T) {
	server := serve(t, backups.Options{Write: func(context.Context, io.Writer, string, bool) error {
		t.Error("a backup was made")
		return nil
	}})
	for change, want := range map[string]string{"password=guess": "not the password", "passphrase=short": "needs at least 12", "again=another one entirely": "differ"} {
		got := download(server, change)
		if got.status != http.StatusUnprocessableEntity || !strings.Contains(got.text, want) || strings.Contains(got.text, passphrase) || got.file != "" {
			t.Errorf("%s: %+v", change, got)
		}
	}
}

func TestADownloadThatFailsMidwayIsBrokenOff(t *testing.T) {
	for _, size := range []int{10, 100_000} {
		server := serve(t, backups.Options{Write: func(_ context.Context, w io.Writer, _ string, _ bool) error {
			_, _ = w.Write(make([]byte, size))
			return errors.New("the node stopped")
		}})
		for range 2 { // the first must not keep others out
			if got := download(server); got.err == nil {
				t.Errorf("after %d octets the download looks good: %d", size, got.status)
			}
		}
	}
}

func TestWithoutItsNodeABoxOffersItsKeysAlone(t *testing.T) {
	server := serve(t, backups.Options{Write: func(_ context.Context, w io.Writer, _ string, withoutPosts bool) error {
		if !withoutPosts {
			return backup.ErrNoStore
		}
		_, err := io.WriteString(w, "keys")
		return err
	}})
	if got := download(server); got.file != "" || !strings.Contains(got.text, `name="without-posts"`) {
		t.Errorf("%+v", got)
	}
	if got := download(server, "without-posts=on"); got != (answer{200, `attachment; filename="box-backup-2027-01-15.tar.age"`, "keys", nil}) {
		t.Errorf("%+v", got)
	}
}

func TestOneBackupAtATime(t *testing.T) {
	var server *httptest.Server
	server = serve(t, backups.Options{Write: func(context.Context, io.Writer, string, bool) error {
		if got := download(server); !strings.Contains(got.text, "Another backup is being made") {
			t.Errorf("%+v", got)
		}
		return nil
	}})
	download(server)
}

func TestARefusedUploadIsReadToItsEndAndAnswered(t *testing.T) {
	server := serve(t, backups.Options{Restore: func(context.Context, io.Reader, string) (backups.Restored, error) {
		return backups.Restored{}, backup.ErrPassphrase
	}})
	for name, want := range map[string]string{"box.tar.age": "does not open this backup", "": "no file was sent"} {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.WriteField("passphrase", "a wrong one")
		file, _ := form.CreateFormFile("file", name)
		_, _ = file.Write(make([]byte, 16<<20))
		_ = form.Close()
		request := httptest.NewRequest(http.MethodPost, "/setup/restore", &body)
		request.Header.Set("Content-Type", form.FormDataContentType())
		got := httptest.NewRecorder()
		if server.Config.Handler.ServeHTTP(got, request); !strings.Contains(got.Body.String(), want) || body.Len() > 0 {
			t.Errorf("%d octets are unread: %s", body.Len(), got.Body)
		}
	}
}
