package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"unseenet-box/node"
)

func TestAnExportArrivesWholeOrFails(t *testing.T) {
	lines := "short\n" + strings.Repeat("x", 1<<20) + "\n"
	for _, want := range []string{"<nil>", "the card failed", "the node stopped"} {
		dir := t.TempDir()
		socket, err := Listen(dir)
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		socket.Exporter = Exporter{[]byte("settings"), func(_ context.Context, w io.Writer) (_ node.Exported, err error) {
			_, err = io.WriteString(w, lines)
			switch want {
			case "the card failed":
				err = errors.New(want)
			case "the node stopped":
				for stop(); err == nil; {
					_, err = io.WriteString(w, lines)
				}
			}
			return node.Exported{Articles: 2}, err
		}}
		var serving sync.WaitGroup
		serving.Go(func() { socket.Serve(ctx, nil) })
		posts, err := OpenExport(t.Context(), dir)
		if err != nil || string(posts.Settings) != "settings" {
			t.Fatal(posts, err)
		}
		var got strings.Builder
		count, err := posts.Export(t.Context(), &got)
		if !strings.Contains(fmt.Sprint(err), want) || err == nil && (got.String() != lines || count.Articles != 2) {
			t.Errorf("want %s: %+v, %d octets, %v", want, count, got.Len(), err)
		}
		stop()
		serving.Wait()
	}
}
