package server

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// argument gives args[i], or absent. As on the rest of the network, words too many are ignored.
func argument(args []string, i int, absent string) string {
	if i < len(args) {
		return args[i]
	}
	return absent
}

func isMessageID(word string) bool { return strings.HasPrefix(word, "<") }

// parseNumber reads digits. A number too large for any article stays too large.
func parseNumber(word string) (int64, bool) {
	if word == "" || strings.Trim(word, "0123456789") != "" {
		return 0, false
	}
	n, _ := strconv.ParseInt(word, 10, 64) // the largest, if out of range
	return min(n, beyond), true
}

// beyond is above every article's number, and can still be counted on from.
const beyond = math.MaxInt64 - 1

// span is the article numbers from one to another, both included.
type span struct{ from, to int64 }

// parseSpan reads n, n- or n-m (RFC 3977 section 6.1.2).
func parseSpan(word string) (span, bool) {
	first, last, dash := strings.Cut(word, "-")
	from, ok := parseNumber(first)
	switch {
	case !dash:
		return span{from, from}, ok
	case last == "":
		return span{from, beyond}, ok
	}
	to, toOK := parseNumber(last)
	return span{from, to}, ok && toOK
}

const dateAndTime = "20060102150405"

// parseMoment reads [yy]yymmdd and hhmmss (RFC 3977 section 7.3.2). The node's
// own zone is UTC, so it does not matter whether GMT follows.
func parseMoment(date, clock string, now time.Time) (time.Time, bool) {
	if _, ok := parseNumber(date + clock); !ok || len(clock) != len("hhmmss") {
		return time.Time{}, false
	}
	if len(date) == len("yymmdd") {
		year := now.UTC().Year()
		century := year / 100
		if yy, _ := strconv.Atoi(date[:2]); yy > year%100 {
			century--
		}
		date = strconv.Itoa(century) + date
	}
	moment, err := time.Parse(dateAndTime, date+clock)
	return moment, err == nil && len(date) == len("yyyymmdd")
}
