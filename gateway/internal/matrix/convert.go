package matrix

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

// Keys of an event's content, as gjson has them. The first two are from UN-RFC 0037 sections 5.2 and 6.
const (
	markerPath     = `org\.unseenet\.message_id`
	noticePath     = `org\.unseenet\.gateway`
	relationPath   = `m\.relates_to`
	replyPath      = `m\.in_reply_to.event_id`
	newContentPath = `m\.new_content`
)

const (
	editHeader = "Matrix-Edit"
	htmlFormat = "org.matrix.custom.html"
)

// roomEvent is an event of a timeline. A field of the wrong type is empty.
type roomEvent struct {
	id, kind, sender string
	time             time.Time
	// seenAs is the gateway's membership at the event, where the homeserver tells it.
	seenAs                 string
	raw, stateKey, content gjson.Result
}

// parseEvent copies the ids, which would otherwise keep a whole answer in memory.
func parseEvent(raw gjson.Result) roomEvent {
	return roomEvent{
		id: strings.Clone(raw.Get("event_id").Str), kind: raw.Get("type").Str, sender: strings.Clone(raw.Get("sender").Str),
		time: dateOf(raw), seenAs: raw.Get("unsigned.membership").Str, raw: raw, stateKey: raw.Get("state_key"), content: raw.Get("content"),
	}
}

// dateOf keeps a date within the years that can be written down.
func dateOf(raw gjson.Result) time.Time {
	const endOf9999 = 253402300799999
	return time.UnixMilli(int64(min(max(raw.Get("origin_server_ts").Num, 0), endOf9999))).UTC()
}

// isState is false for an event that only has the type, which anybody can send.
func (e roomEvent) isState(kind string) bool {
	return e.kind == kind && e.stateKey.Exists() && e.stateKey.Str == ""
}

func (e roomEvent) isRedacted() bool { return e.content.IsObject() && len(e.content.Map()) == 0 }

// membershipOf is empty unless the event is about that user's.
func (e roomEvent) membershipOf(user string) string {
	if e.kind != typeMember || e.stateKey.Str != user {
		return ""
	}
	return e.content.Get("membership").Str
}

// joins is false for a new name or picture.
func (e roomEvent) joins(user string) bool {
	return e.membershipOf(user) == "join" && e.raw.Get("unsigned.prev_content.membership").Str != "join"
}

// related gives the event that a content has that relation to, if it has.
func related(content gjson.Result, how string) string {
	if relation := content.Get(relationPath); relation.Get("rel_type").Str == how {
		return eventID(relation.Get("event_id"))
	}
	return ""
}

func eventID(value gjson.Result) string {
	if !isID(value.Str, '$') {
		return ""
	}
	return strings.Clone(value.Str)
}

// convert follows UN-RFC 0037 section 4, given the gateway's account and the sender's display name.
// It gives false for an event that is passed over.
func convert(e roomEvent, room, user, name string) (network.Message, bool) {
	m := network.Message{Place: network.Place{ID: e.id, Author: e.sender}, Time: e.time}
	if e.stateKey.Exists() || !isID(e.id, '$') || e.kind != typeMessage && e.kind != typeReaction && e.kind != typeRedaction {
		return m, false
	}
	if !strings.HasPrefix(e.sender, "@") || len(e.sender) > maxTitle {
		m.Author, m.Fault = network.OneLine(e.sender, maxTitle), "its sender is not a Matrix user id"
		return m, true
	}
	if e.kind == typeRedaction {
		return redaction(m, e)
	}
	if e.kind == typeReaction {
		target := related(e.content, "m.annotation")
		m.Parents, m.Reaction = []string{target}, network.OneLine(e.content.Get(relationPath+".key").Str, network.MaxFrom)
		if target == "" || m.Reaction == "" {
			return m, false
		}
	}
	for _, c := range []gjson.Result{e.content, e.content.Get(newContentPath)} {
		if marker := c.Get(markerPath); marker.Exists() {
			m.Exported, m.Body = network.OneLine(marker.Str, network.MaxSubject), clean(e.content.Get("body").Str)
			return m, m.Exported != ""
		}
	}
	if e.isRedacted() || e.sender == user || e.content.Get(noticePath).Exists() {
		return m, false
	}
	local, _, _ := strings.Cut(e.sender[1:], ":")
	m.From = cmp.Or(network.OneLine(name, network.MaxFrom), network.OneLine(local, network.MaxFrom), "anonymous")
	m.Headers = []article.Header{{Name: "Origin-Date", Value: e.time.Format(time.RFC1123Z)}, {Name: "Matrix-Room", Value: room}}
	if e.kind == typeReaction {
		return m, true
	}
	return chatLine(m, e.content)
}

