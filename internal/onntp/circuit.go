package onntp

import "context"

type circuitKey struct{}

// WithCircuit labels what is dialled under ctx. Through Tor, connections with
// different labels never share a circuit. The label is not sent to the node.
func WithCircuit(ctx context.Context, label string) context.Context {
	return context.WithValue(ctx, circuitKey{}, label)
}

// Circuit is the label of WithCircuit, or "".
func Circuit(ctx context.Context) string {
	label, _ := ctx.Value(circuitKey{}).(string)
	return label
}
