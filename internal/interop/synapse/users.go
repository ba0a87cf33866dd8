package synapse

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"unseenet-box/internal/interop/rig"
)

// User is an account. Its methods go round the tap, and fail the test that made it if the server says no.
type User struct {
	ID, Password, Token string
	t                   testing.TB
	address             string
}

// Gateway makes an account with the default rate limits. A name can be used once on a server.
func (p *process) Gateway(t testing.TB, name string) *User {
	t.Helper()
	return p.register(t, name, false)
}

// Person makes an account that is free of rate limits.
func (p *process) Person(t testing.TB, name string) *User {
	t.Helper()
	u := p.register(t, name, false)
	p.admin.In(t).Do(http.MethodPost, "/_synapse/admin/v1/users/"+u.ID+"/override_ratelimit", `{"messages_per_second":0,"burst_count":0}`)
	return u
}

// In is the same account for another test.
func (u *User) In(t testing.TB) *User {
	same := *u
	same.t = t
	return &same
}

func (p *process) register(t testing.TB, name string, admin bool) *User {
	t.Helper()
	const path = "/_synapse/admin/v1/register"
	u := &User{Password: "the password of " + name, t: t, address: p.address}
	nonce, mac := u.Do(http.MethodGet, path, "").Get("nonce").Str, hmac.New(sha1.New, []byte(sharedSecret))
	mac.Write([]byte(strings.Join([]string{nonce, name, u.Password, map[bool]string{true: "admin", false: "notadmin"}[admin]}, "\x00")))
	made := u.Do(http.MethodPost, path, fmt.Sprintf(`{"nonce":%q,"username":%q,"password":%q,"admin":%t,"mac":"%x"}`, nonce, name, u.Password, admin, mac.Sum(nil)))
	u.ID, u.Token = made.Get("user_id").Str, made.Get("access_token").Str
	return u
}

// Quote makes a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always can be
	return string(quoted)
}

// Try makes any request, with a body of JSON. A path that begins with no slash is below /_matrix/client/v3/.
func (u *User) Try(method, path, body string) Answer {
	if !strings.HasPrefix(path, "/") {
		path = "/_matrix/client/v3/" + path
	}
	header := http.Header{"Authorization": {"Bearer " + u.Token}}
	return exchange(context.Background(), u.address, Request{Method: method, URI: path, Header: header, Body: []byte(body)})
}

// Do is a Try that has to work.
func (u *User) Do(method, path, body string) gjson.Result {
	u.t.Helper()
	answer := u.Try(method, path, body)
	if answer.Status != http.StatusOK {
		u.t.Fatalf("Synapse answers %s %s with %d: %s", method, path, answer.Status, answer.Body)
	}
	return gjson.ParseBytes(answer.Body)
}

// Insist is a Try that waits out the rate limit, and then has to work.
func (u *User) Insist(method, path, body string) {
	u.t.Helper()
	rig.Eventually(u.t, "Synapse takes "+path, time.Minute, func() bool { return u.Try(method, path, body).Status == http.StatusOK })
}

// Room is one on the server.
type Room struct{ ID, Alias string }

func (r Room) path(rest string) string { return "rooms/" + url.PathEscape(r.ID) + "/" + rest }

// Create makes a public room whose name and alias are made of local, and invites accounts.
func (u *User) Create(local string, invited ...*User) Room {
	u.t.Helper()
	made := u.Do(http.MethodPost, "createRoom", fmt.Sprintf(`{"preset":"public_chat","room_alias_name":%q,"name":%[1]q,"topic":"All about %[1]s"}`, local))
	r := Room{ID: made.Get("room_id").Str, Alias: "#" + local + ":" + Name}
	for _, guest := range invited {
		u.Invite(r, guest)
	}
	return r
}

// Find gives the room that an alias names, with no ID if there is none.
func (u *User) Find(alias string) Room {
	return Room{ID: gjson.GetBytes(u.Try(http.MethodGet, "directory/room/"+url.PathEscape(alias), "").Body, "room_id").Str, Alias: alias}
}

// Join enters a room.
func (u *User) Join(r Room) {
	u.t.Helper()
	u.Do(http.MethodPost, r.path("join"), "{}")
}

// Invite asks another in.
func (u *User) Invite(r Room, other *User) {
	u.t.Helper()
	u.Do(http.MethodPost, r.path("invite"), `{"user_id":`+Quote(other.ID)+`}`)
}

