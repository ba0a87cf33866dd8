// Package keylist reads, writes and counts a publisher's key lists and signatures (UN-RFC 0062 sections 3 and 4).
package keylist

import (
	"errors"
	"fmt"
	"slices"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

const (
	maxKeys   = 8 // UN-RFC 0062 section 3
	hashLabel = "UNSEENET-RELEASE-KEYS-1"

	// maxBody is ours, in octets. A list of eight keys has about 600.
	maxBody = 2048
)

// List is one key list.
type List struct {
	Seq  int
	Keys []keys.Public
	// Threshold is how many keys vote the next list in, and Stable how many sign a release.
	Threshold, Stable int
	// Body is what is hashed and voted for: the canonical JSON, without a line end.
	Body string
	prev string
}

// New makes the list after prev. After the zero List comes a first one.
func New(prev List, signers []keys.Public, threshold int) (List, error) {
	var texts []canon.Value
	for _, key := range signers {
		texts = append(texts, canon.String(key.String()))
	}
	body := canon.Object().With("v", canon.Int(1)).With("seq", canon.Int(int64(prev.Seq)+1)).
		With("keys", canon.Array(texts...)).With("threshold", canon.Int(int64(threshold)))
	if prev.Seq > 0 {
		body = body.With("prev", canon.String(prev.Hash()))
	}
	return Parse(string(body.Canonical()))
}

// Parse reads one list's body.
func Parse(body string) (List, error) {
	if len(body) > maxBody {
		return List{}, fmt.Errorf("a key list has %d octets at most", maxBody)
	}
	value, err := canon.ParseCanonical(body)
	if err != nil {
		return List{}, fmt.Errorf("a key list must stay exactly as its publisher wrote it: %w", err)
	}
	if v, _ := value.Get("v").Int64(); v != 1 {
		return List{}, errors.New("the key list is not of version 1")
	}
	list := List{Body: string(value.Canonical())}
	list.prev, _ = value.Get("prev").Str()
	var ok bool
	if list.Seq, ok = count(value.Get("seq"), maxLists); !ok {
		return List{}, fmt.Errorf("a key list's seq is from 1 to %d", maxLists)
	}
	if (list.Seq == 1) != (list.prev == "") {
		return List{}, errors.New("every key list but the first names the one before it in prev")
	}
	if list.Keys, err = parseKeys(value.Get("keys").Items()); err != nil {
		return List{}, err
	}
	list.Threshold, ok = count(value.Get("threshold"), len(list.Keys))
	list.Stable = list.Threshold
	if stable := value.Get("channels").Get("stable"); ok && stable.Exists() {
		list.Stable, ok = count(stable, len(list.Keys))
	}
	if !ok {
		return List{}, fmt.Errorf("a threshold is from 1 to the number of keys, which is %d", len(list.Keys))
	}
	return list, nil
}

func parseKeys(items []canon.Value) ([]keys.Public, error) {
	if len(items) < 1 || len(items) > maxKeys {
		return nil, fmt.Errorf("a key list has 1 to %d keys", maxKeys)
	}
	var signers []keys.Public
	for i, item := range items {
		text, _ := item.Str()
		key, err := keys.ParsePublic(text)
		if err != nil {
			return nil, fmt.Errorf("key %d of the list: %w", i+1, err)
		}
		if slices.Contains(signers, key) {
			return nil, fmt.Errorf("the list has %s twice", key)
		}
		signers = append(signers, key)
	}
	return signers, nil
}

func count(value canon.Value, most int) (int, bool) {
	n, ok := value.Int64()
	return int(n), ok && 1 <= n && n <= int64(most)
}

// Hash is the next list's prev. That of a first list is its publisher's fingerprint.
func (l List) Hash() string {
	hash := keys.Hash(hashLabel, []byte(l.Body))
	return keys.B64(hash[:])
}
