package usenet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"mime/quotedprintable"
	"net"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/lazy"
)

const fold = "\r\n "

// What RFC 5536 lets the gateway write (sections 3.1.3 and 3.1.5). A server must refuse all else (RFC 5537 section 3.5).
const (
	atext   = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
	dotAtom = atext + `(\.` + atext + `)*`
	label   = `[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?`
)

var (
	msgID        = lazy.Regexp(`^<` + dotAtom + `@(` + dotAtom + `|\[[!-=?-Z^-~]*\])>$`)
	mailbox      = lazy.Regexp(`^` + dotAtom + `@(` + label + `\.)*` + label + `$`)
	pathIdentity = lazy.Regexp(`^([A-Za-z0-9][\w-]*|(` + label + `\.)+` + label + `)$`)
)

// CheckExport says what is wrong with the host and the abuse address of a gateway that exports (UN-RFC 0024 section 2).
func CheckExport(host, abuse string) error {
	const maxName = 254
	if !pathIdentity().MatchString(host) || net.ParseIP(host) != nil || len(host) > maxName {
		return fmt.Errorf("%s cannot name the gateway on Usenet; set host to a domain name of yours, like gateway.example.org", article.Quote(host))
	}
	if !mailbox().MatchString(abuse) || len(abuse) > maxName {
		return fmt.Errorf("%s is no mail address, and Usenet needs one for complaints; set abuse to one like abuse@example.org", article.Quote(abuse))
	}
	return nil
}

// Prepare follows UN-RFC 0024 section 5.1. Of the author's words, only a name and a subject reach the headers.
func (s *Source) Prepare(_ context.Context, o network.Outgoing) (network.Prepared, error) {
	options, fingerprint := s.server.options, o.Author.Fingerprint()
	if err := CheckExport(options.Host, options.Abuse); err != nil {
		return network.Prepared{}, err
	}
	body := withLF(strings.ReplaceAll(strings.ToValidUTF8(o.Body, "\uFFFD"), "\x00", ""))
	if isBinary(body) {
		return network.Prepared{}, network.Refused{Why: "it holds an encoded file, and only text is passed on to Usenet"}
	}
	headers := []string{
		"From: " + phrase(cmp.Or(network.OneLine(o.From, network.MaxFrom), "anonymous"), fingerprint) + "<" + fingerprint + "@unseenet.invalid>",
		"Subject: " + subject(cmp.Or(network.OneLine(o.Subject, network.MaxSubject), noSubject)),
		"Cancel-Lock: " + cancelLock(options.Secret[:], o.ID.String()),
		"Unseenet-Author-Key: " + o.Author.String(),
	}
	if ids := references(o.Parents); len(ids) > 0 {
		headers = append(headers, "References: "+strings.Join(ids, fold))
	}
	return network.Prepared{Bytes: s.compose(o.ID.String(), fingerprint, article.Rounded(cmp.Or(o.Date, o.Now)), headers, body)}, nil
}

// compose adds what exports and their cancels have in common.
func (s *Source) compose(id, account string, date time.Time, headers []string, body string) []byte {
	o := s.server.options
	// A server that is posted to writes this header itself, and refuses it from others (RFC 5537 section 3.5).
	complaints := "Abuse-Reports-To: " + o.Abuse
	if o.IHave {
		complaints = fmt.Sprintf("Injection-Info: %s; posting-account=%q; mail-complaints-to=%q", o.Host, account, o.Abuse)
	}
	operator := "Sender: Unseenet gateway <" + o.Abuse + ">" // RFC 5537 section 3.10.2
	transfer, text := encodeBody(body)
	headers = slices.Concat(
		[]string{"Path: " + o.Host + "!not-for-mail", "Message-ID: " + id, "Newsgroups: " + s.newsgroup, "Date: " + date.UTC().Format(time.RFC1123Z)},
		headers,
		[]string{operator, complaints, "MIME-Version: 1.0", "Content-Type: text/plain; charset=utf-8", "Content-Transfer-Encoding: " + transfer})
	return []byte(strings.Join(headers, "\r\n") + "\r\n\r\n" + text)
}

// encodeBody leaves a text as it is unless a line is too long for RFC 5536.
func encodeBody(body string) (transfer, text string) {
	body = strings.TrimRight(body, "\n") + "\n"
	if !slices.ContainsFunc(strings.Split(body, "\n"), func(line string) bool { return len(line) > maxHeader }) {
		return "8bit", strings.ReplaceAll(body, "\n", "\r\n")
	}
	var encoded bytes.Buffer
	w := quotedprintable.NewWriter(&encoded)
	_, _ = w.Write([]byte(body)) // a buffer takes all
	_ = w.Close()
	return "quoted-printable", encoded.String()
}

// references are trimmed as RFC 5537 section 3.4.4 says.
func references(parents []network.Place) (ids []string) {
	for _, parent := range parents {
		if isMessageID(parent.ID) && msgID().MatchString(parent.ID) {
			ids = append(ids, parent.ID)
		}
	}
	for len("References: "+strings.Join(ids, " ")) > maxHeader {
		ids = slices.Delete(ids, 1, 2)
	}
	return ids
}

// subject keeps "Re: " readable, and hides a "cmsg" from old servers, which would obey it.
func subject(text string) string {
	if isPlain(text) && !strings.HasPrefix(strings.ToLower(text), "cmsg") {
		return text
	}
	if rest, isReply := strings.CutPrefix(text, "Re: "); isReply {
		return "Re: " + encodeWords(rest)
	}
	return encodeWords(text)
}

// phrase encodes marks that some servers take for those of the address, even within quotes.
func phrase(name, fingerprint string) string {
	const maxEncoded = 90 // octets; INN looks for the address in the first 255 of the header
	mark := fmt.Sprintf(" (%.4s)", fingerprint)
	if isPlain(name) && !strings.ContainsAny(name, `"\()<>@`) {
		return `"` + name + mark + `" `
	}
	return encodeWords(strings.ToValidUTF8(name[:min(len(name), maxEncoded)], "")+mark) + fold
}

// isPlain is false also for what a newsreader would decode into something else.
func isPlain(text string) bool {
	return !strings.Contains(text, "=?") && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// encodeWords follows RFC 2047. The library's encoder neither folds nor can be made to encode ASCII.
func encodeWords(text string) string {
	const octets = 36 // for lines of 76
	var words []string
	for text != "" {
		n := min(len(text), octets)
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n--
		}
		words, text = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(text[:n]))+"?="), text[n:]
	}
	return strings.Join(words, fold)
}
