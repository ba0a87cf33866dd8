package keeper

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/keys"
)

// CalendarType is the media type of a Calendar.
const CalendarType = "text/calendar; charset=utf-8"

// event is whole days, with alarms at nine on the first and a week later (RFC 5545 sections 3.6.1 and 3.6.6).
// Its words are the same for everybody, so nothing needs escaping or folding.
const event = `BEGIN:VEVENT
UID:%s
SEQUENCE:%d
DTSTAMP:%s
DTSTART;VALUE=DATE:%s
DURATION:P8D
TRANSP:TRANSPARENT
CLASS:PRIVATE
SUMMARY:Plug in your stick
BEGIN:VALARM
ACTION:DISPLAY
DESCRIPTION:Plug in your stick
TRIGGER:PT9H
END:VALARM
BEGIN:VALARM
ACTION:DISPLAY
DESCRIPTION:Have you plugged in your stick?
TRIGGER:P7DT9H
END:VALARM
END:VEVENT
`

// Calendar gives an iCalendar file with the days on which the sticks of some keys should be plugged
// in, or of all if none is named. It is nil if there are no such days.
//
// A calendar's provider reads along, and expiries are public. So the file has no key, name or label, an event
// begins on the 1st or the 15th of a month, and those that begin on one day are one.
func (k *Keeper) Calendar(of ...keys.Public) []byte {
	now, believed := k.o.Clock()
	uids := k.events(now, believed, of)
	if len(uids) == 0 {
		return nil
	}
	file := "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:-//Reminders//NONSGML 1//EN\n"
	for _, first := range slices.SortedFunc(maps.Keys(uids), time.Time.Compare) {
		// The sequence grows with the date, so that a later file moves the event. The stamp
		// is rounded, for the moment of a docking shows in the network.
		file += fmt.Sprintf(event, uids[first], first.Year()*24+int(first.Month())*2+first.Day()/15,
			halfMonth(now).Format("20060102T150405Z"), first.Format("20060102"))
	}
	return []byte(strings.ReplaceAll(file+"END:VCALENDAR\n", "\n", "\r\n"))
}

// events gives each event's identifier by its first day.
func (k *Keeper) events(now time.Time, believed bool, of []keys.Public) map[time.Time]string {
	uids := map[time.Time]string{}
	for _, id := range k.all() {
		e := k.entryOf(id)
		add := func(what string, d deadline) {
			// A day after it can be done, so that this holds in every time zone.
			first := halfMonth(halfMonth(d.from.Add(day)).Add(17 * day))
			if uids[first] == "" && now.Before(first.Add(8*day)) {
				uids[first] = conceal(e.Secret, "event "+what)
			}
		}
		if !believed || len(of) > 0 && !slices.Contains(of, e.Key) {
			continue
		}
		if d, ok := e.groupsReminder(now); ok {
			add("groups", d)
		}
		for _, n := range e.Names {
			if !n.Expires.IsZero() {
				add("@"+n.Name, n.presumed().reminder())
			}
		}
	}
	return uids
}

// NextEvent is the next day on which an event of the household's Calendar begins, or zero.
func (k *Keeper) NextEvent() (next time.Time) {
	now, believed := k.o.Clock()
	for first := range k.events(now, believed, nil) {
		if first.After(now) && (next.IsZero() || first.Before(next)) {
			next = first
		}
	}
	return next
}
