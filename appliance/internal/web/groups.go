package web

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"unseenet-box/internal/onntp"
)

const (
	groupsPerPage = 50
	maxGroups     = 1_000_000
	// maxTitle is in characters. UN-RFC 0004 section 3 allows 128, but nodes relay more.
	maxTitle = 200
)

type group struct {
	// Name and Owner are the Group ID's two halves; Title is a stranger's text.
	Name, Owner, Title string
	Articles           int64
}

// groupPage is the groups from First to Last, counted from 1. Previous and Next are 0 at the ends.
type groupPage struct {
	Groups             []group
	First, Last, Total int64
	Previous, Next     int
}

// listGroups reads the node's lists as they stream by, and keeps one page.
func listGroups(ctx context.Context, dial onntp.Dialer, address string, page int) (*groupPage, error) {
	client, err := onntp.Dial(ctx, dial, address, askLimit)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	list := &groupPage{First: int64(page-1)*groupsPerPage + 1, Previous: page - 1}
	var ids []string
	titles := map[string]string{}
	if err := client.List("LIST ACTIVE", 215, maxGroups, func(line string) error {
		if list.Total++; list.Total >= list.First && len(ids) < groupsPerPage {
			id, _, _ := strings.Cut(line, " ")
			ids, titles[id] = append(ids, id), ""
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if list.Last = list.First + int64(len(ids)) - 1; list.Last < list.Total {
		list.Next = page + 1
	}
	if err := client.List("LIST NEWSGROUPS", 215, maxGroups, func(line string) error {
		id, title, _ := strings.Cut(line, "\t")
		if _, shown := titles[id]; shown {
			titles[id] = tame(title)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for _, id := range ids {
		counts, err := client.Group(id)
		if errors.Is(err, onntp.ErrNoGroup) || errors.Is(err, onntp.ErrRemoved) {
			continue // since it was listed
		} else if err != nil {
			return nil, err
		}
		name, owner, _ := strings.Cut(id, "@")
		list.Groups = append(list.Groups, group{name, owner, titles[id], counts.Count})
	}
	return list, nil
}

// tame shortens a title, and takes out what could turn the text around it backwards.
func tame(title string) string {
	title = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, onntp.Printable(title)))
	if short := fmt.Sprintf("%.*s", maxTitle, title); short != title {
		return short + "…"
	}
	return title
}