// redaction names its target in the content since room version 11, and beside it before. The homeserver has checked only one.
func redaction(m network.Message, e roomEvent) (network.Message, bool) {
	older, newer := eventID(e.raw.Get("redacts")), eventID(e.content.Get("redacts"))
	if older != "" && newer != "" && older != newer {
		m.Fault = "it is a redaction that names two different messages"
		return m, true
	}
	target := cmp.Or(older, newer)
	m.Retracts, m.Warrant = []string{target}, network.BySource
	return m, target != ""
}

func chatLine(m network.Message, content gjson.Result) (network.Message, bool) {
	m.Headers = append(m.Headers, article.Header{Name: "Message-Kind", Value: "chat"})
	relation := content.Get(relationPath)
	parent := eventID(relation.Get(replyPath))
	switch root := related(content, "m.thread"); {
	case relation.Get("rel_type").Str == "m.replace":
		if m.Edits, content = related(content, "m.replace"), content.Get(newContentPath); m.Edits == "" || !content.IsObject() {
			return fault(m, "it is an edit without a message to edit, or without a new text")
		}
		m.Parents, m.Headers = []string{m.Edits}, append(m.Headers, article.Header{Name: editHeader, Value: m.Edits})
	case root != "" && (parent == "" || parent == root || relation.Get("is_falling_back").Type == gjson.True):
		m.Parents = []string{root}
	case root != "":
		m.Parents = []string{root, parent}
	case parent != "":
		m.Parents = []string{parent}
	}

	kind := content.Get("msgtype").Str
	noun, isText := fileNoun(kind), kind == "m.text" || kind == "m.notice" || kind == "m.emote"
	switch {
	case kind == "" || content.Get("body").Type != gjson.String:
		return fault(m, "it has no text")
	case noun == "" && !isText:
		return m, false
	case kind != "m.text":
		m.Headers = append(m.Headers, article.Header{Name: "Matrix-Msgtype", Value: strings.Clone(kind)})
	}
	m.Body, m.Markdown = text(content, parent != "", m.From)
	if noun != "" {
		// A file's body is its name, unless it has one besides and so a caption.
		if name := content.Get("filename").Str; name == "" || name == content.Get("body").Str || m.Body == "" {
			m.Body, m.Markdown = "(a "+noun+")", false
		}
		m.Body += "\n\n(a " + noun + " was left out - this gateway carries no " + noun + "s)"
	}
	if m.Body == "" {
		return fault(m, "it has no text")
	}
	return m, true
}

func fault(m network.Message, why string) (network.Message, bool) {
	return network.Message{Place: m.Place, Time: m.Time, Fault: why}, true
}

func fileNoun(msgtype string) string {
	switch msgtype {
	case "m.image":
		return "picture"
	case "m.video":
		return "video"
	case "m.audio":
		return "recording"
	case "m.file":
		return "file"
	}
	return ""
}

// text gives what a message says, or nothing.
func text(content gjson.Result, reply bool, from string) (body string, isMarkdown bool) {
	lead := ""
	if content.Get("msgtype").Str == "m.emote" {
		lead = "* " + from + " "
	}
	if content.Get("format").Str == htmlFormat {
		if body = toMarkdown(lead, clean(content.Get("formatted_body").Str)); body != "" {
			return body, true
		}
	}
	if body = clean(content.Get("body").Str); reply {
		body = withoutFallback(body)
	}
	if strings.TrimSpace(body) == "" {
		return "", false
	}
	return lead + body, false
}

// withoutFallback takes off the quotation that older clients put before a reply (UN-RFC 0037 section 4.2).
func withoutFallback(body string) string {
	rest := body
	for strings.HasPrefix(rest, ">") {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	if own, blank := strings.CutPrefix(rest, "\n"); blank && (strings.HasPrefix(body, "> <") || strings.HasPrefix(body, "> * <")) {
		return own
	}
	return body
}

// clean gives valid text, with lines that end in LF.
func clean(text string) string {
	return strings.Clone(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(strings.ToValidUTF8(text, "\uFFFD")))
}
