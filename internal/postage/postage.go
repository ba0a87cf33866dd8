// Package postage checks, prices and computes the proof of work that every
// article carries (UN-RFC 0006).
package postage

import (
	"crypto/sha256"
	"math/bits"

	"unseenet-box/internal/postage/proofheader"
)

const (
	// Header is the name of the header that holds a stamp.
	Header = "Proof-Of-Work"
	// Floor is the least that any key pays (UN-RFC 0025 section 5).
	Floor = 12

	algorithm = "sha256"
	label     = "UNSEENET-POW-1\x00"
	maxNonce  = 32
	// prefixSize is the length of what is hashed before the nonce.
	prefixSize = len(label) + sha256.Size
)

// Proven gives the bits that stamp claims, if it has done that work for the
// article whose canonical form is given. Luck beyond the claim does not count
// (UN-RFC 0006 section 2).
func Proven(stamp string, canonical []byte) (bits int, ok bool) {
	claimed, nonce, ok := proofheader.Parse(stamp, algorithm, "bits=", "nonce=")
	if !ok || len(nonce) > maxNonce || claimed > 8*sha256.Size {
		return 0, false
	}
	var room [prefixSize + maxNonce]byte
	digest := sha256.Sum256(append(appendPrefix(room[:0], canonical), nonce...))
	if leadingZeros(digest) < int(claimed) {
		return 0, false
	}
	return int(claimed), true
}

func appendPrefix(dst, canonical []byte) []byte {
	sum := sha256.Sum256(canonical)
	return append(append(dst, label...), sum[:]...)
}

func leadingZeros(digest [sha256.Size]byte) int {
	for i, octet := range digest {
		if octet != 0 {
			return 8*i + bits.LeadingZeros8(octet)
		}
	}
	return 8 * len(digest)
}

// Required is the postage for an article without blobs, given the surcharge of
// its author's level (UN-RFC 0025 section 5). A stranger's manifest chooses
// groupMin, so each term is held to a size that no stamp can reach, and neither
// this sum nor BlobBits on top of it can wrap round.
func Required(nodeMin, groupMin, surcharge int) int {
	const limit = 1 << 24
	held := func(n int) int { return min(max(n, -limit), limit) }
	return max(Floor, held(max(nodeMin, groupMin))+held(surcharge))
}

// BlobBits is what blobs of that total size add to Required: one bit for each
// doubling above 64 KiB (UN-RFC 0027 section 4.5).
func BlobBits(totalOctets int64) int {
	const free = 64 << 10
	if totalOctets <= free {
		return 0
	}
	return bits.Len64(uint64((totalOctets - 1) / free))
}
