package server

import (
	"slices"
	"strconv"
	"strings"
)

func command(name string) func(s *session, args []string) {
	switch name {
	case "ARTICLE":
		return (*session).article
	case "AUTHINFO":
		return (*session).authinfo
	case "BLOB":
		return (*session).blob
	case "BLOBPOST":
		return (*session).blobPost
	case "BODY":
		return (*session).body
	case "CAPABILITIES":
		return (*session).capabilities
	case "CHECK":
		return (*session).check
	case "DATE":
		return (*session).date
	case "GROUP":
		return (*session).selectGroup
	case "HDR":
		return (*session).hdr
	case "HEAD":
		return (*session).head
	case "HELP":
		return (*session).help
	case "IHAVE":
		return (*session).ihave
	case "LAST":
		return (*session).last
	case "LIST":
		return (*session).list
	case "LISTGROUP":
		return (*session).listGroup
	case "MODE":
		return (*session).mode
	case "NEWGROUPS":
		return (*session).newGroups
	case "NEWNEWS":
		return (*session).newNews
	case "NEXT":
		return (*session).next
	case "OVER":
		return (*session).over
	case "POST":
		return (*session).post
	case "QUIT":
		return (*session).quit
	case "STAT":
		return (*session).stat
	case "TAKETHIS":
		return (*session).takeThis
	case "XHDR":
		return (*session).xhdr
	case "XOVER":
		return (*session).xover
	case "XUN-FETCH":
		return (*session).fetch
	case "XUN-GATEWAYED":
		return (*session).gatewayed
	case "XUNMEET":
		return (*session).meet
	case "XUN-MANIFESTS":
		return (*session).manifests
	case "XUN-MARKS":
		return (*session).marks
	case "XUN-NEWEST":
		return (*session).newest
	case "XUN-NOPEER":
		return (*session).noPeer
	case "XUN-PEER":
		return (*session).challenge
	case "XUN-PEER-PROOF":
		return (*session).prove
	case "XUN-RECONCILE":
		return (*session).reconcile
	case "XUN-WATCH":
		return (*session).watch
	}
	return (*session).unknown
}

func (s *session) unknown([]string) { s.reply("500 unknown command") }

func (s *session) help([]string) {
	s.lines("100 help text follows",
		"Reading: GROUP LISTGROUP NEXT LAST ARTICLE HEAD BODY STAT OVER XOVER HDR XHDR XUN-FETCH",
		"Lists:   LIST NEWGROUPS NEWNEWS XUN-MANIFESTS XUN-MARKS XUN-NEWEST XUN-RECONCILE XUN-WATCH",
		"Posting: POST BLOBPOST BLOB; articles must be signed by an Unseenet client",
		"Peering: AUTHINFO XUN-PEER XUN-PEER-PROOF IHAVE CHECK TAKETHIS",
		"Session: CAPABILITIES MODE DATE HELP QUIT XUNMEET",
		"See UN-RFC 0005 for the supported command profile.")
}

func (s *session) capabilities([]string) {
	settings, price := s.o.Settings, s.price()
	lines := []string{
		"101 capability list follows", "VERSION 2", "READER", "POST", "IHAVE", "STREAMING", "AUTHINFO USER",
		"LIST ACTIVE NEWSGROUPS OVERVIEW.FMT HEADERS", "NEWNEWS", "OVER MSGID", "HDR", "UNSEENET 1",
		"UNSEENET-MAXSIZE " + strconv.Itoa(settings.MaxSize),
		"UNSEENET-MINPOW " + strconv.Itoa(price.MinPow),
		"UNSEENET-MINRIPE " + price.MinRipe.String(),
		"UNSEENET-NODEINFO", "UNSEENET-WATCH", "UNSEENET-PEERKEY", "UNSEENET-RECONCILE 1",
		"UNSEENET-MANIFESTS " + strconv.Itoa(maxManifests), "UNSEENET-SEALEDBOX2", "XUNMEET", "XUN-FETCH",
		"UNSEENET-MARKS " + strconv.Itoa(maxMarksAsked),
	}
	if s.login.barred {
		lines = slices.DeleteFunc(lines, func(line string) bool {
			return line == "IHAVE" || line == "STREAMING" || line == "AUTHINFO USER" || line == "UNSEENET-PEERKEY"
		})
	}
	if settings.Blobs.Enabled {
		lines = append(lines, "UNSEENET-BLOB "+strconv.FormatInt(settings.Blobs.MaxSize, 10))
	}
	s.lines(append(lines, s.boxCapabilities()...)...)
}

// lines answers with a status line and a short list in which no line begins with a dot.
func (s *session) lines(lines ...string) {
	for _, line := range lines {
		s.reply(line)
	}
	s.reply(".")
}

// mode changes nothing: every command works in either mode.
func (s *session) mode(args []string) {
	switch strings.ToUpper(argument(args, 0, "")) {
	case "READER":
		s.reply("200 posting allowed")
	case "STREAM":
		s.reply("203 streaming permitted")
	default:
		s.unknown(args)
	}
}

func (s *session) date([]string) { s.reply("111 ", s.o.Now().UTC().Format(dateAndTime)) }

func (s *session) quit([]string) {
	s.reply("205 bye")
	s.hangUp()
}

func (s *session) hangUp() {
	s.flush()
	s.end(errGone)
}
