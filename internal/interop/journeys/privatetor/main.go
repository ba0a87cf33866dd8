// Command privatetor stands in for /usr/bin/tor in the image of the journeys, since the box has no setting that
// names other authorities. It runs the image's own Tor, with the options that it is told at a fixed address.
package main

import (
	"io"
	"log"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"unseenet-box/internal/interop/journeys"
)

func main() {
	args := append([]string{journeys.RealTor}, os.Args[1:]...)
	if !slices.Contains(args, "--version") {
		args = append(args, options()...)
	}
	log.Fatal(syscall.Exec(journeys.RealTor, args, os.Environ()))
}

// options waits for the network, so that no Tor ever starts without them.
func options() []string {
	for ; ; time.Sleep(time.Second) {
		conn, err := net.Dial("tcp", journeys.OptionsAt)
		if err != nil {
			continue
		}
		lines, err := io.ReadAll(conn)
		if _ = conn.Close(); err == nil && len(lines) > 0 {
			return strings.Split(string(lines), "\n")
		}
	}
}
