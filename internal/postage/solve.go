package postage

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"unseenet-box/internal/keys"
)

const (
	// MaxBits is the most that Solve attempts: days of work on a desktop.
	// Real postage is 12 to 33 bits.
	MaxBits = 42

	// soloBits and below is done before other cores would have woken.
	soloBits = 13
	// batch is the number of tries between looks at the context.
	batch = 1 << 10
)

// Solve finds a stamp of that many bits for the article whose canonical form is
// given. It works on all cores until it succeeds or ctx ends.
func Solve(ctx context.Context, canonical []byte, bits int) (stamp string, err error) {
	if bits < 0 || bits > MaxBits {
		return "", fmt.Errorf("postage of %d bits cannot be computed, only 0 to %d: use a node or group that asks for less", bits, MaxBits)
	}
	prefix := [prefixSize]byte(appendPrefix(nil, canonical))
	var nonce []byte
	if bits <= soloBits {
		nonce = search(ctx, prefix, bits, 0, 1)
	} else {
		nonce = searchOnAllCores(ctx, prefix, bits)
	}
	if nonce == nil {
		return "", fmt.Errorf("computing postage of %d bits: %w", bits, ctx.Err())
	}
	return fmt.Sprintf("%s; bits=%d; nonce=%s", algorithm, bits, keys.B64(nonce)), nil
}

func searchOnAllCores(ctx context.Context, prefix [prefixSize]byte, bits int) []byte {
	ctx, stop := context.WithCancel(ctx)
	cores := uint64(runtime.GOMAXPROCS(0))
	results := make(chan []byte, cores)
	var workers sync.WaitGroup
	for core := range cores {
		workers.Go(func() { results <- search(ctx, prefix, bits, core, cores) })
	}
	nonce := <-results
	stop()
	workers.Wait()
	return nonce
}

// search tries the counters first, first+step and so on, and gives nil if ctx
// ends first. Prefix, counter and padding fit one block of SHA-256, so a try is
// one compression however long the article is.
//
// The nonce is the counter without its leading zeros, as other clients write
// it: a shape of our own would mark an article as made by a box.
func search(ctx context.Context, prefix [prefixSize]byte, zeros int, first, step uint64) []byte {
	var message [prefixSize + 8]byte
	copy(message[:], prefix[:])
	for counter := first; ctx.Err() == nil; {
		for range batch {
			unused := bits.LeadingZeros64(counter|1) / 8
			binary.BigEndian.PutUint64(message[prefixSize:], counter<<(8*unused))
			end := len(message) - unused
			digest := sha256.Sum256(message[:end])
			if bits.LeadingZeros64(binary.BigEndian.Uint64(digest[:])) >= zeros {
				return slices.Clone(message[prefixSize:end])
			}
			counter += step
		}
	}
	return nil
}
