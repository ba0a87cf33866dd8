package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"

	"unseenet-box/gateway/internal/takeover"
	"unseenet-box/internal/machine"
)

const tallyVersion = 1

// Tally counts messages by network, in the shape of unseenet-gateway's stats.
type Tally struct {
	Version  int                       `json:"v,omitempty"`
	Imported map[string]int            `json:"imported"`
	Skipped  map[string]map[string]int `json:"skipped"`
	Exported map[string]int            `json:"exported,omitempty"`
}

func tallyFile(c Config) string { return c.State + ".counts.json" }

func tallyOf(s takeover.State) Tally {
	return Tally{Imported: s.Imported, Exported: s.Exported, Skipped: s.Skipped}.filled()
}

// filled is a copy with every map, since scripts expect an object where there is no count.
func (t Tally) filled() Tally {
	f := Tally{Imported: map[string]int{}, Exported: map[string]int{}, Skipped: map[string]map[string]int{}}
	maps.Copy(f.Imported, t.Imported)
	maps.Copy(f.Exported, t.Exported)
	for network, reasons := range t.Skipped {
		f.Skipped[network] = maps.Clone(reasons)
	}
	return f
}

// tally goes on from the counts of unseenet-gateway.
func (g *gateway) tally() Tally {
	carried, _ := g.ledger().carried.Get("")
	t := carried.filled()
	for _, s := range g.groups() {
		network, status := s.source.Profile().Network, s.engine.Status()
		if status.Imported > 0 {
			t.Imported[network] += status.Imported
		}
		if status.Exported > 0 {
			t.Exported[network] += status.Exported
		}
		if len(status.SetAside) > 0 {
			if t.Skipped[network] == nil {
				t.Skipped[network] = map[string]int{}
			}
			t.Skipped[network]["set-aside"] += len(status.SetAside)
		}
	}
	return t
}

func (g *gateway) keepTally() {
	if !g.o.KeepTally {
		return
	}
	g.tallying.Lock()
	defer g.tallying.Unlock()
	t := g.tally()
	t.Version = tallyVersion
	text, err := json.Marshal(t)
	if err == nil && string(text) != g.tallied {
		err = machine.ReplaceFile(tallyFile(g.o.Config), text, 0o644)
	}
	if err != nil {
		g.o.Log.Warn("the gateway's counts are not written down", "error", err)
		return
	}
	g.tallied = string(text)
}

// ReadTally needs no key. It asks the running gateway, or else reads what it or unseenet-gateway left.
func ReadTally(ctx context.Context, c Config) (Tally, error) {
	if answer, err := Ask(ctx, c.Socket(), Request{Action: ShowStatus}); err == nil {
		return answer.Status.Tally.filled(), nil
	}
	var t Tally
	text, err := os.ReadFile(tallyFile(c))
	if errors.Is(err, fs.ErrNotExist) {
		var state takeover.State
		if state, err = takeover.Read(ctx, c.State); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return tallyOf(state), err
	}
	if err == nil && (json.Unmarshal(text, &t) != nil || t.Version != tallyVersion) {
		err = errors.New(tallyFile(c) + " is damaged or of a later release; the gateway writes it anew when it next runs")
	}
	return t.filled(), err
}
