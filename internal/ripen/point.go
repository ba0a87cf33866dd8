package ripen

import (
	"errors"
	"fmt"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/postage/proofheader"
	"unseenet-box/internal/ripen/internal/classgroup"
)

const (
	// Header is the name of the header that holds a Point.
	Header = "Key-Ripening"

	algorithm = "vdf-cg1"
)

// Form is an element of a key's class group, as it was written. A few elements
// have several spellings; as on the network, chains and points compare the octets.
type Form [classgroup.Size]byte

// Point is the end of a segment: the iterations from the chain's start, and the
// form that they led to (UN-RFC 0025 section 3.4).
type Point struct {
	T uint64
	Y Form
}

// ParsePoint reads the value of a Key-Ripening header. A t beyond 64 bits is
// read as the largest that fits, which no verified chain reaches.
func ParsePoint(header string) (Point, error) {
	t, y, ok := proofheader.Parse(header, algorithm, "t=", "y=")
	if !ok {
		return Point{}, errors.New(`malformed Key-Ripening header: write "vdf-cg1; t=<iterations>; y=<base64url>"`)
	}
	if len(y) != len(Form{}) {
		return Point{}, fmt.Errorf("wrong form size in Key-Ripening: y has %d octets, not %d", len(y), len(Form{}))
	}
	return Point{t, Form(y)}, nil
}

// String is the value of the header.
func (p Point) String() string {
	return fmt.Sprintf("%s; t=%d; y=%s", algorithm, p.T, keys.B64(p.Y[:]))
}