// Kick puts another out.
func (u *User) Kick(r Room, other *User) {
	u.t.Helper()
	u.Do(http.MethodPost, r.path("kick"), `{"user_id":`+Quote(other.ID)+`}`)
}

// Set writes a state event, such as m.room.encryption. Its content is JSON.
func (u *User) Set(r Room, kind, key, content string) {
	u.t.Helper()
	u.Do(http.MethodPut, r.path("state/"+kind+"/"+url.PathEscape(key)), content)
}

// State gives the content of a state event, or of the error if there is none.
func (u *User) State(r Room, kind, key string) gjson.Result {
	return gjson.ParseBytes(u.Try(http.MethodGet, r.path("state/"+kind+"/"+url.PathEscape(key)), "").Body)
}

// Send writes an event whose content is JSON, and gives its id.
func (u *User) Send(r Room, kind, content string) string {
	u.t.Helper()
	return u.Do(http.MethodPut, r.path("send/"+kind+"/"+rand.Text()), content).Get("event_id").Str
}

func said(text string) string { return `"msgtype":"m.text","body":` + Quote(text) }

// Say writes a line.
func (u *User) Say(r Room, text string) string {
	u.t.Helper()
	return u.Send(r, "m.room.message", "{"+said(text)+"}")
}

// Reply answers an event.
func (u *User) Reply(r Room, parent, text string) string {
	u.t.Helper()
	return u.Send(r, "m.room.message", fmt.Sprintf(`{%s,"m.relates_to":{"m.in_reply_to":{"event_id":%q}}}`, said(text), parent))
}

// InThread writes in the thread of an event.
func (u *User) InThread(r Room, root, text string) string {
	u.t.Helper()
	const relation = `{"rel_type":"m.thread","event_id":%[2]q,"is_falling_back":true,"m.in_reply_to":{"event_id":%[2]q}}`
	return u.Send(r, "m.room.message", fmt.Sprintf(`{%s,"m.relates_to":`+relation+`}`, said(text), root))
}

// Edit gives an event a new text.
func (u *User) Edit(r Room, id, text string) string {
	u.t.Helper()
	return u.Send(r, "m.room.message", fmt.Sprintf(`{%s,"m.new_content":{%s},"m.relates_to":{"rel_type":"m.replace","event_id":%q}}`, said("* "+text), said(text), id))
}

// React puts an emoji under an event.
func (u *User) React(r Room, id, emoji string) string {
	u.t.Helper()
	return u.Send(r, "m.reaction", fmt.Sprintf(`{"m.relates_to":{"rel_type":"m.annotation","event_id":%q,"key":%s}}`, id, Quote(emoji)))
}

// Redact removes an event's content.
func (u *User) Redact(r Room, id string) string {
	u.t.Helper()
	return u.Do(http.MethodPut, r.path("redact/"+url.PathEscape(id)+"/"+rand.Text()), "{}").Get("event_id").Str
}

// Event is one of a room's. Body, Marker and Notice are read from its content, which a redacted one lacks.
type Event struct {
	ID, Sender, Body string
	// Marker is the Message-ID of an export, and Notice marks a gateway's own words.
	Marker  string
	Notice  bool
	Content gjson.Result
}

// Events gives all of a type that the user can see, oldest first.
func (u *User) Events(r Room, kind string) (events []Event) {
	u.t.Helper()
	query := url.Values{"dir": {"f"}, "limit": {"1000"}, "filter": {`{"types":[` + Quote(kind) + `]}`}}
	for {
		page := u.Do(http.MethodGet, r.path("messages?"+query.Encode()), "")
		for _, e := range page.Get("chunk").Array() {
			c := e.Get("content")
			events = append(events, Event{
				ID: e.Get("event_id").Str, Sender: e.Get("sender").Str, Body: c.Get("body").Str, Content: c,
				Marker: c.Get(`org\.unseenet\.message_id`).Str, Notice: c.Get(`org\.unseenet\.gateway`).Bool(),
			})
		}
		if !page.Get("end").Exists() {
			return events
		}
		query.Set("from", page.Get("end").Str)
	}
}

// Messages gives the room's m.room.message events.
func (u *User) Messages(r Room) []Event {
	u.t.Helper()
	return u.Events(r, "m.room.message")
}
