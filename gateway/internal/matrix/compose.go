package matrix

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"strings"

	"unseenet-box/gateway/internal/network"
)

// maxContent leaves room for the rest of an event, which has 65,536 octets at most.
const maxContent = 62_000

// content is that of an event that the gateway sends.
type content struct {
	Type       string    `json:"msgtype,omitzero"`
	Body       string    `json:"body,omitzero"`
	Format     string    `json:"format,omitzero"`
	Formatted  string    `json:"formatted_body,omitzero"`
	Marker     string    `json:"org.unseenet.message_id,omitzero"`
	Notice     bool      `json:"org.unseenet.gateway,omitzero"`
	Relation   *relation `json:"m.relates_to,omitzero"`
	NewContent *content  `json:"m.new_content,omitzero"`
	// Mentions, even if empty, keeps "@room" and people's names in the text from notifying anybody.
	Mentions *mentions `json:"m.mentions,omitzero"`
}

type mentions struct {
	Users []string `json:"user_ids,omitzero"`
}

type relation struct {
	Type        string    `json:"rel_type,omitzero"`
	Event       string    `json:"event_id,omitzero"`
	Key         string    `json:"key,omitzero"`
	FallingBack *bool     `json:"is_falling_back,omitzero"`
	Reply       *relation `json:"m.in_reply_to,omitzero"`
}

// json is as long as the homeserver will count it.
func (c content) json() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(c) // it has only texts
	return text.Bytes()
}

// answered is the event that an export answers, if it has an id, with the root of its thread, if it is in one.
type answered struct{ id, root, author string }

// compose follows UN-RFC 0037 sections 5.2 and 7. Only the author of what is answered is notified, as by any client.
func compose(o network.Outgoing, to answered, portal bool) (content, error) {
	author := fmt.Sprintf("%s (%.4s) on Unseenet:", cmp.Or(network.OneLine(o.From, network.MaxFrom), "anonymous"), o.Author.Fingerprint())
	lead, body := "", strings.TrimRight(clean(o.Body), "\n")
	if subject := network.OneLine(o.Subject, network.MaxSubject); portal && !o.Reply && !o.Chat && subject != "" && !strings.HasPrefix(subject, "Re:") {
		lead = subject + "\n"
	}
	plain := content{Type: "m.text", Body: author + "\n" + lead + body, Marker: o.ID.String(), Mentions: &mentions{}}
	forms := []content{plain}
	if o.Markdown {
		if formatted := toHTML(body, o.Chat); formatted != "" {
			if lead != "" {
				formatted = "<p><b>" + html.EscapeString(strings.TrimSpace(lead)) + "</b></p>" + formatted
			}
			rich := plain
			rich.Format, rich.Formatted = htmlFormat, "<p><b>"+html.EscapeString(author)+"</b></p>"+formatted
			forms = []content{rich, plain}
		}
	}
	for _, c := range forms {
		switch {
		case o.Edits.ID != "":
			const maxFallback = 1000
			c = content{
				Type: c.Type, Body: "* " + c.Body, Marker: c.Marker, Mentions: c.Mentions,
				NewContent: new(c), Relation: &relation{Type: "m.replace", Event: o.Edits.ID},
			}
			if len(c.json()) > maxContent { // only old clients show this copy
				c.Body = network.OneLine(c.Body, maxFallback)
			}
		case to.id != "":
			c.Relation = &relation{Reply: &relation{Event: to.id}}
			if to.root != "" {
				c.Relation.Type, c.Relation.Event, c.Relation.FallingBack = "m.thread", to.root, new(false)
			}
			if to.author != "" {
				c.Mentions = &mentions{Users: []string{to.author}}
			}
		}
		if len(c.json()) <= maxContent {
			return c, nil
		}
	}
	return content{}, network.Refused{Why: "it is longer than the 62,000 octets that a Matrix message holds; send it in shorter parts"}
}

// noticeText says what UN-RFC 0037 section 6 asks for.
func noticeText(r Room, group string) string {
	text := "This room is now gatewayed to the Unseenet group " + cmp.Or(r.Group, group) + ". Messages in this room are copied there. "
	if r.BothWays {
		text += "Messages from there appear here, posted by this account with the author's name. Copies arrive seconds to minutes late in both directions, on purpose. "
	} else {
		text += "Copies arrive seconds to minutes late, on purpose. "
	}
	text += "Images and files are not carried. To stop the gateway, kick this account."
	if r.Operator != "" {
		text += " Operator: " + network.OneLine(r.Operator, maxTitle)
	}
	return text
}
