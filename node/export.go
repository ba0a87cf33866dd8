package node

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"unseenet-box/node/internal/card"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// MaxExportLine bounds a line of an export. The largest blob takes two thirds of that.
const MaxExportLine = 8 << 20

// ErrExport is an export that is cut short or not well formed.
var ErrExport = errors.New("its articles cannot be read")

// Exported counts what an export holds.
type Exported struct {
	// Whole is set if it has all of the store, since nothing could be fetched again.
	Whole       bool  `json:"whole"`
	Articles    int64 `json:"articles"`
	LocalGroups int64 `json:"local_groups"`
	Blobs       int64 `json:"blobs"`
	// Damaged counts the records that belong in it, but could not be read.
	Damaged int64 `json:"damaged"`
}

// Export writes what the node holds and could not fetch again, as the lines of JSON that
// docs/formats.md describes. It changes nothing, and the node may be serving.
func (n *Node) Export(ctx context.Context, w io.Writer) (Exported, error) {
	pulls := slices.ContainsFunc(n.options.Settings.all.Peers, func(p settings.Peer) bool { return p.Pull != "" })
	which := n.judge.Irreplaceable(pulls || n.sources.Any())
	count, local := Exported{Whole: which.All}, map[string]bool{}
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	err := n.store.Export(ctx, which, func(p store.Piece) error {
		switch {
		case p.Fact != nil && card.CountsWear(p.Fact):
			return nil
		case p.Article != nil:
			if count.Articles++; p.Article.Current != nil && p.Article.Current.Local {
				local[p.Article.Group] = true
			}
		case p.Gone != 0:
			count.Articles--
		case p.Blob != nil:
			count.Blobs++
		case p.End != nil:
			count.LocalGroups, count.Damaged = int64(len(local)), p.End.Damaged
		}
		return out.Encode(lineOf(p))
	})
	return count, err
}

// ExportNothing stands in for Export where a node cannot be reached.
func ExportNothing(_ context.Context, w io.Writer) (Exported, error) {
	return Exported{}, json.NewEncoder(w).Encode(line{End: &endLine{}})
}

// Restore makes a store in an empty folder from what Export wrote. After an error, remove the folder.
func Restore(ctx context.Context, dir string, key [32]byte, export io.Reader) error {
	// With no clock to believe, the store removes nothing for its age.
	s, err := store.Open(store.Options{Dir: dir, Key: key, Believed: func() bool { return false }})
	if err != nil {
		return err
	}
	return errors.Join(restore(ctx, s, export), s.Close())
}

func restore(ctx context.Context, s *store.Store, export io.Reader) error {
	const batchOctets = 256 << 10
	lines := bufio.NewScanner(export)
	lines.Buffer(nil, MaxExportLine)
	var batch []store.Piece
	octets, ended := 0, false
	for lines.Scan() && lines.Err() == nil { // after an error the rest of a line is given too
		var l line
		if err := json.Unmarshal(lines.Bytes(), &l); err != nil {
			return fmt.Errorf("%w: %w", ErrExport, err)
		} else if ended {
			return fmt.Errorf("%w: something follows their end", ErrExport)
		}
		batch, octets, ended = append(batch, l.piece()), octets+len(lines.Bytes()), l.End != nil
		if octets >= batchOctets || len(batch) == 1024 || ended {
			if err := errors.Join(ctx.Err(), file(s, batch)); err != nil {
				return err
			}
			batch, octets = nil, 0
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%w: a line is over %d MiB", ErrExport, MaxExportLine>>20)
	case err == nil && !ended:
		return fmt.Errorf("%w: their end is missing", ErrExport)
	default:
		return err
	}
}

func file(s *store.Store, batch []store.Piece) error {
	return s.Update(func(tx *store.Tx) error {
		for _, p := range batch {
			if err := tx.Restore(p); err != nil {
				return fmt.Errorf("%w: %s", ErrExport, strings.ReplaceAll(err.Error(), "\n", "; "))
			}
		}
		return nil
	})
}
