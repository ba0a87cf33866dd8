package usenet

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
)

// errSeen is a Message-ID in the server's history, which also has those that it rejected (RFC 5537 section 3.3).
var errSeen = errors.New("it has seen the Message-ID before")

// verdict says what follows from the answer to an article. POST has one code for every no, so that goes by the text.
// A wait holds up other people's articles, so its words are ones that no filter says of a single article.
func verdict(a answer) error {
	switch posted := a.code == 441; {
	case a.code == 240 && a.mentions("moderator"):
		return network.Refused{Why: "the newsgroup is moderated, and the news server has mailed it to the moderator"}
	case a.code == 240, a.code == 235:
		return nil
	case a.code == 435, posted && (strings.HasPrefix(a.text, "435") || a.mentions("duplicate", "not unique", "already have") && !a.mentions("header")):
		return errSeen
	case a.code == 440 || a.code >= unknownVerb || a.mentions("injection-info"):
		return fmt.Errorf("it does not let the gateway write; check the login and the setting ihave: %w", a)
	case !posted && a.code != 437:
		return a
	case a.mentions("too long", "too large", "too big", "bytes", "too old"):
	case a.mentions("too many post", "too many articles", "too many messages", "rate limit", "posting limit", "quota", "backoff"):
		return network.Later{Why: a.Error(), After: 10 * time.Minute}
	case posted && (strings.HasPrefix(a.text, "400") || strings.HasPrefix(a.text, "436") ||
		a.mentions("later", "try again", "temporar", "throttl", "paused", "flood", "too many conn", "no space", "can't connect", "can't send")):
		return a
	case a.mentions("in the future"):
		return fmt.Errorf("its clock and this machine's disagree; check both: %w", a)
	case a.mentions("permission", "allowed to post", "posting not allowed", "access denied", "are banned", "account", "no valid newsgroups"):
		return fmt.Errorf("it does not let the gateway write there; ask its administrator: %w", a)
	}
	return network.Refused{Why: fmt.Sprintf("the news server refuses it: %.200s", a.text)}
}
