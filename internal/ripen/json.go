package ripen

import (
	"errors"
	"fmt"
	"math"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

var errTooLong = fmt.Errorf("more than %d segments: publish only the first %[1]d", MaxSegments)

// ParseChain reads the "ripening" object of a manifest (UN-RFC 0025 section 3.3).
// It checks the shape alone.
func ParseChain(v canon.Value) (Chain, error) {
	if !v.Get("alg").Is(algorithm) {
		return nil, errors.New(`not a vdf-cg1 ripening object: it needs "alg": "vdf-cg1" and "segments"`)
	}
	c, err := ParseSegments(v.Get("segments"))
	if err == nil && len(c) == 0 {
		return nil, errors.New("no segments: ripen the key before publishing its chain")
	}
	return c, err
}

// ParseSegments reads a bare list of segments, as a vault holds it. It is empty
// for a key that has not begun to ripen.
func ParseSegments(v canon.Value) (Chain, error) {
	if v.Kind() != canon.List {
		return nil, errors.New(`no segments: "segments" must be a list`)
	}
	if v.Len() > MaxSegments {
		return nil, errTooLong
	}
	c := make(Chain, v.Len())
	for i, item := range v.Items() {
		y, okY := parseForm(item.Get("y"))
		pi, okPi := parseForm(item.Get("pi"))
		if !okY || !okPi {
			return nil, fmt.Errorf(`bad segment %d: "y" and "pi" must each be %d octets in base64`, i+1, len(y))
		}
		if c[i] = (Segment{iterations(item.Get("t")), y, pi}); c[i].T == 0 {
			return nil, fmt.Errorf(`bad segment %d: "t" must be a whole number above 0`, i+1)
		}
	}
	return c, nil
}

func parseForm(v canon.Value) (Form, bool) {
	text, _ := v.Str()
	data, err := keys.FromB64(text)
	if err != nil || len(data) != len(Form{}) {
		return Form{}, false
	}
	return Form(data), true
}

// iterations reads a segment's t, or gives 0. A t beyond 63 bits is read as the
// largest that fits, for which nobody can make a proof.
func iterations(v canon.Value) uint64 {
	n, _ := v.LooseInt()
	return uint64(max(n, 0))
}

// Value is the manifest's "ripening" object. Its "segments" are what a vault holds.
func (c Chain) Value() canon.Value {
	segments := make([]canon.Value, len(c))
	for i, s := range c {
		segments[i] = canon.Object(
			canon.Member{Key: "t", Value: canon.Int(int64(min(s.T, math.MaxInt64)))},
			canon.Member{Key: "y", Value: canon.String(keys.B64(s.Y[:]))},
			canon.Member{Key: "pi", Value: canon.String(keys.B64(s.Pi[:]))},
		)
	}
	return canon.Object(
		canon.Member{Key: "alg", Value: canon.String(algorithm)},
		canon.Member{Key: "segments", Value: canon.Array(segments...)},
	)
}
