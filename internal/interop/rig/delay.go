package rig

import (
	"bytes"
	"io"
	"time"
)

// Delay carries one direction of a connection, each piece so much later, at any rate. It closes to after the last.
func Delay(from io.Reader, to io.WriteCloser, by time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	onTheWay := make(chan piece, 4096)
	defer close(onTheWay)
	go func() {
		defer to.Close()
		for p := range onTheWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction finds a broken connection
		}
	}()
	buffer := make([]byte, 256<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		onTheWay <- piece{bytes.Clone(buffer[:n]), time.Now().Add(by)}
	}
}
