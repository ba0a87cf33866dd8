// Package keybound is what all who publish a key's own groups have in common: the
// dock for people's keys, and the box and the gateway for their own.
package keybound

import (
	"crypto/rand"
	"errors"
	"io"
	"math"
	"math/big"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/lazy"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

const (
	// DueWithin of its expiry a group is renewed, at a random moment of the next MomentWithin (UN-RFC 0029 section 4).
	DueWithin    = 545 * manifest.Day
	MomentWithin = 30 * manifest.Day
	// MaxPostage is minutes of work on a board, and 64 times what a default node asks of a new key.
	MaxPostage = 30
)

// Wait draws a time from a second up to within.
func Wait(random io.Reader, within time.Duration) (time.Duration, error) {
	seconds, err := rand.Int(random, big.NewInt(int64(within/time.Second)))
	if err != nil {
		return 0, err
	}
	return time.Duration(seconds.Int64()+1) * time.Second, nil
}

// Verified takes nothing on a node's word (UN-RFC 0041 section 3.1). The owner is
// checked against the Group ID, and that against the one that was asked for.
func Verified(raw []byte, group string) (*manifest.Manifest, error) {
	var m *manifest.Manifest
	a, err := article.Read(raw)
	if err == nil {
		m, err = manifest.Parse(a)
	}
	switch {
	case err != nil:
		return nil, errors.New(err.Error()) // our verdict must not pass for a refusal by the node
	case m.Group != group:
		return nil, errors.New("it is another group's")
	}
	return m, nil
}

// FirstBody begins the manifest of a group that has none yet.
func FirstBody(owner keys.Public, name string, of manifest.Type) canon.Value {
	return canon.Object().With("v", canon.Int(1)).With("name", canon.String(name)).
		With("type", canon.String(string(of))).With("owner", canon.String(owner.String()))
}

// FirstRipeBody is that of ripe@, still without its chain.
func FirstRipeBody(owner keys.Public) canon.Value {
	const days = 7 // it has no articles to keep
	return FirstBody(owner, manifest.RipeName, manifest.Channel).With("view", canon.String("data")).
		With("min_pow", canon.Int(0)).With("retention_days", canon.Int(days))
}

// ChainIn gives the chain in a manifest's body, unverified, or none.
func ChainIn(body canon.Value) ripen.Chain {
	chain, _ := ripen.ParseChain(body.Get("ripening"))
	return chain
}

// Renewed gives a body the full lifetime, and a serial above the highest that is known. A node holds an
// expired manifest for a month without serving it, so the date is the one number sure to be above the last.
func Renewed(body canon.Value, highest int64, now time.Time) (_ canon.Value, serial int64) {
	date := article.Rounded(now)
	serial = max(min(highest, math.MaxInt64-1)+1, date.Unix()/60)
	return body.With("serial", canon.Int(serial)).With("expires", canon.String(manifest.FormatExpires(date.Add(manifest.MaxLifetime)))), serial
}

var needLevel = lazy.Regexp(`level ([0-4]) needed`)

// RipeningNeeded reads a refusal for the level that it asks for, or Unripe, and for
// whether the node lacks the key's ripe@ (UN-RFC 0025 sections 3.4 and 5).
func RipeningNeeded(refusal error) (level ripen.Level, chainUnknown bool) {
	r, ok := errors.AsType[*article.Refusal](refusal)
	if !ok || r.Reason != article.Ripening {
		return ripen.Unripe, false
	}
	if match := needLevel().FindStringSubmatch(r.Detail); match != nil {
		level, _ = ripen.ParseLevel(match[1])
		return level, false
	}
	if strings.HasPrefix(r.Detail, "unknown") {
		return 0, true
	}
	return ripen.Unripe, false
}
