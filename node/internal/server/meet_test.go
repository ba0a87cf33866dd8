package server

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	meetingPlace = "abcdefghijklmnopqrstuvwxyz234567abcdefghijklmnopqrstuvwd.onion"
	rightTag     = "0123456789abcdef0123456789abcdef"
	wrongTag     = "0123456789abcdef0123456789abcdee"
)

func (c caller) openMeeting() string {
	c.t.Helper()
	return strings.TrimPrefix(c.ask("XUNMEET OPEN "+meetingPlace+" "+rightTag, "290 "), "290 ")
}

func TestRFC0050Section3_3AMeetingIsFetchedOnceAndNeverLogged(t *testing.T) {
	f := start(t)
	number, c := f.dial().openMeeting(), f.dial()
	c.ask("XUNMEET LOOKUP "+number+" "+wrongTag, "490 no such meeting")
	c.ask("xunmeet lookup "+number+" "+rightTag, "291 "+meetingPlace)
	c.ask("XUNMEET LOOKUP "+number+" "+rightTag, "490 no such meeting")
	if log := f.log.String(); strings.Contains(log, meetingPlace) || strings.Contains(log, rightTag) {
		t.Error(log)
	}
}

func TestRFC0050Section3_3ThreeWrongTagsEndAMeeting(t *testing.T) {
	f := start(t)
	for guesses, answer := range map[int]string{2: "291 ", 3: "490 "} {
		c := f.dial()
		number := c.openMeeting()
		for range guesses {
			c.ask("XUNMEET LOOKUP "+number+" "+wrongTag, "490 ")
		}
		c.ask("XUNMEET LOOKUP "+number+" "+rightTag, answer)
	}
}

func TestRFC0050Section3_3AConnectionIsLimited(t *testing.T) {
	f := start(t)
	c := f.dial()
	for range maxMeetingOpens {
		c.openMeeting()
	}
	c.ask("XUNMEET OPEN "+meetingPlace+" "+rightTag, "436 ")
	for range maxMeetingLookUps {
		c.ask("XUNMEET LOOKUP 1000 "+rightTag, "490 ")
	}
	c.ask("XUNMEET LOOKUP 1000 "+rightTag, "436 ")
	f.pass(meetingLife)
	c.openMeeting()
}

func TestRFC0050Section3_3Syntax(t *testing.T) {
	c := start(t).dial()
	for _, rest := range []string{
		"", "OPEN", "CLOSE 1 " + rightTag, "OPEN example.org " + rightTag, "OPEN " + meetingPlace[1:] + " " + rightTag,
		"OPEN " + meetingPlace + " " + rightTag[1:], "OPEN " + meetingPlace + " " + rightTag + " more", "LOOKUP one " + rightTag,
		"LOOKUP 1 " + strings.Replace(rightTag, "9", "x", 1),
	} {
		c.ask("XUNMEET "+rest, "501 ")
	}
}

func TestRFC0050Section3_3NumbersAreUniqueForTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, given := meetings{open: map[int]*meeting{}}, map[int]bool{}
		for range meetingNumbers {
			number, err := m.add(meetingPlace, rightTag, rand.Reader)
			if err != nil || number < 1 || number > 999 || given[number] {
				t.Fatal(number, err)
			}
			given[number] = true
		}
		if _, err := m.add(meetingPlace, rightTag, rand.Reader); !errors.Is(err, errMeetingsFull) {
			t.Error(err)
		}
		time.Sleep(meetingLife - time.Second)
		_, before := m.take(1, rightTag)
		time.Sleep(2 * time.Second)
		if _, after := m.take(2, rightTag); !before || after || len(m.open) > 0 {
			t.Error(before, after, len(m.open))
		}
	})
}
