package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/marks"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

// The lines of a request and of an answer (UN-RFC 0053 section 7.1).
const maxMarksAsked, maxMarksListed = 256, 1024

// marksRoom is about what a full list of findings takes.
const marksRoom = 256 << 10

// The index rows after which a request looks no further in a channel, and at all.
// Anybody can fill a channel of their own with articles that name the same posts.
const maxMarksInChannel, maxMarksRead = 4 * maxMarksListed, 16 * maxMarksListed

// question is a request of XUN-MARKS, less the lines that nothing can match.
type question struct {
	channels []string
	posts    []article.ID
	keys     []keys.Public
}

// marks tells which reports and labels name some posts and keys. It costs a look-up
// in the index for each channel and post, however many articles the channels hold.
func (s *session) marks([]string) {
	request, err := s.readBlock(&s.requestHold, maxMarksAsked*onntp.MaxLine)
	if errors.Is(err, onntp.ErrTooLarge) {
		s.reply("501 more than ", strconv.Itoa(maxMarksAsked), " lines")
		return
	} else if err != nil {
		return
	}
	q, err := parseQuestion(string(request))
	if err != nil {
		s.reply("501 ", err.Error())
		return
	}
	if !s.awaitRoom(&s.requestHold, max(s.requestHold.asked, marksRoom)) {
		return
	}
	found := findings{session: s}
	if err := found.search(q); err != nil {
		if s.ctx.Err() == nil {
			s.fault(err)
		}
		return
	}
	s.reply("297 ", strconv.Itoa(len(found.newest)), " articles")
	for _, e := range found.newest {
		if s.reply(e.ID.String(), " ", e.Group); !s.pause() {
			return
		}
	}
	s.reply(".")
}

func parseQuestion(request string) (q question, err error) {
	if strings.Count(request, "\n") > maxMarksAsked {
		return q, fmt.Errorf("more than %d lines", maxMarksAsked)
	}
	asked := map[[2]string]bool{}
	for line := range strings.Lines(request) {
		var words []string
		if len(line) <= onntp.MaxLine {
			words = strings.Fields(line)
		}
		if len(words) != 2 || !q.add(words[0], words[1]) {
			return q, errors.New("malformed line: channel <group-id>, post <message-id> or key <key>")
		}
		if asked[[2]string(words)] {
			return q, errors.New("a line appears twice")
		}
		asked[[2]string(words)] = true
	}
	return q, nil
}

// add tells whether a line is well-formed.
func (q *question) add(what, which string) bool {
	switch what {
	case "channel":
		if marks.IsChannel(which) {
			q.channels = append(q.channels, which)
		}
		return true
	case "post":
		if id, ok := article.ParseID(which); ok {
			q.posts = append(q.posts, id)
		}
		return isMessageID(which) && strings.HasSuffix(which, ">")
	case "key":
		key, err := keys.ParsePublic(which)
		q.keys = append(q.keys, key)
		return err == nil
	}
	return false
}

// findings are the newest articles found so far.
type findings struct {
	*session
	newest []store.Entry
	// lapsed are articles that were read and no longer count.
	lapsed map[article.ID]bool
	read   int
}

func (f *findings) search(q question) error {
	for _, channel := range q.channels {
		if _, err := f.o.Judge.Group(channel); errors.Is(err, store.ErrNotFound) {
			continue
		}
		f.lapsed = map[article.ID]bool{}
		limit := min(f.read+maxMarksInChannel, maxMarksRead)
		for i := 0; i < len(q.posts) && f.read < limit; i++ {
			if err := f.add(f.o.Judge.MarksOfPost(channel, q.posts[i])); err != nil {
				return err
			}
		}
		for i := 0; i < len(q.keys) && f.read < limit; i++ {
			if err := f.add(f.o.Judge.MarksOfKey(channel, q.keys[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *findings) add(found []rules.Mark, err error) error {
	f.read += len(found)
	for i := len(found) - 1; i >= 0 && err == nil; i-- { // the latest first, so that few are read and then pushed out
		mark := found[i]
		place, listed := slices.BinarySearchFunc(f.newest, mark.Entry, func(a, b store.Entry) int {
			return cmp.Or(b.Date.Compare(a.Date), cmp.Compare(b.Seq, a.Seq))
		})
		if listed || place == maxMarksListed || f.lapsed[mark.ID] {
			continue
		}
		if mark.Lapsed {
			var counts bool
			if counts, err = f.o.Judge.MarkCounts(mark.ID); err == nil {
				err = f.step()
			}
			if !counts {
				f.lapsed[mark.ID] = true
				continue
			}
		}
		f.newest = slices.Insert(f.newest[:min(len(f.newest), maxMarksListed-1)], place, mark.Entry)
	}
	return cmp.Or(err, f.step())
}

// step lets others have their turn.
func (f *findings) step() error {
	if f.exert(stepEffort); !f.proceed() {
		return errGone
	}
	return nil
}
