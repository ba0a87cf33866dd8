package home

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
)

// maxChainFile leaves room for the groups and nodes that the reference notes beside the chain.
const maxChainFile = 4 << 20

// keptChain is a key's chain on disk. The prover has its own folder, with checkpoints. KEYFILE.state.json
// is taken over before any work and follows after it, so that the reference and we go on from each other:
//
//	{"v": 1, "data": {"key": KEY, "ripening": {KEY: {"segments": [...], "published": ITERATIONS}}}}
type keptChain struct {
	ripening.Chains
	key  keys.Public
	file string
}

func workFolder(chainFile string) string {
	return strings.TrimSuffix(chainFile, ".state.json") + ".work"
}

func chainOf(key keys.Public, file string, log *slog.Logger) keptChain {
	return keptChain{ripening.Chains{Dir: filepath.Join(workFolder(file), "ripening"), Log: log}, key, file}
}

// read gives the whole file, or that of a key which has none.
func (k keptChain) read() (canon.Value, ripen.Chain, error) {
	file, err := os.Open(k.file)
	if errors.Is(err, fs.ErrNotExist) {
		return canon.Object().With("v", canon.Int(1)), nil, nil
	} else if err != nil {
		return canon.Value{}, nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxChainFile))
	if err != nil {
		return canon.Value{}, nil, err
	}
	state, chain, err := parseChainFile(text, k.key)
	if err != nil {
		err = fmt.Errorf("%s cannot be used (%w); move it away, and it is made anew", k.file, err)
	}
	return state, chain, err
}

func parseChainFile(text []byte, key keys.Public) (state canon.Value, chain ripen.Chain, err error) {
	if state, err = canon.Parse(text); err != nil {
		return state, nil, err
	}
	data := state.Get("data")
	switch segments := data.Get("ripening").Get(key.String()).Get("segments"); {
	case !state.Get("v").Equal(canon.Int(1)):
		err = errors.New("its version is not 1")
	case data.Get("key").Exists() && !data.Get("key").Is(key.String()):
		err = errors.New("it is another key's")
	case segments.Exists():
		chain, err = ripen.ParseSegments(segments)
	}
	return state, chain, err
}

// gather gives the longest chain that goes on from the published one (UN-RFC 0025 section 3.3).
// It writes nothing for a key that has none.
func (k keptChain) gather(ctx context.Context, published ripen.Chain) (ripen.Chain, error) {
	held, err := k.Chain(k.key)
	if err != nil {
		return nil, err
	}
	_, filed, err := k.read()
	if err == nil && filed.End().T > held.End().T && filed.Extends(published) {
		err = k.Adopt(ctx, k.key, filed)
	}
	if err != nil && ctx.Err() == nil {
		k.Log.Warn("the chain in a key's state file is not used", "error", err)
	}
	if err := k.Adopt(ctx, k.key, published); err != nil {
		return nil, fmt.Errorf("taking over the key's published chain: %w", err)
	}
	return k.Chain(k.key)
}

// write keeps all else that is in the file, and leaves alone one that it cannot read.
// published is the chain that a node serves, if that is known.
func (k keptChain) write(chain, published ripen.Chain) {
	state, filed, err := k.read()
	if err != nil || len(chain) == 0 {
		return // gather has warned
	} else if filed.Extends(chain) {
		chain = filed // the reference may have gone on meanwhile
	}
	data := objectIn(state, "data")
	all := objectIn(data, "ripening")
	entry := objectIn(all, k.key.String()).With("segments", chain.Value().Get("segments"))
	if len(published) > 0 || !entry.Get("published").Exists() {
		entry = entry.With("published", canon.Int(int64(published.End().T)))
	}
	next := state.With("data", data.With("key", canon.String(k.key.String())).With("ripening", all.With(k.key.String(), entry)))
	if next.Equal(state) {
		return
	}
	if err := machine.ReplaceFile(k.file, next.Ordered(), 0o600); err != nil {
		k.Log.Warn("a key's state file is behind its chain; let the gateway write beside its key file", "error", err)
	}
}

func objectIn(v canon.Value, name string) canon.Value {
	if member := v.Get(name); member.Kind() == canon.Object().Kind() {
		return member
	}
	return canon.Object()
}
