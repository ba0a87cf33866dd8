package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"unseenet-box/internal/onntp"
)

func bound(n int) string { return fmt.Sprintf("%064x", n) }

func TestRequestsOverALimitAreRefused(t *testing.T) {
	var ranges []string
	for i := range maxRanges + 1 {
		ranges = append(ranges, bound(i)+" "+bound(i+1)+" L 0")
	}
	if _, err := respond(newSet(nil), ranges[:maxRanges]); err != nil {
		t.Errorf("the most ranges: %v", err)
	}
	for want, lines := range map[string][]string{
		"more than 4096 ranges":  ranges,
		"more than 262144 items": {bound(0) + " end L 18446744073709551615"},
		"fewer items":            {bound(0) + " end L 2", bound(1) + " <a@b>"},
		"belongs in an answer":   {bound(0) + " end ="},
		"must end after":         {bound(2) + " " + bound(2) + " L 0"},
		"not overlap":            {bound(0) + " end L 0", bound(1) + " end L 0"},
	} {
		if _, err := respond(newSet(nil), lines); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALongListIsAnsweredInPartsThatCoverIt(t *testing.T) {
	const count = 2*maxList + 1
	answer, err := respond(newSet(numbered(0, count, 1)), []string{bound(0) + " end L 0"})
	if err != nil || len(answer) != count+3 {
		t.Fatalf("got %d lines, %v; want %d items in 3 parts", len(answer), err, count)
	}
	next := bound(0)
	for i := 0; i < len(answer); i += maxList + 1 {
		words := strings.Fields(answer[i])
		if words[0] != next {
			t.Fatalf("a part begins at %s, after one that ended at %s", words[0], next)
		}
		next = words[1]
	}
	if next != "end" {
		t.Errorf("the last part ends at %s", next)
	}
}

// FuzzRequest wants a safe line for what is refused, and a well-formed answer to the rest.
func FuzzRequest(f *testing.F) {
	v := readVectors(f)
	for _, request := range v.Requests {
		f.Add(strings.Join(request.Lines, "\n"))
	}
	f.Add(strings.Join(v.Exchange.Rounds[1].Request, "\n"))
	set := setOf(v.Exchange.Server)
	f.Fuzz(func(t *testing.T, request string) {
		answer, err := respond(set, strings.Split(request, "\n"))
		if err != nil && (onntp.Printable(err.Error()) != err.Error() || len(err.Error()) > onntp.MaxLine-10) {
			t.Fatalf("unsafe error %q", err)
		}
		var p parser
		for _, line := range answer {
			if p.due > 0 {
				_, _, err = p.item(line)
			} else {
				_, err = p.span(line)
			}
			if err != nil {
				t.Fatalf("our own line %q: %v", line, err)
			}
		}
		if err := p.close(); err != nil {
			t.Fatal(err)
		}
	})
}
