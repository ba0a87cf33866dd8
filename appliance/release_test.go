package appliance

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/machinetest"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/appliance/internal/tunnel"
	"unseenet-box/gateway"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/releasetest"
	"unseenet-box/internal/vault"
	"unseenet-box/updates/updatestest"
)

func TestEveryReleasesBoxOpens(t *testing.T) {
	releasetest.Stored(t, "box", writeBox, map[string]releasetest.Reader{"box-folder": readFolder, "box-backup": readBackup, "box-locked": readLocked})
	if !releasetest.Has(t, Version) {
		t.Errorf("%s has stored nothing for later versions to open; run: make release-data", Version)
	}
}

// household is what the people of a stored box know. It lies beside their files, so its fields keep their names.
type household struct {
	// Now is a little after the box was last on.
	Now                         time.Time
	Password, Token, Passphrase string
	Groups                      []string
	File                        string
	FileSize                    int64
	Withdrawn                   []string
	// Owed counts the articles that the peer has not been given.
	Owed int64
	// Received and Held are the subjects of private posts, on the stick and with the keeper.
	Received, Held    string
	Device            tunnel.Key
	CopiesName, Timer string
}

const (
	asChild       = "as-a-child-of-the-box"
	friendAddress = "friend.invalid:119"
	longEnough    = 2 * time.Minute
)

