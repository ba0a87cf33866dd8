package usenet

import (
	"errors"
	"slices"
	"strconv"

	"unseenet-box/gateway/internal/network"
)

// readCancels looks where servers file them (RFC 5537 section 3.7). One that shows none to readers is no fault.
func (s *Source) readCancels(c *conn, at *cursor, page *network.Page) error {
	err := s.cancelsIn(c, "control.cancel", at, page)
	if a, _ := errors.AsType[answer](err); a.code == noGroup {
		err = s.cancelsIn(c, "control", at, page)
	}
	if isRefusal(err) {
		return nil
	}
	return err
}

func (s *Source) cancelsIn(c *conn, group string, at *cursor, page *network.Page) error {
	const window, maxBehind = 1000, 100_000
	b, err := c.group(group)
	if err != nil {
		return err
	}
	if at.Cancels == 0 || at.Cancels > b.high+1 {
		at.Cancels = max(b.high+1-window, 1)
	}
	in := bounds{low: max(at.Cancels, b.low, b.high-maxBehind)}
	if in.high = min(in.low+window-1, b.high); in.empty() {
		return nil
	}
	// A cancel is posted to the groups of its target (RFC 5537 section 5.3).
	var names []string
	last := max(in.low-1, min(in.high, b.high-unsettled))
	if err := c.numbered("HDR Newsgroups", in, func(n int64, groups string) {
		if last = max(last, n); slices.Contains(newsgroups(groups), s.newsgroup) {
			names = append(names, strconv.FormatInt(n, 10))
		}
	}); err != nil {
		return err
	}
	withheld := false
	if err := c.fetch("HEAD", names, func(f fetched) {
		withheld = withheld || f.withheld()
		if m, err := parse(f.raw); err == nil {
			page.Messages = append(page.Messages, s.retraction(m.Header)...)
		}
	}); err != nil {
		return err
	}
	// A spent account must lose no cancel, and one that is withheld for good must not hide those after it: the newest tells which.
	if withheld && in.high < b.high {
		if err := c.fetch("HEAD", []string{strconv.FormatInt(b.high, 10)}, func(f fetched) { withheld = !f.given() }); err != nil {
			return err
		}
	}
	if page.More = !withheld && in.high < b.high; !withheld {
		at.Cancels = last + 1
	}
	return nil
}
