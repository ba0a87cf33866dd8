package postage

import (
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"hash"
	"math/bits"

	"golang.org/x/sys/cpu"
)

// block is prefix, nonce and SHA-256's padding. So a try is one compression, however long the article is.
type block [sha256.BlockSize]byte

// A hasher gives the first 64 bits of the digests of blocks that share a prefix.
type hasher func(*block) uint64

// newHasher takes the library where that has assembly. It has none for a Raspberry Pi before the 5.
func newHasher(b *block) hasher {
	if cpu.X86.HasAVX2 || cpu.ARM64.HasSHA2 {
		return libraryHasher()
	}
	return portableHasher(b)
}

// libraryHasher reads the state after the one block, since Sum would copy and pad it for each try.
func libraryHasher() hasher {
	const stateAt = len("sha\x03")
	h := sha256.New().(interface {
		hash.Hash
		encoding.BinaryAppender
	})
	var saved []byte
	return func(b *block) uint64 {
		h.Reset()
		h.Write(b[:])
		saved, _ = h.AppendBinary(saved[:0]) // it never fails
		return binary.BigEndian.Uint64(saved[stateAt:])
	}
}

// portableHasher is FIPS 180-4 section 6.2.2, with the rounds that see only the prefix done once.
// A round renames the eight words, where the standard moves them.
func portableHasher(first *block) hasher {
	const fixed = prefixSize / 4
	var w [64]uint32
	s := initial
	for i := range fixed {
		w[i] = binary.BigEndian.Uint32(first[4*i:])
		d, h := round(s[3], s[7]+k[i]+w[i]+mixE(s[4], s[5], s[6]), mixA(s[0], s[1], s[2]))
		s = [8]uint32{h, s[0], s[1], s[2], d, s[4], s[5], s[6]}
	}
	return func(next *block) uint64 {
		for i := fixed; i < 16; i++ {
			w[i] = binary.BigEndian.Uint32(next[4*i:])
		}
		f, g, h, a, b, c, d, e := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		a, e = round(a, e+k[11]+w[11]+mixE(b, c, d), mixA(f, g, h))
		h, d = round(h, d+k[12]+w[12]+mixE(a, b, c), mixA(e, f, g))
		g, c = round(g, c+k[13]+w[13]+mixE(h, a, b), mixA(d, e, f))
		f, b = round(f, b+k[14]+w[14]+mixE(g, h, a), mixA(c, d, e))
		e, a = round(e, a+k[15]+w[15]+mixE(f, g, h), mixA(b, c, d))
		for i := 16; i < 64; i += 8 {
			k, w := (*[8]uint32)(k[i:]), (*[24]uint32)(w[i-16:])
			w[16] = w[0] + spread0(w[1]) + w[9] + spread1(w[14])
			d, h = round(d, h+k[0]+w[16]+mixE(e, f, g), mixA(a, b, c))
			w[17] = w[1] + spread0(w[2]) + w[10] + spread1(w[15])
			c, g = round(c, g+k[1]+w[17]+mixE(d, e, f), mixA(h, a, b))
			w[18] = w[2] + spread0(w[3]) + w[11] + spread1(w[16])
			b, f = round(b, f+k[2]+w[18]+mixE(c, d, e), mixA(g, h, a))
			w[19] = w[3] + spread0(w[4]) + w[12] + spread1(w[17])
			a, e = round(a, e+k[3]+w[19]+mixE(b, c, d), mixA(f, g, h))
			w[20] = w[4] + spread0(w[5]) + w[13] + spread1(w[18])
			h, d = round(h, d+k[4]+w[20]+mixE(a, b, c), mixA(e, f, g))
			w[21] = w[5] + spread0(w[6]) + w[14] + spread1(w[19])
			g, c = round(g, c+k[5]+w[21]+mixE(h, a, b), mixA(d, e, f))
			w[22] = w[6] + spread0(w[7]) + w[15] + spread1(w[20])
			f, b = round(f, b+k[6]+w[22]+mixE(g, h, a), mixA(c, d, e))
			w[23] = w[7] + spread0(w[8]) + w[16] + spread1(w[21])
			e, a = round(e, a+k[7]+w[23]+mixE(f, g, h), mixA(b, c, d))
		}
		return uint64(initial[0]+a)<<32 | uint64(initial[1]+b)
	}
}

func round(d, t1, t2 uint32) (uint32, uint32) { return d + t1, t1 + t2 }

func mixE(e, f, g uint32) uint32 {
	return (bits.RotateLeft32(e, -6) ^ bits.RotateLeft32(e, -11) ^ bits.RotateLeft32(e, -25)) + (g ^ e&(f^g))
}

func mixA(a, b, c uint32) uint32 {
	return (bits.RotateLeft32(a, -2) ^ bits.RotateLeft32(a, -13) ^ bits.RotateLeft32(a, -22)) + (b ^ (a^b)&(b^c))
}

func spread0(w uint32) uint32 { return bits.RotateLeft32(w, -7) ^ bits.RotateLeft32(w, -18) ^ w>>3 }

func spread1(w uint32) uint32 { return bits.RotateLeft32(w, -17) ^ bits.RotateLeft32(w, -19) ^ w>>10 }

// The constants of FIPS 180-4 sections 5.3.3 and 4.2.2.
var (
	initial = [8]uint32{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}
	k       = [64]uint32{
		0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
		0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
		0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
		0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
		0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
		0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
		0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
		0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
	}
)