// The test's program is also the box's children, so that they have its clock and reach no other node than the test's.
// The prover and the gateway do nothing. This is no TestMain, since the slow tests have one.
func init() {
	arguments := os.Args[1:]
	if len(arguments) == 0 || arguments[0] != asChild && arguments[0] != ProverCommand {
		return
	}
	work := func(_ *Box, _ context.Context, orders io.Reader) error {
		_, err := io.Copy(io.Discard, orders)
		return err
	}
	b := &Box{Out: os.Stdout, Err: os.Stderr, Cost: vault.FastCost(), Random: rand.Reader, Dial: onntp.Direct}
	if arguments[0] == asChild {
		ahead, _ := time.ParseDuration(arguments[1])
		b.Now = clockAhead(ahead)
		switch friend := arguments[2]; arguments[3] {
		case DeskCommand:
			work = (*Box).RunDesk
		case "node":
			work, b.Dial = (*Box).RunChild, func(ctx context.Context, address string) (net.Conn, error) {
				if friend == "" || address != friendAddress {
					return noNetwork(ctx, address)
				}
				return onntp.Direct(ctx, friend)
			}
		}
	}
	if work(b, context.Background(), os.Stdin) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func clockAhead(by time.Duration) func() time.Time {
	return func() time.Time { return time.Now().Add(by).UTC() }
}

func noNetwork(context.Context, string) (net.Conn, error) { return nil, errors.New("no network") }

// datedBox is a data folder on a date of the test's choosing. No part of it may speak of damage.
type datedBox struct {
	testHost
	ahead time.Duration
	// These are set while it is on.
	s     *station
	board *hwtest.Board
	owner *http.Client
	off   func()
}

func boxOn(t *testing.T, data string, now time.Time) *datedBox {
	d := &datedBox{testHost: testHost{t: t}, ahead: time.Until(now)}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	d.must(err)
	b := &Box{
		Data: data, Cost: vault.FastCost(), Out: io.Discard, Err: log, Log: slog.New(slog.NewTextHandler(log, nil)),
		Now: clockAhead(d.ahead), Random: rand.Reader, Dial: onntp.Direct,
	}
	d.host, d.dir = &host{box: b}, b.folder()
	t.Cleanup(func() {
		said, err := os.ReadFile(log.Name())
		if err := errors.Join(err, log.Close()); err != nil || t.Failed() || signOfLoss.Match(said) {
			t.Errorf("the box has logged (%v):\n%s", err, said)
		}
	})
	return d
}

var signOfLoss = regexp.MustCompile(`(?i)level=ERROR|damage|rebuil|\blost\b|cannot be read|set aside|in doubt|only one copy`)

// on starts the box as the firmware would. friend is where its peer is, or "" if that is away.
func (d *datedBox) on(friend string) {
	t, b := d.t, d.box
	self, err := os.Executable()
	d.must(err)
	d.board, d.owner = &hwtest.Board{}, rig.Visitor(t)
	b.Board = d.board.Hardware("")
	b.firmware = &system.Firmware{Machine: &machinetest.Machine{}, Board: b.Board, Updater: updatestest.NewCard(t, "1.0.0", updatestest.NewPublisher(t).Lists()).Start()}
	d.listen = endpoint{Host: "127.0.0.1", Port: "0"}
	d.http, d.options = d.listen, RunOptions{NoTor: true, Child: []string{self, asChild, d.ahead.String(), friend, "node"}}
	d.claim, err = b.takeFolder(t.Context())
	d.must(err)
	d.log = b.keepLog()
	d.page, err = d.openPage()
	d.must(err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan struct{})
	go func() { defer close(served); _ = d.page.serve(ctx) }()
	var end func()
	d.s, end = d.begin()
	d.off = func() { end(); stop(); <-served; _ = d.claim.Close() }
	t.Cleanup(d.off)
	d.until("the node is up", func() bool { return d.s.state().Node.Address != "" && !d.s.keeper.ClockInDoubt() })
}

func (d *datedBox) until(what string, holds func() bool) {
	d.t.Helper()
	rig.Eventually(d.t, what, longEnough, holds)
}

func (d *datedBox) client() *onntp.Client {
	d.t.Helper()
	c, err := onntp.Dial(d.t.Context(), onntp.Direct, d.s.state().Node.Address, longEnough)
	d.must(err)
	d.t.Cleanup(c.Close)
	return c
}

func (d *datedBox) measured() control.Answer {
	d.t.Helper()
	answer, err := d.s.ask(d.t.Context(), control.Request{Action: control.Measure})
	d.must(err)
	return answer
}

// send takes a form's names and values in turn.
func (d *datedBox) send(path string, fields ...string) (page string) {
	d.t.Helper()
	form := url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	page, _ = rig.Send(d.t, d.owner, d.page.origins()[0]+path, form)
	return page
}

// get gives "" unless the visitor is shown the page at that very path.
func (d *datedBox) get(visitor *http.Client, path string, headers ...string) string {
	d.t.Helper()
	answer, page := walk{d.testHost, d.s, d.page.origins()[0]}.ask(*visitor, http.MethodGet, path, headers...)
	if answer.StatusCode != http.StatusOK {
		return ""
	}
	return page
}

// plug waits until the stick is in one of the states, and gives its number as forms have it.
func (d *datedBox) plug(root string, states ...sticks.State) (plugged *hwtest.Stick, number string) {
	d.t.Helper()
	d.until("no stick is in", func() bool { v := d.s.sticks.queue.View(""); return len(v.Sticks) == 0 && !v.Busy })
	return d.board.Plug("STICK", root), d.awaitStick(states...)
}

func (d *datedBox) awaitStick(states ...sticks.State) (number string) {
	d.t.Helper()
	var v sticks.Views
	d.until(fmt.Sprint("the desk is free, and the stick in one of the states ", states), func() bool {
		v = d.s.sticks.queue.View("")
		return len(v.Sticks) == 1 && slices.Contains(states, v.Sticks[0].State) && !v.Busy
	})
	return strconv.Itoa(v.Sticks[0].Number)
}

// awaitLetter waits until the open stick lists a private post, and its desk rests.
func (d *datedBox) awaitLetter(subject string) {
	d.t.Helper()
	d.until("the stick shows the letter "+subject, func() bool {
		return strings.Contains(d.get(d.owner, "/me/mail")+d.get(d.owner, "/me/mail?aside"), subject) && d.deskRests()
	})
}

func (d *datedBox) deskRests() bool { return d.s.sticks.queue.View("").Sticks[0].Phase != desk.Working }

func (d *datedBox) eject(plugged *hwtest.Stick) {
	d.t.Helper()
	d.send("/me/eject")
	d.awaitStick(sticks.Done, sticks.Troubled)
	plugged.Pull()
}

// What follows is for a box that is off.

func (d *datedBox) kept() *records.Folder {
	k, _, err := d.box.keys()
	d.must(err)
	kept, err := d.box.openRecords(k)
	d.must(err)
	return kept
}

// tunnel would listen on loopback alone. It is stored switched off, so that the box opens no port for it.
func (d *datedBox) tunnel() *tunnel.Tunnel {
	return tunnel.New(tunnel.Options{
		Records: d.kept(), Networks: func() []netip.Prefix { return nil }, Host: netip.MustParseAddr("127.0.0.1"),
		Now: d.box.Now, Random: d.box.Random, Log: d.box.Log,
	})
}

// gateway gives what the box would hand its gateway's process, once prepare has had its say.
func (d *datedBox) gateway(prepare func(*gatewaying.Manager)) gateway.Options {
	ctx, stop := context.WithTimeout(d.t.Context(), longEnough)
	defer stop()
	var order struct{ Options gateway.Options }
	unread := errors.New("the box starts no gateway")
	m := gatewaying.New(gatewaying.Options{
		Records: d.kept(), Folder: d.dir.Gateway(), Community: func() bool { return true }, Node: func() string { return "node.invalid:119" },
		Clock: func(context.Context) (time.Time, error) { return d.box.Now(), nil }, DockBusy: func() bool { return false },
		Process: func(_ context.Context, o supervise.Options) error {
			unread = json.Unmarshal(o.Order, &order)
			stop()
			return nil
		},
		Cost: d.box.Cost, Now: d.box.Now, Random: d.box.Random, Log: d.box.Log,
	})
	if prepare(m); m.View().SetUp {
		m.Run(ctx)
	}
	d.must(unread)
	o := order.Options
	o.DialNode, o.DialOut, o.Now, o.Log = noNetwork, noNetwork, d.box.Now, d.box.Log
	return o
}
