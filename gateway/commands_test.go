package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/socket"
)

// onLog is a log that calls a function for each line.
type onLog func()

func (f onLog) Write(line []byte) (int, error) {
	f()
	return len(line), nil
}

func TestARunWaitsForACommandAndACommandFindsAGatewayThatStartsMeanwhile(t *testing.T) {
	t.Parallel()
	o := options(t, hometest.NewNode(t, ""))
	held, err := journal.Open(o.Config.Journal(), journal.KeyOf(o.Keys.Gateway.private()))
	if err != nil {
		t.Fatal(err)
	}
	running := o
	running.Log = slog.New(slog.NewTextHandler(onLog(sync.OnceFunc(func() { _ = held.Close() })), nil)) // it says that it waits
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	status := Request{Action: ShowStatus}
	answer, err := AskOrDo(ctx, o.Config.Socket(), status, func() (Options, error) {
		go func() { ended <- Run(ctx, running) }()
		for err := ErrNotRunning; err != nil && len(ended) == 0; time.Sleep(time.Millisecond) {
			_, err = Ask(ctx, o.Config.Socket(), status)
		}
		return o, nil
	})
	stop()
	if err := errors.Join(err, <-ended); err != nil || answer.Status.Key != o.Keys.Gateway.Public() {
		t.Errorf("%+v, %v", answer, err)
	}
}

func TestAGatewayThatHoldsTheJournalAndNeverAnswersIsGivenUp(t *testing.T) {
	t.Parallel()
	g := &gateway{o: Options{Config: DefaultConfig(t.TempDir())}.complete()}
	held, err := journal.Open(g.o.Config.Journal(), keys.Secret{1})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Close() }()
	frozen, err := socket.Listen(g.o.Config.Socket(), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = frozen.Close() }()
	if _, err := g.awaitJournal(t.Context(), g.o.Config.Journal(), keys.Secret{1}, 2*time.Second); err == nil || !strings.Contains(err.Error(), "does not answer") {
		t.Error(err)
	}
}

func TestTheStateOfARunningReferenceIsNotCarriedOver(t *testing.T) {
	o := options(t, hometest.NewNode(t, ""))
	state, err := os.Create(o.Config.State)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = state.Close() }()
	if _, err := Do(t.Context(), o, Request{Action: ShowExports}); err == nil || !strings.Contains(err.Error(), "unseenet-gateway seems to be running") {
		t.Error(err)
	}
}

func TestAStoppedRipeningSaysHowToGoOn(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	err := Ripen(ctx, options(t, hometest.NewNode(t, "")), 0, func(string) { stop() })
	if err == nil || !strings.Contains(err.Error(), "the same command goes on from there") {
		t.Error(err)
	}
}

func TestReportsKeepTheirShape(t *testing.T) {
	text := func(out json.RawMessage, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	at := time.Date(2030, 1, 2, 4, 4, 5, 6, time.FixedZone("east", 3600))
	full := Answer{Exports: []GroupExport{{}}, Status: Status{
		Networks: []NetworkStatus{{}}, Petitions: []Petition{{}}, Invitations: []Invitation{{}}, Mail: []Mail{{}},
		Groups: []GroupStatus{{Offer: &Offer{}, Progress: engine.Progress{Group: "g", SetAside: []engine.Aside{{ID: "i", Author: "a", Why: "w", At: at}}}}},
	}}
	for got, want := range map[string]string{
		text(Answer{}.DeskReport()):    `{"requests":[],"invitations":[],"posts":[],"desk_error":""}`,
		text(Answer{}.AsideReport()):   `{"set_aside":[]}`,
		text(Answer{}.ExportsReport()): `{"exports":[]}`,
		text(full.AsideReport()):       `{"set_aside":[{"id":"i","at":"2030-01-02T03:04:05Z","group":"g","author":"a","reason":"w","releasable":false}]}`,
	} {
		if got != want {
			t.Errorf("got %s, not %s", got, want)
		}
	}
	manual, err := os.ReadFile("../docs/gateway/command.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range regexp.MustCompile(`"(\w+)":`).FindAllStringSubmatch(text(full.StatusReport())+text(full.AsideReport())+text(full.ExportsReport()), -1) {
		if key[1] != strings.ToLower(key[1]) || !strings.Contains(string(manual), "`"+key[1]+"`") {
			t.Errorf("the key %s is not in lower case, or not in the manual", key[1])
		}
	}
}
