package article

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/postage"
)

// Rounded is the Date of an article written at t (UN-RFC 0002 section 2.5).
func Rounded(t time.Time) time.Time { return t.UTC().Truncate(10 * time.Minute) }

// Draft begins an article in group, written at now.
func Draft(group string, now time.Time, body string, headers ...Header) Message {
	return Message{Body: body, Headers: append([]Header{
		{"Unseenet-Version", "1"},
		{"Newsgroups", group},
		{"Date", Rounded(now).Format(time.RFC1123Z)},
	}, headers...)}
}

// Sign signs a draft and pays bits of postage. Signing the same draft again, with
// other postage or another Key-Ripening, gives the same Message-ID.
func Sign(ctx context.Context, draft Message, author keys.Private, bits int) (*Article, error) {
	return SignWith(ctx, nil, draft, author, bits)
}

// SignWith is Sign for one who signs many, since each is verified before it is given. signers may be nil.
func SignWith(ctx context.Context, signers *keys.Verifier, draft Message, author keys.Private, bits int) (*Article, error) {
	// The network does not check these (UN-RFC 0002 section 2.2), but we keep to them.
	const maxFrom, maxSubject = 128, 256
	if utf8.RuneCountInString(draft.Get("From")) > maxFrom || utf8.RuneCountInString(draft.Get("Subject")) > maxSubject {
		return nil, Refuse(Syntax, fmt.Sprintf("From takes %d characters at most, and Subject %d", maxFrom, maxSubject))
	}
	m := draft.With("Author-Key", author.Public().String())
	canonical := m.Canonical()
	sig := author.Sign(keys.ForArticle, canonical)
	stamp, err := postage.Solve(ctx, canonical, bits)
	if err != nil {
		return nil, err
	}
	raw, err := m.With("Signature", sig.String()).With(postage.Header, stamp).
		With("Message-ID", deriveID(canonical, sig).String()).Bytes()
	if err != nil {
		return nil, err
	}
	return ReadWith(signers, raw)
}
