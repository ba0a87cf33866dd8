package usenet

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"hash"
	"iter"
	"strings"
)

// maxLocks is above the four or so of a poster and a server with two hashes each.
const maxLocks = 16

// cancelKey follows RFC 8315 section 4, so that nothing has to be stored for an article.
func cancelKey(secret []byte, id string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(id))
	return "sha256:" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func cancelLock(secret []byte, id string) string { return locksOpened(cancelKey(secret, id))[0] }

// locksIn gives those of a Cancel-Lock, in the form of locksOpened.
func locksIn(value string) (locks []string) {
	for scheme, lock := range elements(value) {
		if len(lock) == base64.StdEncoding.EncodedLen(hashOf(scheme).Size()) {
			locks = append(locks, scheme+":"+lock)
		}
	}
	return locks
}

// locksOpened gives the locks that a Cancel-Key fits. A key is hashed as it is written (RFC 8315 section 2.2).
func locksOpened(value string) (locks []string) {
	for scheme, key := range elements(value) {
		h := hashOf(scheme)
		h.Write([]byte(key))
		locks = append(locks, scheme+":"+base64.StdEncoding.EncodeToString(h.Sum(nil)))
	}
	return locks
}

// elements passes over those of an unknown scheme (RFC 8315 section 2).
func elements(value string) iter.Seq2[string, string] {
	return func(yield func(scheme, text string) bool) {
		n := 0
		for element := range strings.FieldsSeq(uncommented(value)) {
			scheme, text, _ := strings.Cut(element, ":")
			if scheme = strings.ToLower(scheme); hashOf(scheme) == nil || !madeOf(text, "+/=") {
				continue
			}
			if n++; n > maxLocks || !yield(scheme, text) {
				return
			}
		}
	}
}

// hashOf has SHA-1, which many newsreaders still use, but not MD5 (RFC 8315 section 6).
func hashOf(scheme string) hash.Hash {
	switch scheme {
	case "sha1":
		return sha1.New()
	case "sha224":
		return sha256.New224()
	case "sha256":
		return sha256.New()
	case "sha384":
		return sha512.New384()
	case "sha512":
		return sha512.New()
	}
	return nil
}
