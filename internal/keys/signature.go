package keys

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"strings"

	"filippo.io/edwards25519/field"
)

// Purpose separates signatures made for one thing from all others (UN-RFC 0003 section 3).
type Purpose string

// The purposes that the box signs or checks.
const (
	ForArticle     Purpose = "UNSEENET-ARTICLE-1"
	ForMember      Purpose = "UNSEENET-MEMBER-1"
	ForApproval    Purpose = "UNSEENET-APPROVAL-1"
	ForInboxSender Purpose = "UNSEENET-INBOX-SENDER-1"
	ForPeerAuth    Purpose = "UNSEENET-PEER-AUTH-1"
	ForNodeClaim   Purpose = "UNSEENET-NODE-CLAIM-1"
)

// Signature is an Ed25519 signature.
type Signature [ed25519.SignatureSize]byte

// ParseSignature reads "ed25519:" and base64.
func ParseSignature(text string) (Signature, error) {
	digits, ok := strings.CutPrefix(TrimSpace(text), prefix)
	if !ok {
		return Signature{}, errors.New(`a signature begins with "ed25519:"`)
	}
	raw, err := FromB64(digits)
	if err != nil || len(raw) != len(Signature{}) {
		return Signature{}, errors.New("a signature is 64 octets in base64")
	}
	return Signature(raw), nil
}

func (s Signature) String() string { return prefix + B64(s[:]) }

// Sign signs message for one purpose.
func (k Private) Sign(purpose Purpose, message []byte) Signature {
	return Signature(ed25519.Sign(k.key, separated(string(purpose), message)))
}

// Verify checks a signature strictly (UN-RFC 0003 section 7). The standard
// library alone also takes keys and commitments of small order, which the
// network's libsodium refuses.
func (p Public) Verify(purpose Purpose, message []byte, sig Signature) bool {
	return sound(p) && sound([32]byte(sig[:32])) &&
		ed25519.Verify(p[:], separated(string(purpose), message), sig[:])
}

// sound tells whether a point's y is canonical and not that of a point of small order.
func sound(point [32]byte) bool {
	point[31] &= 0x7f // the sign of x
	y, err := new(field.Element).SetBytes(point[:])
	if err != nil || !bytes.Equal(y.Bytes(), point[:]) {
		return false
	}
	// y and -y belong to points of the same small group.
	return !smallOrder(point) && !smallOrder([32]byte(y.Negate(y).Bytes()))
}

// orderEight is the y of a point of that order.
const orderEight = "\x26\xe8\x95\x8f\xc2\xb2\x27\xb0\x45\xc3\xf4\x89\xf2\xef\x98\xf0" +
	"\xd5\xdf\xac\x05\xd3\xc6\x33\x39\xb1\x38\x02\x88\x6d\x53\xfc\x05"

func smallOrder(y [32]byte) bool {
	return y == [32]byte{} || y == [32]byte{1} || string(y[:]) == orderEight
}
