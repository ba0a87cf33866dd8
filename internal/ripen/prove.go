package ripen

import (
	"context"
	"errors"
	"math/big"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen/internal/classgroup"
)

const (
	// maxKept bounds the forms that a segment keeps, in memory and in its checkpoints,
	// whatever its length. Four times as many would save 3% of the time.
	maxKept = 4096
	// stepSquarings is about as much work as a round of the proof.
	stepSquarings = 4096
)

// ErrMiscomputed is a finished segment that does not verify.
var ErrMiscomputed = errors.New("the segment came out wrong, so it is begun again; if that recurs, check the machine's memory and power supply")

// Prover computes one segment, a step at a time.
//
// The proof is x^q with q = floor(2^length / l), where l is known only at the end.
// So the squaring keeps every stride-th form, and q is cut into digits of width
// bits, as in section 4.1 of Wesolowski's paper. A round takes one digit of q for
// each kept form, and sorts the forms into buckets by that digit.
type Prover struct {
	verifier
	length, width, rounds uint64

	x, y      *classgroup.Element
	squarings uint64
	kept      []classgroup.Packed
	// saved is how many of those are in checkpoints.
	saved int

	pi         *classgroup.Element
	roundsDone uint64
	l          *big.Int
	buckets    []classgroup.Product
}

// NewProver begins a segment of that length at the end of key's chain c.
func NewProver(ctx context.Context, key keys.Public, c Chain, length uint64) (*Prover, error) {
	if length == 0 || length > Top.Threshold() {
		return nil, errors.New("a segment has from 1 to 2^37 iterations")
	}
	v, err := newVerifier(ctx, key)
	if err != nil {
		return nil, err
	}
	p := &Prover{verifier: v, length: length, pi: v.group.Identity()}
	var ok bool
	if p.x, ok = v.group.Decode(c.End().Y); !ok {
		return nil, badSegment(len(c)-1, "it is damaged or belongs to another key")
	}
	p.y, _ = v.group.Decode(c.End().Y)
	p.width, p.rounds = shape(length)
	p.kept = make([]classgroup.Packed, 0, p.keptAfter(length))
	return p, nil
}

// shape chooses the digits that make the proof cheapest.
func shape(length uint64) (width, rounds uint64) {
	const widest = 12
	for w := uint64(1); w <= widest; w++ {
		r := (length-1)/(w*maxKept) + 1
		if w == 1 || multiplications(length, w, r) < multiplications(length, width, rounds) {
			width, rounds = w, r
		}
	}
	return width, rounds
}

func multiplications(length, width, rounds uint64) uint64 {
	// A bucket costs two, but its first form is only copied.
	return length/width + rounds*(1<<(width-1)+width)
}

func (p *Prover) stride() uint64 { return p.width * p.rounds }

func (p *Prover) keptAfter(squarings uint64) int {
	return int((squarings + p.stride() - 1) / p.stride())
}

// Finished tells whether Segment may be called.
func (p *Prover) Finished() bool { return p.roundsDone == p.rounds }

// Progress is the part of the segment's length that the work so far is worth, the proof included.
func (p *Prover) Progress() uint64 {
	const squaringsPerMultiplication = 1.8
	proof := squaringsPerMultiplication * float64(multiplications(p.length, p.width, p.rounds))
	done := float64(p.squarings) + proof*(float64(p.roundsDone)/float64(p.rounds))
	return uint64(done / (float64(p.length) + proof) * float64(p.length))
}

// Step works for some thousands of group operations.
func (p *Prover) Step(ctx context.Context) (err error) {
	switch {
	case p.squarings < p.length:
		p.square()
	case p.l == nil:
		p.l, err = p.challenge(ctx, p.x, p.y)
		p.buckets = make([]classgroup.Product, 1<<(p.width-1))
	case !p.Finished():
		err = p.round(p.rounds - 1 - p.roundsDone)
	}
	return err
}

func (p *Prover) square() {
	stride := p.stride()
	for end := min(p.squarings+stepSquarings, p.length); p.squarings < end; p.squarings++ {
		if p.squarings == uint64(len(p.kept))*stride {
			p.kept = append(p.kept, classgroup.Pack(p.y))
		}
		p.group.Square(p.y, p.y)
	}
}

// round takes the digits of q at the places i·rounds + offset into the proof.
// The digits are signed (Booth's recoding), which halves the buckets.
func (p *Prover) round(offset uint64) error {
	for i := range p.buckets {
		p.buckets[i].Reset()
	}
	var (
		form                  classgroup.Element
		rest, wide, top, junk big.Int
	)
	step := powerOfTwo(p.stride(), p.l)
	for i := len(p.kept) - 1; i >= 0; i-- {
		// rest is the remainder of the long division as it comes to this digit.
		switch above := p.width * (uint64(i)*p.rounds + offset + 1); {
		case above > p.length:
			continue // q is 263 bits shorter than the length
		case rest.Sign() == 0:
			rest.Set(powerOfTwo(p.length-above, p.l))
		default:
			junk.QuoRem(wide.Mul(&rest, step), p.l, &rest)
		}
		top.QuoRem(wide.Lsh(&rest, uint(p.width)+1), p.l, &junk)
		window := top.Int64() // the digit, and the bit below it
		if i == 0 && offset == 0 {
			window &^= 1 // that bit is after the point
		}
		digit := (window+1)/2 - window>>p.width<<p.width
		if digit == 0 {
			continue
		}
		if !p.group.Unpack(&form, &p.kept[i]) {
			return ErrMiscomputed
		}
		if digit < 0 {
			p.group.Invert(&form)
		}
		p.group.Times(&p.buckets[max(digit, -digit)-1], &form)
	}
	for range p.width {
		p.group.Square(p.pi, p.pi)
	}
	p.group.TimesPowers(p.pi, p.buckets)
	p.roundsDone++
	return nil
}

// Segment gives the finished segment, once its octets have passed the check that nodes make.
func (p *Prover) Segment(ctx context.Context) (Segment, error) {
	s := Segment{p.length, classgroup.Encode(p.y), classgroup.Encode(p.pi)}
	y, okY := p.group.Decode(s.Y)
	pi, okPi := p.group.Decode(s.Pi)
	if !okY || !okPi {
		return Segment{}, ErrMiscomputed
	}
	switch proven, err := p.proves(ctx, pi, p.x, y, s.T); {
	case err != nil:
		return Segment{}, err
	case !proven:
		return Segment{}, ErrMiscomputed
	}
	return s, nil
}
