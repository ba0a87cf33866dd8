package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"unseenet-box/node"
)

// export is answered with lines of JSON: an exportHead, the node's export, an empty line, and an exportTail.
const export Action = "export"

type exportHead struct {
	Settings []byte
	// Failure is where an Answer has it, from a node that knows no export.
	Failure string
}

type exportTail struct {
	Exported node.Exported
	Failure  string
}

// Exporter is a node's side of an export.
type Exporter struct {
	// Settings are the text that the node runs with.
	Settings []byte
	Export   func(context.Context, io.Writer) (node.Exported, error)
}

// send waits for a slow reader, such as a phone, until the node stops.
func (e Exporter) send(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = conn.SetWriteDeadline(time.Now()) })()
	out := bufio.NewWriter(conn)
	// The reader sees for itself that the tail is missing.
	_, _ = json.NewEncoder(out).Encode(exportHead{Settings: e.Settings}), out.Flush()
	var tail exportTail
	var err error
	if tail.Exported, err = e.Export(ctx, out); err != nil {
		tail.Failure = err.Error()
	}
	_, _, _ = out.WriteByte('\n'), json.NewEncoder(out).Encode(tail), out.Flush()
}

var errBrokeOff = errors.New("the node stopped while its posts were being read; try again")

// OpenExport starts an export of the node that listens in dir. The Exporter is good for one call,
// and the connection lasts until ctx ends.
func OpenExport(ctx context.Context, dir string) (Exporter, error) {
	conn, err := dial(ctx, dir)
	if err != nil {
		return Exporter{}, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_ = json.NewEncoder(conn).Encode(Request{Action: export}) // the answer shows a failure
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, node.MaxExportLine)
	var head exportHead
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &head) != nil {
		return Exporter{}, errBrokeOff
	} else if head.Failure != "" {
		return Exporter{}, errors.New(head.Failure)
	}
	return Exporter{head.Settings, func(_ context.Context, w io.Writer) (node.Exported, error) { return receive(lines, w) }}, nil
}

func receive(lines *bufio.Scanner, w io.Writer) (node.Exported, error) {
	for lines.Scan() && len(lines.Bytes()) > 0 {
		if _, err := fmt.Fprintf(w, "%s\n", lines.Bytes()); err != nil {
			return node.Exported{}, err
		}
	}
	var tail exportTail
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &tail) != nil {
		return node.Exported{}, errBrokeOff
	} else if tail.Failure != "" {
		return node.Exported{}, fmt.Errorf("the node could not read its posts: %s", tail.Failure)
	}
	return tail.Exported, nil
}
