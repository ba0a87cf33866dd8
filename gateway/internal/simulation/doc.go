// Package simulation tests the real engine in a made-up world with one clock: nodes that replicate and split, a
// relay, and gateways that crash at any step. It has only tests. docs/gateway/turns.md says what they assert.
package simulation
