package nostr

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"unseenet-box/internal/nostrevent"
)

const maxInformation = 256 << 10

// information is what a gateway needs of a relay's NIP-11 document. A limit of zero is none.
type information struct {
	key                             string
	inventories                     bool
	maxMessage, maxContent, maxTags int
}

func parseInformation(text []byte) (information, error) {
	var document struct {
		Self       string `json:"self"`
		PubKey     string `json:"pubkey"`
		NIPs       []int  `json:"supported_nips"`
		Limitation struct {
			Message int `json:"max_message_length"`
			Content int `json:"max_content_length"`
			Tags    int `json:"max_event_tags"`
		} `json:"limitation"`
	}
	// A field of another type is passed over: operators write these documents by hand.
	if err := json.Unmarshal(text, &document); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return information{}, errors.New("it has no NIP-11 document; check that the address is that of a Nostr relay")
	}
	key := strings.ToLower(cmp.Or(document.Self, document.PubKey))
	if public, ok := nostrevent.ParseNpub(key); ok {
		key = public
	}
	if !nostrevent.IsHex(key) {
		return information{}, errors.New(`its NIP-11 document names no key, so its groups cannot be checked; ask its operator to set "self"`)
	}
	limits := document.Limitation
	return information{key, slices.Contains(document.NIPs, 77), limits.Message, limits.Content, limits.Tags}, nil
}

// inform gives the document as it was last read, or reads it.
func (r *Relay) inform(ctx context.Context) (information, error) {
	r.mu.Lock()
	document := r.document
	r.mu.Unlock()
	if document.key != "" {
		return document, nil
	}
	return r.informAnew(ctx)
}

func (r *Relay) informAnew(ctx context.Context) (information, error) {
	ctx, cancel := context.WithTimeout(ctx, r.limit())
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http"+r.url[len("ws"):], nil)
	if err != nil {
		return information{}, r.failed(err)
	}
	request.Header = anonymous()
	request.Header.Set("Accept", "application/nostr+json")
	response, err := r.web.Do(request)
	if err != nil {
		return information{}, r.failed(fmt.Errorf("it cannot be reached; check its address, or wait until it is back: %w", err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return information{}, r.failed(fmt.Errorf("it answers %d when asked for its NIP-11 document; check its address, or wait", response.StatusCode))
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxInformation))
	if err != nil {
		return information{}, r.failed(err)
	}
	document, err := parseInformation(text)
	if err == nil {
		r.mu.Lock()
		r.document = document
		r.mu.Unlock()
	}
	return document, r.failed(err)
}
