package manifest

import (
	"strconv"
	"strings"
	"time"

	"unseenet-box/internal/lazy"
)

// The text asks for RFC 3339, but the network takes ISO 8601 at large: basic
// or extended, by month or by week, any separator, the time as short as an hour.
var expiresForm = lazy.Regexp(`(?s)^(\d{4})(-\d\d-\d\d|\d{4}|-W\d\d(?:-\d)?|W\d\d\d?)` +
	`.(\d\d(?::\d\d){0,2}|\d{4}|\d{6})(?:[.,](\d*))?Z$`)

// ParseExpires reads the expires field (UN-RFC 0029 section 3).
func ParseExpires(text string) (time.Time, bool) {
	parts := expiresForm().FindStringSubmatch(text)
	if parts == nil || parts[1] == "0000" {
		return time.Time{}, false
	}
	day, ok := parseDay(parts[1], strings.ReplaceAll(parts[2], "-", ""))
	clock := (strings.ReplaceAll(parts[3], ":", "") + "0000")[:6]
	micros := (parts[4] + "000000")[:6]
	t, err := time.Parse("20060102 150405.000000", day+" "+clock+"."+micros)
	return t, ok && err == nil
}

// parseDay turns MMDD, or a week with or without its day, into YYYYMMDD.
func parseDay(yearText, rest string) (string, bool) {
	weekText, byWeek := strings.CutPrefix(rest, "W")
	if !byWeek {
		return yearText + rest, true
	}
	year, _ := strconv.Atoi(yearText) // digits, by expiresForm
	weekAndDay, _ := strconv.Atoi((weekText + "1")[:3])
	week, weekday := weekAndDay/10, weekAndDay%10
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC) // always in week 1
	day := fourth.AddDate(0, 0, 7*(week-1)+weekday-1-(int(fourth.Weekday())+6)%7)
	gotYear, gotWeek := day.ISOWeek()
	return day.Format("20060102"), gotYear == year && gotWeek == week
}

// FormatExpires writes the expires field.
func FormatExpires(t time.Time) string { return t.UTC().Format(time.RFC3339) }
