package interop

import (
	"time"
)

// UN-RFC 0002 section 2.5 and UN-RFC 0012 section 3.
func dateCases(d *duel) {
	g := d.group().carried()
	d.each(func(layout string) specimen { return g.article(alice, "Date: "+d.now.Format(layout)) }, []row{
		{"GMT", taken, "Mon, 02 Jan 2006 15:04:05 GMT"},
		{"minus zero", taken, "Mon, 02 Jan 2006 15:04:05 -0000"},
		{"no zone", taken, "Mon, 02 Jan 2006 15:04:05"},
		{"an unknown zone", taken, "Mon, 02 Jan 2006 15:04:05 XYZ"},
		{"a comment", taken, "Mon, 02 Jan 2006 15:04:05 +0000 (UTC)"},
		{"no weekday", taken, "2 Jan 2006 15:04:05 +0000"},
		{"no seconds", taken, "Mon, 02 Jan 2006 15:04 +0000"},
		{"a year of two digits", taken, "Mon, 02 Jan 06 15:04:05 +0000"},
		{"the month in full", taken, "Monday, 02 January 2006 15:04:05 +0000"},
		{"the month first", taken, "Jan 2, 2006 15:04:05 +0000"},
		{"dots in the time", taken, "Mon, 02 Jan 2006 15.04.05 +0000"},
		{"RFC 850", taken, time.RFC850},
		{"asctime", taken, time.ANSIC},
		{"the date command's form", taken, time.UnixDate},
		{"east of Greenwich", taken, "Mon, 02 Jan 2006 15:04:05 +0900"},
		{"west of Greenwich, so ahead", badDate, "Mon, 02 Jan 2006 15:04:05 -0900"},
		{"an American zone, so ahead", badDate, "Mon, 02 Jan 2006 15:04:05 EST"},
		{"a zone of 99 hours", badDate, "Mon, 02 Jan 2006 15:04:05 +9900"},
		{"RFC 3339", badDate, time.RFC3339},
		{"no time", badDate, "Mon, 02 Jan 2006"},
		{"second 60", badDate, "Mon, 02 Jan 2006 15:04:60 +0000"},
		{"an empty date", badDate, ""},
	})
	d.each(func(date string) specimen { return d.group().manifest("", "Date: "+date) }, []row{
		{"a manifest from 1970", taken, "Thu, 01 Jan 1970 00:00:00 +0000"},
		{"a manifest from 1901", taken, "Tue, 01 Jan 1901 00:00:00 +0000"},
		{"a manifest from the year 100", taken, "01 Jan 0100 00:00:00 +0000"},
		{"asctime, whose day is padded with a blank", taken, "Thu Jan  1 00:00:00 1970"},
		{"the date command's form, padded alike", taken, "Thu Jan  1 00:00:00 UTC 1970"},
		{"a day of one digit", taken, "1 Jan 1970 00:00:00 +0000"},
		{"the month first, and a day of one digit", taken, "Jan 1, 1970 00:00:00 +0000"},
		{"the wrong weekday", taken, "Mon, 01 Jan 1970 00:00:00 +0000"},
		{"the 30th of February", badDate, "30 Feb 2024 00:00:00 +0000"},
		{"the year 9999", badDate, "31 Dec 9999 23:59:59 -0100"},
		{"the year 10000", badDate, "01 Jan 10000 00:00:00 +0000"},
	})

	d.post("an hour ahead", taken, g.article(alice, d.dated(time.Hour)))
	d.post("90 minutes ahead", badDate, g.article(alice, d.dated(90*time.Minute)))
	d.post("a date that is not rounded", taken, g.article(alice, d.dated(-61*time.Second)))
	d.post("89 days old", taken, g.article(alice, d.dated(-89*day)))
	d.post("91 days old", badDate, g.article(alice, d.dated(-91*day)))
	d.ihave("ahead, from a peer", "437", g.article(alice, d.dated(day)))
	d.post("an old cancel", badDate, g.control(owner, "cancel "+absentID, d.dated(-91*day)))
	d.post("ahead comes before the group", badDate, d.group().article(alice, d.dated(day)))
	d.offer("a POST of 91 days ago", badDate, g.article(alice, d.dated(-91*day)), side.post)
	d.offer("the age comes before postage", badDate, g.article(alice, d.dated(-91*day)).with("Proof-Of-Work: none"), side.post)
	d.offer("an old POST in no group", notCarried, d.group().article(alice, d.dated(-91*day)), side.post)
	d.offer("a POST of two hours ago", taken, d.group().carried().article(alice, d.dated(-2*time.Hour)), side.post)
	d.offer("a manifest's POST of two hours ago", taken, d.group().manifest("", d.dated(-2*time.Hour)), side.post)

	week := d.group().carried(`"retention_days":7`)
	d.post("inside the group's window", taken, week.article(alice, d.dated(-6*day)))
	d.post("outside the group's window", badDate, week.article(alice, d.dated(-8*day)))
	year := d.group().carried(`"retention_days":365`)
	d.post("inside the group's window, outside the node's", badDate, year.article(alice, d.dated(-91*day)))
	none := d.group().carried(`"retention_days":0`)
	d.post("a window of nothing", badDate, none.article(alice, d.dated(-time.Minute)))
	d.post("ahead of a window of nothing", taken, none.article(alice, d.dated(time.Hour)))
}
