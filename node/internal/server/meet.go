package server

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"math/big"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The numbers of UN-RFC 0050 section 3.3. It leaves the last two to the node.
const (
	meetingNumbers = 999
	meetingLife    = 10 * time.Minute
	meetingMisses  = 3

	maxMeetingOpens, maxMeetingLookUps = 5, 10 // by one connection, within a meeting's life
)

var errMeetingsFull = errors.New("every number is taken")

// meeting is where a device that copies an identity can be found.
type meeting struct {
	address, tag string
	misses       int
	end          *time.Timer
}

// meetings are in memory alone, and never logged or passed on.
type meetings struct {
	mu   sync.Mutex
	open map[int]*meeting
}

func (m *meetings) add(address, tag string, random io.Reader) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.open) == meetingNumbers {
		return 0, errMeetingsFull
	}
	drawn, err := rand.Int(random, big.NewInt(meetingNumbers))
	if err != nil {
		return 0, err
	}
	number := int(drawn.Int64()) + 1
	for m.open[number] != nil {
		number = number%meetingNumbers + 1
	}
	added := &meeting{address: strings.Clone(address), tag: strings.Clone(tag)}
	added.end = time.AfterFunc(meetingLife, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.open[number] == added {
			delete(m.open, number)
		}
	})
	m.open[number] = added
	return number, nil
}

// take gives a meeting's address once.
func (m *meetings) take(number int, tag string) (address string, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := m.open[number]
	if at == nil {
		return "", false
	}
	if found = subtle.ConstantTimeCompare([]byte(at.tag), []byte(tag)) == 1; found {
		address = at.address
	}
	if at.misses++; found || at.misses == meetingMisses {
		at.end.Stop()
		delete(m.open, number)
	}
	return address, found
}

// meet is the meeting point of UN-RFC 0050 section 3.3.
func (s *session) meet(args []string) {
	verb, subject, tag := strings.ToUpper(argument(args, 0, "")), argument(args, 1, ""), argument(args, 2, "")
	name, isOnion := strings.CutSuffix(subject, ".onion")
	number, isNumber := parseNumber(subject)
	switch tagged := len(args) == 3 && spelt(tag, 32, "0123456789abcdef"); {
	case tagged && verb == "OPEN" && isOnion && spelt(name, 56, "abcdefghijklmnopqrstuvwxyz234567"):
		s.openMeeting(subject, tag)
	case tagged && verb == "LOOKUP" && isNumber:
		s.lookUpMeeting(int(min(number, meetingNumbers+1)), tag)
	default:
		s.reply("501 syntax: XUNMEET OPEN <onion-address> <tag>, or XUNMEET LOOKUP <n> <tag>")
	}
}

func spelt(word string, length int, alphabet string) bool {
	return len(word) == length && strings.Trim(word, alphabet) == ""
}

func (s *session) openMeeting(address, tag string) {
	if !s.meetingOpens.allow(s.o.Now(), maxMeetingOpens, meetingLife) {
		s.reply("436 too many meetings on this connection; try again in ten minutes")
		return
	}
	s.randomMu.Lock()
	number, err := s.meetings.add(address, tag, s.o.Random)
	s.randomMu.Unlock()
	if err != nil {
		s.reply("436 the meeting point is full; try again in ten minutes")
		return
	}
	s.reply("290 ", strconv.Itoa(number))
}

func (s *session) lookUpMeeting(number int, tag string) {
	if !s.meetingLookUps.allow(s.o.Now(), maxMeetingLookUps, meetingLife) {
		s.reply("436 too many look-ups on this connection; try again in ten minutes")
	} else if address, found := s.meetings.take(number, tag); found {
		s.reply("291 ", address)
	} else {
		s.reply("490 no such meeting")
	}
}
