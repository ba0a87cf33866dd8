package ripening

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"syscall"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

// The prover opens no file, so it can be a user that has none. It is handed the journal, and reports the longer chain.

// journalDescriptor is where it finds the file "work".
const journalDescriptor = 3

// Runner has a new process call Child with the order, and gives its result. The journal is its first extra file.
type Runner func(ctx context.Context, order []byte, journal *os.File) (result string, err error)

// order is all that a prover's process is told.
type order struct {
	Secret *keys.Secret
	Key    keys.Public
	// Chain is empty for a key that has no segment yet.
	Chain []byte
	Goal  ripen.Level
}

func parseChain(text []byte) (ripen.Chain, error) {
	if len(text) == 0 {
		return nil, nil
	}
	value, err := canon.Parse(text)
	if err != nil {
		return nil, err
	}
	return ripen.ParseChain(value)
}

// proveSegment has a process add one segment to a chain, or stop at a checkpoint.
func (q *Queue) proveSegment(ctx context.Context, of Chains, key keys.Public, chain ripen.Chain, goal ripen.Level) error {
	o := order{Key: key, Goal: goal}
	if len(chain) > 0 {
		o.Chain = chain.Value().Canonical()
	}
	if of.Seal != nil {
		o.Secret = &of.Seal.Secret
	}
	line, err := json.Marshal(o)
	if err != nil {
		return err
	}
	if err := of.makeFolder(key); err != nil {
		return err
	}
	file, err := os.OpenFile(of.path(key, "work"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for pause := firstPause; idle.Sleep(ctx, pause) && of.holds(key, chain); pause = min(2*pause, longestPause) {
		}
		stop()
	}()
	result, err := q.run(ctx, line, file)
	if result == "" {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	longer, err := parseChain([]byte(result))
	if err == nil && (len(longer) != len(chain)+1 || !slices.Equal(longer[:len(chain)], chain)) {
		err = errors.New("it is another chain")
	}
	if err == nil {
		err = ripen.Verify(context.WithoutCancel(ctx), key, longer, len(chain))
	}
	if err != nil {
		return errors.Join(fmt.Errorf("the prover's result is wrong (%w), so the segment is begun again", err), file.Truncate(0))
	}
	return of.record(key, longer, file)
}

// Child is the life of the prover's process. It proves one segment, and gives the result to answer.
func Child(ctx context.Context, line []byte, answer func(string), log *slog.Logger) error {
	Settle(log)
	return follow(ctx, line, answer)
}

func follow(ctx context.Context, line []byte, answer func(string)) error {
	var o order
	unreadable := json.Unmarshal(line, &o)
	chain, err := parseChain(o.Chain)
	if unreadable != nil || err != nil || o.Goal < 0 || o.Goal > ripen.Top {
		return errors.New("the prover cannot read its order; restart the box")
	}
	// The parent shares this lock, and so keeps it until the segment is saved.
	if err := syscall.Flock(journalDescriptor, syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil // the parent looks again
	} else if err != nil {
		return fmt.Errorf("the prover cannot lock its checkpoints: %w", err)
	}
	w := work{key: o.Key, chain: chain, file: os.NewFile(journalDescriptor, "work"), report: func(Status) {}, wanted: func() bool { return true }}
	defer w.file.Close()
	if o.Secret != nil {
		w.seal = &Seal{*o.Secret, rand.Reader}
	}
	longer, err := w.extend(ctx, o.Goal)
	if err == nil {
		answer(string(longer.Value().Canonical()))
	}
	return err
}

// Settle makes this process a prover: one core, at the lowest priority, and the first to go when memory runs out.
func Settle(log *slog.Logger) {
	runtime.GOMAXPROCS(1)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // only advice
	if err := yield(); err != nil {
		log.Warn("the prover may slow other programs down; let it change its priority, and mount /proc", "error", err)
	}
}
