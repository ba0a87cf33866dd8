package onntp

import "errors"

// ErrTorDown is what a Dialer's error wraps while Tor cannot carry anything. It comes at once,
// says nothing about the node that was dialled, and is cheap to meet again a few seconds later.
var ErrTorDown = errors.New("the box's Tor is not up yet")
