package reconcile

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

// kind is the third word of a range line (UN-RFC 0040 section 4.3).
type kind string

const (
	summed kind = "F"
	listed kind = "L"
	same   kind = "="
)

// span is a range line. An L line has a count and no fingerprint.
type span struct {
	store.KeyRange
	kind kind
	summary
}

func (s span) String() string {
	upper := "end"
	if !s.ToEnd {
		upper = hex.EncodeToString(s.Upper[:])
	}
	head := fmt.Sprintf("%x %s %s", s.Lower, upper, s.kind)
	switch s.kind {
	case summed:
		return fmt.Sprintf("%s %x %d", head, s.fingerprint, s.count)
	case listed:
		return fmt.Sprintf("%s %d", head, s.count)
	default:
		return head
	}
}

func itemLine(item store.Item) string {
	return hex.EncodeToString(item.Key[:]) + " " + item.Manifest.String()
}

// parser checks a message line by line, and keeps only its place in it.
type parser struct {
	last   span
	ranges int
	// due is how many items the last L line still owes.
	due uint64
}

// span reads a range line.
func (p *parser) span(line string) (span, error) {
	s, ok := parseSpan(strings.Fields(line))
	switch {
	case !ok:
		return span{}, fmt.Errorf("%s is not a range line of UN-RFC 0040 section 4.3", article.Quote(line))
	case !endsAfter(s.KeyRange, s.Lower):
		return span{}, errors.New("a range must end after it begins")
	case p.ranges > 0 && endsAfter(p.last.KeyRange, s.Lower):
		return span{}, errors.New("ranges must ascend and not overlap")
	}
	p.last = s
	p.ranges++
	if s.kind == listed {
		p.due = s.count
	}
	return s, nil
}

// item reads one of the lines that are due after an L line.
func (p *parser) item(line string) (key [32]byte, messageID string, err error) {
	p.due--
	keyText, messageID, _ := strings.Cut(line, " ")
	if !fromHex(key[:], keyText) || !strings.HasPrefix(messageID, "<") {
		return key, "", fmt.Errorf("%s is not a key and a Message-ID", article.Quote(line))
	}
	if !holds(p.last.KeyRange, key) {
		return key, "", errors.New("an item lies outside its range")
	}
	return key, strings.TrimSpace(messageID), nil
}

func (p *parser) close() error {
	if p.due > 0 {
		return errors.New("a list has fewer items than its L line says")
	}
	return nil
}

func parseSpan(words []string) (s span, ok bool) {
	if len(words) < 3 {
		return s, false
	}
	s.ToEnd, s.kind = words[1] == "end", kind(words[2])
	if !parseBound(&s.Lower, words[0]) || !s.ToEnd && !parseBound(&s.Upper, words[1]) {
		return s, false
	}
	count, err := strconv.ParseUint(words[len(words)-1], 10, 64)
	s.count = count
	switch s.kind {
	case summed:
		return s, err == nil && len(words) == 5 && fromHex(s.fingerprint[:], words[3])
	case listed:
		return s, err == nil && len(words) == 4
	default:
		return s, s.kind == same && len(words) == 3
	}
}

func parseBound(bound *[32]byte, text string) bool {
	return text == strings.ToLower(text) && fromHex(bound[:], text)
}

// fromHex fills dst exactly.
func fromHex(dst []byte, text string) bool {
	if len(text) != 2*len(dst) {
		return false
	}
	_, err := hex.Decode(dst, []byte(text))
	return err == nil
}
