// Package inbox seals and opens private posts (UN-RFC 0009 section 2.3, UN-RFC 0044 section 6).
package inbox

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Form is the value of the Encrypted header.
type Form string

const (
	// OneEnvelope opens for the inbox's owner alone. Every client reads it.
	OneEnvelope Form = "sealedbox"
	// TwoEnvelopes can open for the sender too. It is for where both ends can read it.
	TwoEnvelopes Form = "sealedbox2"
	// TeamBox opens for each reader of a team inbox (UN-RFC 0047 section 4). Only its outside is known here.
	TeamBox Form = "teambox"
)

const envelopeSize = keys.SealOverhead + len(keys.Secret{})

// ErrSender is a letter that opens, but was not written by the key that it names.
var ErrSender = errors.New("the sender's signature does not fit this private post")

// Sealed tells whether an article has the outside of a private post.
func Sealed(m article.Message) bool {
	form := Form(m.Get("Encrypted"))
	return form == OneEnvelope || form == TwoEnvelopes || form == TeamBox
}

// WholeTeamBox tells whether a body is long enough to be a team box: a version,
// 16 envelopes, a nonce and a tag (UN-RFC 0047 section 5).
func WholeTeamBox(m article.Message) bool {
	box, err := boxOf(m)
	return err == nil && len(box) >= 1+16*envelopeSize+40
}

func boxOf(m article.Message) ([]byte, error) {
	return keys.FromB64(strings.Join(keys.Fields(m.Body), ""))
}

// Letter is a private post to be sealed.
type Letter struct {
	// Inbox is the Group ID, and To its owner.
	Inbox string
	To    keys.Public
	Form  Form
	Inner article.Message
	// Sender is nil for an anonymous letter.
	Sender *keys.Private
	// KeepCopy lets Sender open a letter with two envelopes.
	KeepCopy bool
}

// Seal gives the outer article's draft, and the one-time key that must sign it.
func (l Letter) Seal(random io.Reader, now time.Time) (article.Message, keys.Private, error) {
	oneTime, err := keys.Generate(random)
	if err != nil {
		return article.Message{}, keys.Private{}, err
	}
	box, err := l.box(random, oneTime.Public())
	if err != nil {
		return article.Message{}, keys.Private{}, err
	}
	var body strings.Builder
	for line := range slices.Chunk([]byte(keys.B64(box)), 76) {
		body.WriteString(string(line) + "\r\n")
	}
	return article.Draft(l.Inbox, now, body.String(), article.Header{Name: "Encrypted", Value: string(l.Form)}), oneTime, nil
}

func (l Letter) box(random io.Reader, oneTime keys.Public) ([]byte, error) {
	if _, fingerprint, _ := manifest.SplitID(l.Inbox); fingerprint != l.To.Fingerprint() {
		return nil, fmt.Errorf("%s is not the inbox of %s", article.Quote(l.Inbox), l.To)
	}
	inner := l.Inner.Without("Sender-Key").Without("Sender-Signature")
	if l.Sender != nil {
		inner = inner.With("Sender-Key", l.Sender.Public().String())
		inner = inner.With("Sender-Signature", l.Sender.Sign(keys.ForInboxSender, signed(l.Inbox, oneTime.String(), inner)).String())
	}
	plaintext, err := inner.Bytes()
	switch {
	case err != nil:
		return nil, err
	case l.Form == OneEnvelope:
		return l.To.Seal(random, plaintext)
	case l.Form == TwoEnvelopes:
		return l.twoEnvelopes(random, plaintext)
	}
	return nil, fmt.Errorf("no private post has the form %q", l.Form)
}

func (l Letter) twoEnvelopes(random io.Reader, plaintext []byte) ([]byte, error) {
	var content, filler keys.Secret
	_, contentErr := io.ReadFull(random, content[:])
	_, fillerErr := io.ReadFull(random, filler[:])
	nobody, keyErr := keys.Generate(random)
	if err := errors.Join(contentErr, fillerErr, keyErr); err != nil {
		return nil, err
	}
	// Without a copy the second envelope looks the same, and opens nothing.
	copyTo, copied := nobody.Public(), filler
	if l.KeepCopy && l.Sender != nil {
		copyTo, copied = l.Sender.Public(), content
	}
	first, firstErr := l.To.Seal(random, content[:])
	second, secondErr := copyTo.Seal(random, copied[:])
	ciphertext, err := content.Encrypt(random, plaintext, []byte(l.Inbox))
	return slices.Concat(first, second, ciphertext), errors.Join(firstErr, secondErr, err)
}

// signed ties a letter to its inbox and outer key, so that it cannot be wrapped anew.
func signed(group, outerKey string, inner article.Message) []byte {
	return append([]byte(group+"\x00"+outerKey+"\x00"), inner.Without("Sender-Signature").Canonical()...)
}

// Open gives the inner article and its proven sender, who is nil for an anonymous
// letter. One that is damaged or not for this key is keys.ErrSealed.
func Open(a *article.Article, key keys.Private) (article.Message, *keys.Public, error) {
	plaintext, err := unbox(a, key)
	if err != nil {
		return article.Message{}, nil, err
	}
	inner, err := article.ParseMessage(plaintext)
	if err != nil || !inner.Has("Sender-Key") {
		return inner, nil, err
	}
	sender, keyErr := keys.ParsePublic(inner.Get("Sender-Key"))
	sig, sigErr := keys.ParseSignature(inner.Get("Sender-Signature"))
	if keyErr != nil || sigErr != nil || !sender.Verify(keys.ForInboxSender, signed(a.Group, a.Get("Author-Key"), inner), sig) {
		return article.Message{}, nil, ErrSender
	}
	return inner, &sender, nil
}

func unbox(a *article.Article, key keys.Private) ([]byte, error) {
	box, err := boxOf(a.Message)
	switch form := Form(a.Get("Encrypted")); {
	case err != nil:
		return nil, keys.ErrSealed
	case form == OneEnvelope:
		return key.Open(box)
	case form != TwoEnvelopes || len(box) < 2*envelopeSize:
		return nil, keys.ErrSealed
	}
	for envelope := range slices.Chunk(box[:2*envelopeSize], envelopeSize) {
		if content, err := key.Open(envelope); err == nil {
			return keys.Secret(content).Decrypt(box[2*envelopeSize:], []byte(a.Group))
		}
	}
	return nil, keys.ErrSealed
}
