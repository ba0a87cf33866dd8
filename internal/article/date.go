package article

import (
	"strings"
	"time"
	"unicode"

	"unseenet-box/internal/keys"
)

// parseDate reads the form that clients write directly, and any other by the long way.
func parseDate(text string) (time.Time, bool) {
	const usual = "Mon, 02 Jan 2006 15:04:05 +0000"
	if len(text) == len(usual) {
		if date, err := time.Parse(usual, text); err == nil && date.Year() >= 100 {
			return date, true
		}
	}
	return parseLooseDate(text)
}

// parseLooseDate reads an RFC 5322 date. net/mail would refuse forms that the
// network relays: no zone, RFC 850, asctime, month first, dots in the time.
func parseLooseDate(text string) (time.Time, bool) {
	words := dateWords(text)
	if len(words) < 5 {
		return time.Time{}, false
	}
	dayText, monthText, yearText, clockText, zoneText := words[0], words[1], words[2], words[3], words[4]
	if monthNamed(monthText) == 0 {
		dayText, monthText = monthText, dayText
	}
	if strings.Index(yearText, ":") > 0 { // asctime has the time before the year
		yearText, clockText = clockText, yearText
	}
	yearText = strings.TrimSuffix(yearText, ",")
	if yearText == "" {
		return time.Time{}, false
	}
	if !unicode.IsDigit([]rune(yearText)[0]) { // date(1) has the zone before it too
		yearText, zoneText = zoneText, yearText
	}
	year, yearOK := keys.LooseInt(yearText)
	day, dayOK := keys.LooseInt(strings.TrimSuffix(dayText, ","))
	clock, clockOK := sinceMidnight(strings.TrimSuffix(clockText, ","))
	zone, zoneOK := zoneOffset(zoneText)
	switch {
	case year < 69:
		year += 2000
	case year < 100:
		year += 1900
	}
	month := monthNamed(monthText)
	if !yearOK || !dayOK || !clockOK || !zoneOK || month == 0 || year < 1 || year > 9999 || day < 1 || day > 31 {
		return time.Time{}, false
	}
	midnight := time.Date(int(year), month, int(day), 0, 0, 0, 0, time.UTC)
	return midnight.Add(clock - zone), midnight.Month() == month
}

// dateWords cuts a date into day, month, year, time and zone, in the writer's order.
func dateWords(text string) []string {
	words := keys.Fields(text)
	if len(words) == 0 {
		return nil
	}
	if first := words[0]; strings.HasSuffix(first, ",") || isWeekday(first) {
		words = words[1:]
	} else {
		words[0] = first[strings.LastIndex(first, ",")+1:]
	}
	if len(words) == 3 && strings.Count(words[0], "-") == 2 { // RFC 850
		words = append(strings.Split(words[0], "-"), words[1:]...)
	}
	if len(words) != 4 {
		return words
	}
	clock := words[3]
	for _, sign := range []string{"+", "-"} {
		if i := strings.Index(clock, sign); i > 0 {
			return append(words[:3], clock[:i], clock[i:])
		}
	}
	return append(words, "")
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if strings.EqualFold(word, day.String()[:3]) {
			return true
		}
	}
	return false
}

func monthNamed(word string) time.Month {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); strings.EqualFold(word, name[:3]) || strings.EqualFold(word, name) {
			return month
		}
	}
	return 0
}

func sinceMidnight(text string) (time.Duration, bool) {
	parts := strings.Split(text, ":")
	if len(parts) == 1 {
		parts = strings.Split(text, ".")
	}
	if len(parts) != 2 && len(parts) != 3 {
		return 0, false
	}
	var sum time.Duration
	units := [...]time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	for i, part := range parts {
		n, ok := keys.LooseInt(part)
		if !ok || n < 0 || n >= int64(units[i]/units[i+1]) {
			return 0, false
		}
		sum += time.Duration(n) * units[i+1]
	}
	return sum, true
}

// zoneOffset takes an unknown zone for UTC, as RFC 5322 section 4.3 advises.
func zoneOffset(text string) (time.Duration, bool) {
	if hhmm, ok := keys.LooseInt(text); ok {
		offset := time.Duration(hhmm/100)*time.Hour + time.Duration(hhmm%100)*time.Minute
		return offset, -2400 < hhmm && hhmm < 2400 && offset.Abs() < 24*time.Hour
	}
	// The American zones, an hour apart from Atlantic to Pacific.
	for i, zone := range "AECMP" {
		switch west := time.Duration(4+i) * time.Hour; strings.ToUpper(text) {
		case string(zone) + "ST":
			return -west, true
		case string(zone) + "DT":
			return time.Hour - west, true
		}
	}
	return 0, true
}
