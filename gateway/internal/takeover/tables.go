package takeover

import (
	"cmp"
	"context"
	"database/sql"
	"strings"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/nostrevent"
)

type reader struct {
	State
	db      *sql.DB
	portals map[Side]bool
}

// each scans the rows of a query. The reference makes a table when it first needs it, so one may be missing.
func (r *reader) each(ctx context.Context, table, query string, use func(), into ...any) error {
	var there bool
	if err := r.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM sqlite_master WHERE name = ?`, table).Scan(&there); err != nil || !there {
		return err
	}
	rows, err := r.db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		use()
	}
	return rows.Err()
}

// imports has the other gateways' too, which the reference files as "peer".
func (r *reader) imports(ctx context.Context) error {
	var network, foreign, id, group, author string
	var cancelled bool
	return r.each(ctx, "ids", `
		SELECT i.network, i.foreign_id, i.unseenet_id, i.group_id, coalesce(a.author, ''), c.foreign_id IS NOT NULL FROM ids i
		LEFT JOIN authors a ON a.network = i.network AND a.foreign_id = i.foreign_id
		LEFT JOIN ids c ON c.network = i.network AND c.foreign_id = 'cancel:' || i.foreign_id
		WHERE i.direction IN ('in', 'peer') ORDER BY i.rowid`, func() {
		if network == "nostr" && author != "" {
			author = nostrevent.Npub(author)
		}
		if parsed, ok := article.ParseID(id); ok {
			g := r.Group(group, network)
			g.Imports = append(g.Imports, engine.Import{ID: foreign, Author: author, Article: parsed, Cancelled: cancelled})
		}
	}, &network, &foreign, &id, &group, &author, &cancelled)
}

// exports pairs two tables by their order and times: the one with the authors has no ids, and no row for what a portal sent.
func (r *reader) exports(ctx context.Context) error {
	type written struct {
		author string
		at     int64
	}
	var authors []written
	var w written
	if err := r.each(ctx, "exports", `SELECT author, at FROM exports ORDER BY rowid`, func() { authors = append(authors, w) }, &w.author, &w.at); err != nil {
		return err
	}
	type sent struct {
		Side
		foreign, id string
		at          int64
	}
	var all []sent
	var s sent
	err := r.each(ctx, "ids", `SELECT network, foreign_id, unseenet_id, group_id, at FROM ids WHERE direction = 'out' ORDER BY rowid`, func() {
		if !r.portals[s.Side] {
			all = append(all, s)
		} else if id, ok := article.ParseID(s.id); ok {
			g := r.Group(s.Group, s.Network)
			g.Settled, g.Exports = append(g.Settled, id), append(g.Exports, engine.Export{Article: id, ID: s.foreign, At: time.Unix(s.at, 0)})
		}
	}, &s.Network, &s.foreign, &s.id, &s.Group, &s.at)
	whole := len(all) == len(authors)
	for i, s := range all {
		id, ok := article.ParseID(s.id)
		if !ok {
			continue
		}
		r.Settled = append(r.Settled, id)
		var author string
		if whole {
			author = authors[i].author
		} else { // a kill came between the two rows; only what is beyond doubt is put on a key
			author = soleAuthor(func(yield func(string) bool) {
				for _, w := range authors {
					if w.at >= s.at && w.at <= s.at+1 && !yield(w.author) {
						return
					}
				}
			})
		}
		if key, unknown := keys.ParsePublic(author); unknown == nil {
			g := r.Group(s.Group, s.Network)
			g.Exports = append(g.Exports, engine.Export{Article: id, Author: key, ID: s.foreign, At: time.Unix(s.at, 0)})
		}
	}
	return err
}

func soleAuthor(authors func(yield func(string) bool)) (sole string) {
	for author := range authors {
		if sole != "" && author != sole {
			return ""
		}
		sole = author
	}
	return sole
}

func (r *reader) cursors(ctx context.Context) error {
	var network, source string
	var high int64
	return r.each(ctx, "cursor", `SELECT network, source, high FROM cursor`, func() {
		kind, of, _ := strings.Cut(source, ":")
		id, isID := article.ParseID(of)
		switch {
		case network == "nostr":
			r.Nostr[source] = time.Unix(high, 0)
		case network == "matrix":
			r.Matrix[source] = time.UnixMilli(high)
		case network == "usenet":
			r.Usenet[source] = high
		case strings.HasPrefix(kind, "portal"):
			r.portal(kind, of, high)
		case network == "unseenet" && strings.HasPrefix(source, "inbox@"):
			r.Inboxes[source] = high
		case kind == "export-due" && isID:
			r.Due[id] = time.Unix(high, 0)
		case kind == "approved" && isID:
			r.Settled = append(r.Settled, id)
		}
	}, &network, &source, &high)
}

// portal takes a cursor of GROUP|NETWORK|SOURCE, after which a due time has a Message-ID.
func (r *reader) portal(kind, of string, high int64) {
	parts := strings.SplitN(of, "|", 3)
	if len(parts) < 3 {
		return
	}
	r.portals[Side{parts[0], parts[1]}] = true
	if id, ok := article.ParseID(of[max(0, strings.LastIndex(of, "<")):]); ok && kind == "portal-due" {
		r.Group(parts[0], parts[1]).Due[id] = time.Unix(high, 0)
	}
}

func (r *reader) rooms(ctx context.Context) error {
	var source, room string
	return r.each(ctx, "matrix_rooms", `SELECT source, room_id FROM matrix_rooms`, func() { r.Rooms[source] = room }, &source, &room)
}

func (r *reader) invitations(ctx context.Context) error {
	var i Invitation
	var letter, detail string
	var at int64
	return r.each(ctx, "desk", `
		SELECT source, status, coalesce(name, ''), coalesce(request, ''), coalesce(reason, ''), coalesce(detail, ''), at
		FROM desk WHERE network = 'matrix' ORDER BY rowid`, func() {
		i.Room = cmp.Or(strings.TrimSpace(lineAfter(detail, "\nRoom id:")), r.Rooms[i.Source], i.Source)
		i.By, i.At = lineAfter(detail, "\nInvited by: "), time.Unix(at, 0)
		i.Letter, _ = article.ParseID(letter)
		r.Invitations = append(r.Invitations, i)
	}, &i.Source, &i.Status, &i.Name, &letter, &i.Reason, &detail, &at)
}

func (r *reader) requests(ctx context.Context) error {
	var q Request
	var source, letter, detail string
	var at int64
	return r.each(ctx, "desk", `
		SELECT source, iif(source IN (SELECT group_id || '|' || key FROM peers), 'admitted', status),
		coalesce(name, ''), coalesce(request, ''), coalesce(reason, ''), coalesce(detail, ''), at
		FROM desk WHERE network = 'join' ORDER BY rowid`, func() {
		group, sender, _ := strings.Cut(source, "|")
		if key, err := keys.ParsePublic(sender); err == nil {
			q.Group, q.Key, q.At = group, key, time.Unix(at, 0)
			q.Letter, _ = article.ParseID(letter)
			q.Operator, _ = keys.ParsePublic(lineAfter(detail, "\nIts operator: "))
			q.Contact = lineAfter(detail, "\nContact: ")
			r.Requests = append(r.Requests, q)
		}
	}, &source, &q.Status, &q.Account, &letter, &q.Reason, &detail, &at)
}

func lineAfter(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

func (r *reader) counts(ctx context.Context) error {
	var network, kind string
	var n int
	err := r.each(ctx, "ids", `SELECT network, direction, count(*) FROM ids GROUP BY 1, 2`, func() {
		switch kind {
		case "in":
			r.Imported[network] = n
		case "out":
			r.Exported[network] = n
		}
	}, &network, &kind, &n)
	if err != nil {
		return err
	}
	return r.each(ctx, "skipped", `SELECT network, reason, count FROM skipped`, func() {
		if r.Skipped[network] == nil {
			r.Skipped[network] = map[string]int{}
		}
		r.Skipped[network][kind] = n
	}, &network, &kind, &n)
}
