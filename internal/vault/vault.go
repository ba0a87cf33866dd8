package vault

import (
	"errors"
	"fmt"

	"unseenet-box/internal/canon"
)

// ErrContent is a file that opens, but does not hold what a vault holds.
var ErrContent = errors.New("the file opens, but what it holds is not a person's vault")

// Vault is the content of a vault. Whatever is not changed through it keeps its
// value and its place.
type Vault struct {
	opened, doc canon.Value
	// syncedWith is the state group that "state_seen" speaks of, if that is known.
	syncedWith string
}

// CheckContent tells whether plaintext can be parsed and written again with
// spareKiB of memory. Each value takes far more than its text.
func CheckContent(plaintext []byte, spareKiB uint64) error {
	const perOctet, perValue = 10, 300
	need := perOctet * uint64(len(plaintext))
	for _, c := range plaintext {
		if c == ',' || c == '[' || c == '{' {
			need += perValue
		}
	}
	if need>>10 > spareKiB {
		return tooLittleMemory("reading it", need>>10, spareKiB)
	}
	return nil
}

// Parse reads a vault's plaintext. Its errors never quote it.
func Parse(plaintext []byte) (*Vault, error) {
	doc, err := canon.Parse(plaintext)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrContent, err)
	}
	if doc.Get("identities").Kind() != canon.Map || !optional(doc.Get("groups"), canon.Map) {
		return nil, fmt.Errorf("%w: its list of identities or of groups is missing or damaged", ErrContent)
	}
	v := &Vault{opened: doc, doc: doc}
	v.syncedWith = v.findSyncedWith()
	return v, nil
}

// Format keeps the keys out of logs and errors, whatever the verb.
func (*Vault) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("a vault")) }

// Changed tells whether there is anything to write.
func (v *Vault) Changed() bool { return !v.doc.Equal(v.opened) }

// Plaintext is what to seal.
func (v *Vault) Plaintext() []byte {
	if v.Changed() {
		v.noteSyncedWith()
	}
	return v.doc.Ordered()
}

func optional(v canon.Value, kind canon.Kind) bool { return !v.Exists() || v.Kind() == kind }

func (v *Vault) get(path ...string) canon.Value {
	value := v.doc
	for _, key := range path {
		value = value.Get(key)
	}
	return value
}

// set puts value at path, or removes what is there if value is the zero Value.
// A value that is already there is left in its own order.
func (v *Vault) set(value canon.Value, path ...string) {
	if !v.get(path...).Equal(value) {
		v.doc = with(v.doc, path, value)
	}
}

func with(parent canon.Value, path []string, value canon.Value) canon.Value {
	if len(path) == 0 {
		return value
	}
	return parent.With(path[0], with(parent.Get(path[0]), path[1:], value))
}

// setUnlessEmpty is set for lists and objects, but adds no key for an empty one.
func (v *Vault) setUnlessEmpty(value canon.Value, path ...string) {
	if value.Len() > 0 || v.get(path...).Len() > 0 {
		v.set(value, path...)
	}
}

// texts gives the strings of a list, and whether it has nothing else.
func texts(list canon.Value) ([]string, bool) {
	var out []string
	for _, item := range list.Items() {
		if text, ok := item.Str(); ok {
			out = append(out, text)
		}
	}
	return out, optional(list, canon.List) && len(out) == list.Len()
}

func textList(items []string) canon.Value {
	values := make([]canon.Value, len(items))
	for i, item := range items {
		values[i] = canon.String(item)
	}
	return canon.Array(values...)
}
