package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/directory"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/keyfile"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/releasetest"
	"unseenet-box/internal/vault"
)

// The names of a row's fields are the journal's format, also in tables that the stored journals leave empty.
func TestSurfaceOfTheJournalsRows(t *testing.T) {
	var lines []string
	for part, holder := range map[string]reflect.Type{
		"group": reflect.TypeFor[engine.Engine](), "desk": reflect.TypeFor[admission.Desk](),
		"directory": reflect.TypeFor[directory.Announcer](), "gateway": reflect.TypeFor[ledger](),
	} {
		for _, field := range reflect.VisibleFields(holder) {
			if get, ok := field.Type.MethodByName("Get"); ok && field.Type.PkgPath() == reflect.TypeFor[journal.Session]().PkgPath() {
				lines = append(lines, releasetest.Fields(part+" "+field.Name, get.Type.Out(0))...)
			}
		}
	}
	releasetest.Surface(t, "journal", lines)
}

func TestSurfaceOfTheReports(t *testing.T) {
	var lines []string
	for command, report := range map[string]reflect.Type{
		"status": reflect.TypeFor[statusReport](), "requests": reflect.TypeFor[deskReport](),
		"set-aside": reflect.TypeFor[asidesReport](), "exports": reflect.TypeFor[exportsReport](),
	} {
		lines = append(lines, releasetest.Fields(command, report)...)
	}
	releasetest.Surface(t, "gateway-reports", lines)
}

func TestEveryReleasesGatewayOpens(t *testing.T) {
	releasetest.Stored(t, "gateway", writeGateway, map[string]releasetest.Reader{"gateway": readGateway})
}

const (
	storedPassphrase = "five words make it good"
	storedSettings   = `[gateway]
group_owner = %q
operator = %q
contact = "inbox@%s"
name = "Club"
abuse = "club@example.org"
policy = "Text only."
export_per_hour = 7
[unseenet]
node = "node.invalid:119"
[nostr]
relay = "wss://relay.invalid"
profile_relays = []
groups = [{id = "garden", direction = "both"}]
[matrix]
homeserver = "https://matrix.invalid"
user = "@gateway:matrix.invalid"
[usenet]
server = "news.invalid:563"
user = "club"
groups = ["alt.test"]
`
)

var storedDate = time.Date(2060, time.March, 1, 9, 0, 0, 0, time.UTC)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func writeGateway(t *testing.T, dir string) {
	c, operator, bob := DefaultConfig(dir), articletest.Key("ann").Public(), articletest.Key("bob").Public()
	create := func(path string, label keyfile.Label, key Key) {
		file, err := keyfile.Seal(rand.Reader, label, key, storedPassphrase, vault.FastCost())
		succeed(t, err, keyfile.Create(path, file))
	}
	create(c.GatewayKey, keyfile.Gateway, Key{1})
	create(c.GroupKey, keyfile.Group, Key{2})
	create(c.NostrKey, keyfile.Nostr, Key{3})
	settings := fmt.Appendf(nil, storedSettings, Key{2}.public(), operator, operator.Fingerprint())
	succeed(t, Secret("a token").Save(c.MatrixToken), Secret("a password").Save(c.UsenetPassword), os.WriteFile(filepath.Join(dir, "gateway.toml"), settings, 0o600))

	o := storedGateway(t, dir)
	group := o.Config.GroupID(o.Config.Groups[0])
	var err error
	o.Saved, err = json.Marshal(saved{savedVersion, []engine.Records{{Group: group, OptedOut: []string{"somebody"}, Exports: []engine.Export{
		{Article: article.ID{1}, Author: bob, ID: "abc123", Account: "an account", At: storedDate, Retracted: true},
	}}}, admission.Records{
		Requests: []admission.Record{{Letter: article.ID{2}, Request: admission.Request{
			Gateway: bob, Name: "Bob's", Date: storedDate, Group: group, Network: "nostr", Account: "his account", Operator: bob, State: admission.Pending,
		}}},
		Invitations: []admission.InvitationRecord{{Invitation: admission.Invitation{
			Date: storedDate, Network: "matrix", Room: "!tea", Source: "#tea:matrix.invalid", Group: "matrix.tea", State: admission.Pending,
		}}},
	}})
	succeed(t, err)
	_, err = Do(t.Context(), o, Request{Action: Stop, Key: bob.String()})
	succeed(t, err)
}

// storedGateway reads a folder as the command does, and reaches nothing.
func storedGateway(t *testing.T, dir string) Options {
	c, err := ReadConfig(filepath.Join(dir, "gateway.toml"))
	succeed(t, err, c.Check())
	key := func(path string, label keyfile.Label) Key {
		file, unread := keyfile.Read(path)
		key, err := keyfile.Open(file, label, storedPassphrase)
		succeed(t, unread, err)
		return key
	}
	secret := func(path string) Secret {
		secret, err := ReadSecret(path)
		succeed(t, err)
		return secret
	}
	nowhere := func(context.Context, string) (net.Conn, error) { return nil, errors.New("no network") }
	return Options{
		Config: c, GroupKey: key(c.GroupKey, keyfile.Group), DialNode: nowhere, DialOut: nowhere, Now: func() time.Time { return storedDate },
		Keys: Keys{Gateway: key(c.GatewayKey, keyfile.Gateway), Nostr: key(c.NostrKey, keyfile.Nostr), MatrixToken: secret(c.MatrixToken), UsenetPassword: secret(c.UsenetPassword)},
	}
}

func readGateway(t *testing.T, dir string) []string {
	var warnings strings.Builder
	o := storedGateway(t, dir)
	o.Log = slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn}))
	answer, err := Do(t.Context(), o, Request{Action: Save})
	if succeed(t, err); warnings.Len() > 0 {
		t.Error(warnings.String())
	}
	c := o.Config
	lines := []string{
		"gateway key " + o.Keys.Gateway.public().String(), "group key " + o.GroupKey.public().String(), "Nostr key " + o.Keys.Nostr.Npub(),
		"Matrix token: " + string(o.Keys.MatrixToken), "Usenet password: " + string(o.Keys.UsenetPassword),
		fmt.Sprintf("settings: %q, %q, %q, %d an hour, %s, %s", c.Name, c.Abuse, c.Policy, c.ExportPerHour, c.Matrix.User, c.Usenet.Server),
	}
	for _, g := range c.Groups {
		lines = append(lines, "carries "+g.ID+" as "+c.GroupID(g)+", direction "+g.Direction)
	}
	return append(lines, releasetest.Values(t, "journal", answer.Saved)...)
}
