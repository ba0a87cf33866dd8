package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"unseenet-box/gateway/internal/home/hometest"
)

// homeserver gives options for one that has the gateway in every room, and tells of each POST. The real one is in the slow suite.
func homeserver(t *testing.T) (Options, chan string) {
	posts := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts <- strings.TrimPrefix(r.URL.Path, "/_matrix/client/v3/") + " " + r.Header.Get("Authorization")
		}
		room := "!tea"
		if path.Base(r.URL.Path) == "#cake:x" {
			room = "!cake"
		}
		_, _ = fmt.Fprintf(w, `{"user_id":"@gateway:x","access_token":"new","membership":"join","room_id":%q}`, room)
	}))
	t.Cleanup(server.Close)
	o := options(t, hometest.NewNode(t, ""))
	o.Config.Matrix.Homeserver, o.Config.Matrix.User, o.Keys.MatrixToken, o.DialOut = server.URL, "@gateway:x", "old", nil
	return o, posts
}

func TestAUserThatTheHomeserverSpellsOtherwiseIsNotSignedIn(t *testing.T) {
	o, posts := homeserver(t)
	o.Config.Matrix.User = "@Gateway:x"
	token, err := LogIn(t.Context(), o, "matrix", "word")
	if token != "" || !strings.Contains(fmt.Sprint(err), "@gateway:x") || len(posts) != 2 || <-posts != "login " || <-posts != "logout Bearer new" {
		t.Errorf("%v, with %d requests left", err, len(posts))
	}
}

func TestARoomIsLeftUnlessTheSettingsHaveItUnderAnotherAlias(t *testing.T) {
	o, posts := homeserver(t)
	o.Config.GroupOwner, o.Config.Groups = Key{3}.public().String(), []Group{{Network: "matrix", ID: "#tea:x"}}
	for _, room := range []string{"#chai:x", "#cake:x"} {
		if _, err := Do(t.Context(), o, Request{Action: Leave, ID: "matrix", Group: room}); err != nil {
			t.Fatal(err)
		}
	}
	if len(posts) != 1 || <-posts != "rooms/!cake/leave Bearer old" {
		t.Errorf("it left the wrong rooms, with %d requests left", len(posts))
	}
}

func TestAFaultyNewsPasswordDoesNotStopTheGateway(t *testing.T) {
	o := options(t, hometest.NewNode(t, ""))
	o.Config.Usenet.Server, o.Config.Usenet.User, o.Keys.UsenetPassword = "news.invalid", "gateway", Secret(strings.Repeat("x", 4000))
	if err := Once(t.Context(), o); err != nil {
		t.Error(err)
	}
}
