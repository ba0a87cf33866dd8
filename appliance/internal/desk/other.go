package desk

import "context"

// Other is a stick that is in beside the desk's own.
type Other struct {
	// Number rises with each stick that is plugged in.
	Number int
	Root   []byte
	Label  string
	// Ready is false until the box has looked at it.
	Ready bool
	// Unfit says why it is not to be written to, whatever it holds.
	Unfit string
}

// Others are the sticks beside the desk's, and Latest the number of the last that came, whether or not it is still in.
type Others struct {
	Sticks []Other
	Latest int
}

// Others asks the box.
func (d *Desk) Others(ctx context.Context) (Others, error) { return othersCall.ask(ctx, d.run, none{}) }

// WritableOther runs what writes to another stick. That is safe to remove afterwards.
func (d *Desk) WritableOther(number int, write func() error) error {
	return d.between(func() error { _, err := writeOtherCall.ask(context.Background(), d.run, number); return err }, write)
}

// SpareKiB is the memory that opening another vault may take.
func (d *Desk) SpareKiB() uint64 { return d.world.SpareKiB }
