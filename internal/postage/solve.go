package postage

import (
	"context"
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
	cores := uint64(min(runtime.GOMAXPROCS(0), runtime.NumCPU())) // a node keeps one thread spare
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

// search tries the counters first, first+step and so on, and gives nil if ctx ends first.
func search(ctx context.Context, prefix [prefixSize]byte, zeros int, first, step uint64) []byte {
	var b block
	copy(b[:], prefix[:])
	hash := newHasher(&b)
	for counter := first; ctx.Err() == nil; {
		for range batch {
			if nonce := b.setNonce(counter); bits.LeadingZeros64(hash(&b)) >= zeros {
				return slices.Clone(nonce)
			}
			counter += step
		}
	}
	return nil
}

// setNonce writes a counter below 2^56 without its leading zeros, as other clients
// do: a shape of our own would mark an article as made by a box.
func (b *block) setNonce(counter uint64) []byte {
	size := (bits.Len64(counter|1) + 7) / 8
	binary.BigEndian.PutUint64(b[prefixSize:], (counter<<8|0x80)<<uint(56-8*size))
	binary.BigEndian.PutUint64(b[len(b)-8:], uint64(8*(prefixSize+size)))
	return b[prefixSize : prefixSize+size]
}
