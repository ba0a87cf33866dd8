package manifest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/tags"
)

// CheckForms checks the fields that older nodes take in any form. It is apart from
// Parse, so that a manifest which such a node had stored can still be read.
func (m *Manifest) CheckForms() error {
	for _, check := range []func() error{
		m.checkCommentDays, m.checkTeam, m.checkTags, m.checkMarkChannel, m.checkIssuers, m.checkBook,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkCommentDays applies UN-RFC 0030 section 3.
func (m *Manifest) checkCommentDays() error {
	if m.Fields.Get("comment_days").Exists() && !m.ClosesThreads() {
		return malformed("inboxes and local groups have no comment_days")
	}
	return nil
}

// checkTeam applies UN-RFC 0047 section 3.
func (m *Manifest) checkTeam() error {
	const maxName = 64
	readers, ok := fewKeys(m.Fields.Get("readers"))
	switch {
	case m.Type != Inbox:
	case !ok || m.Fields.Get("readers").Exists() && len(readers) == 0:
		return malformed(fmt.Sprintf("readers lists 1 to %d different keys", maxFewKeys))
	case slices.Contains(readers, m.Owner):
		return malformed("the owner's key is no reader; list a team key in its place")
	case !ShortText(m.Fields.Get("team_name"), maxName):
		return malformed(fmt.Sprintf("team_name is a text of at most %d characters", maxName))
	}
	return nil
}

// checkTags applies UN-RFC 0052 section 6.
func (m *Manifest) checkTags() error {
	if !wordList(m.Fields.Get("tags"), tags.ValidTags) {
		return malformed("tags lists " + tags.TagsForm)
	}
	if !wordList(m.Fields.Get("languages"), tags.ValidLanguages) {
		return malformed("languages lists " + tags.LanguagesForm)
	}
	return nil
}

// wordList checks a list as the header that it would make, which is how the network does it.
func wordList(v canon.Value, valid func(string) bool) bool {
	var words []string
	for _, item := range v.Items() {
		word, ok := item.Str()
		if !ok {
			return false
		}
		words = append(words, word)
	}
	return !v.Exists() || len(words) > 0 && valid(strings.Join(words, ","))
}

// checkMarkChannel applies UN-RFC 0045 section 3 and UN-RFC 0053 section 3.
func (m *Manifest) checkMarkChannel() error {
	const maxPolicy, maxContact = 2000, 512
	short := func(name string, limit int) bool {
		return m.Fields.Get(name).Kind() == canon.Null || ShortText(m.Fields.Get(name), limit)
	}
	switch {
	case m.Name != ReportsName && m.Name != LabelsName:
	case m.Type != Channel:
		return malformed(m.Name + "@ is a channel")
	case m.outlives:
		return errOutlives()
	case !short("policy", maxPolicy) || !short("contact", math.MaxInt):
		return malformed(fmt.Sprintf("policy and contact are texts, the first of at most %d characters", maxPolicy))
	case m.Name == LabelsName && !short("contact", maxContact):
		return malformed(fmt.Sprintf("a labeller's contact is at most %d characters", maxContact))
	case !isFlag(m.Fields.Get("automatic")) || m.Name == LabelsName && !isFlag(m.Fields.Get("topics")):
		return malformed("automatic and topics are true or false")
	}
	return nil
}

// checkIssuers applies UN-RFC 0045 section 7.5 and UN-RFC 0053 section 7.
func (m *Manifest) checkIssuers() error {
	for _, name := range []string{"report_issuers", "labellers"} {
		v := m.Fields.Get(name)
		if v.Exists() && (m.Type == Inbox || m.Name == ReportsName && name == "report_issuers") {
			return malformed("a group of this kind has no " + name)
		}
		if _, ok := fewKeys(v); !ok {
			return malformed(fmt.Sprintf("%s lists at most %d different keys", name, maxFewKeys))
		}
	}
	return nil
}

func isFlag(v canon.Value) bool { return !v.Exists() || v.Kind() == canon.Boolean }

const maxFewKeys = 16

// fewKeys reads a short list of keys, which may be absent. The network tells them apart by their text.
func fewKeys(v canon.Value) (list []keys.Public, ok bool) {
	ok = shortList(v, maxFewKeys, distinct(func(text string) bool {
		key, err := keys.ParsePublic(text)
		list = append(list, key)
		return err == nil
	}, asWritten))
	return list, ok
}
