package vault

import (
	"crypto/rand"
	"testing"
)

func TestRedoLaysAnEditOverASync(t *testing.T) {
	parse := func(members string) *Vault {
		v, err := Parse([]byte(`{"identities":{},` + members + `}`))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	for _, c := range [][4]string{ // base, synced, edited, and the result
		{`"a":1,"b":1`, `"a":2,"b":1`, `"a":1,"b":3`, `"a":2,"b":3`},
		{`"a":1`, `"a":2`, `"a":3`, `"a":3`},
		{`"a":1,"b":1`, `"a":1`, `"b":1,"c":1`, `"c":1`},
		{`"x":0`, `"x":0,"m":{"s":1}`, `"x":0,"m":{"e":1}`, `"x":0,"m":{"s":1,"e":1}`},
		{`"l":["a","b","c"]`, `"l":["b","c","s","both"]`, `"l":["a","c","both","e"]`, `"l":["c","s","both","e"]`},
	} {
		synced := parse(c[1])
		untouched := synced.Copy()
		if synced.Redo(parse(c[0]), parse(c[2])); string(synced.doc.Ordered()) != string(parse(c[3]).doc.Ordered()) || !untouched.Same(parse(c[1])) {
			t.Errorf("%q gives %s", c, synced.doc.Ordered())
		}
	}
}

func TestAWrappedKeyOpensWithItsSecretAlone(t *testing.T) {
	file, _ := Seal(rand.Reader, "p", Cost{1, 8}, []byte("content"))
	key, _ := Derive(file, "p", 1<<20)
	wrapped, _ := key.Wrap(rand.Reader, [32]byte{1})
	if _, err := Unwrap(wrapped, [32]byte{2}); err == nil {
		t.Error("another secret opens it")
	}
	unwrapped, err := Unwrap(wrapped, [32]byte{1})
	if plaintext, _ := unwrapped.Open(file); string(plaintext) != "content" {
		t.Errorf("got %q, %v", plaintext, err)
	}
}
