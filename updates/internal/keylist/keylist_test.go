package keylist_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"unseenet-box/internal/keys"
	"unseenet-box/updates/internal/keylist"
	"unseenet-box/updates/internal/sample"
)

func twoLists(t testing.TB) keylist.Chain {
	return sample.Extend(t, sample.Extend(t, nil, 2, []byte{1, 2}, nil), 1, []byte{3}, []byte{1, 2})
}

// The expected text is made from the words of UN-RFC 0062 and 0003, with the standard library.
func TestTheFormsAreThoseOfTheRFC(t *testing.T) {
	key := func(n byte) keys.Public { return sample.Key(n).Public() }
	first := fmt.Sprintf(`{"keys":["%s","%s"],"seq":1,"threshold":2,"v":1}`, key(1), key(2))
	prev := sha256.Sum256([]byte("UNSEENET-RELEASE-KEYS-1\x00" + first))
	second := fmt.Sprintf(`{"keys":["%s"],"prev":"%s","seq":2,"threshold":1,"v":1}`, key(3), keys.B64(prev[:]))
	block := func(title, purpose string, n byte, message string) string {
		seed := sample.Key(n).Seed()
		signature := ed25519.Sign(ed25519.NewKeyFromSeed(seed[:]), []byte(purpose+"\x00"+message))
		return fmt.Sprintf("%s\nkey: %s\nsignature: ed25519:%s\n", title, key(n), keys.B64(signature))
	}
	want := first + "\n--\n" + second + "\n"
	for _, n := range []byte{1, 2} {
		want += "\n" + block("Unseenet key list vote", "UNSEENET-RELEASE-KEYS-VOTE-1", n, second)
	}
	if got := string(twoLists(t).Text()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	got := keylist.Release.Text(keylist.Release.Sign(nil, sample.Key(1), []byte("sums\n")))
	if want := block("Unseenet release signature", "UNSEENET-RELEASE-1", 1, "sums\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	clean := string(twoLists(t).Text())
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"Windows":            "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":             wide,
		"no last line end":   strings.TrimSpace(clean),
		"indented":           "\n  " + strings.ReplaceAll(clean, "\n", " \n  "),
		"no empty lines":     strings.ReplaceAll(clean, "\n\n", "\n"),
		"twice the lines":    strings.ReplaceAll(clean, "\n", "\n\n"),
		"a folded vote":      strings.ReplaceAll(clean, "signature: ", "signature:\n"),
		"from a web page":    strings.ReplaceAll(clean, " ", "\u00a0"),
		"a folded list":      strings.ReplaceAll(clean, `","`, "\",\n\""),
		"all on one line":    strings.ReplaceAll(clean, "\n", " "),
		"carriage returns":   strings.ReplaceAll(clean, "\n", "\r"),
		"a last separator":   clean + "--\n",
		"blanks in the list": strings.ReplaceAll(clean, `,"`, `, "`),
	} {
		chain, err := keylist.ParseChain([]byte(text))
		if err != nil || string(chain.Text()) != clean {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBadListsAreRefusedWithTheirCause(t *testing.T) {
	chain := twoLists(t)
	first, one := chain[0].Body, sample.Key(1).Public().String()
	for text, words := range map[string]string{
		one[:30]:                                        "one whole public key",
		one + " " + one:                                 "one whole public key",
		first[:len(first)-9]:                            "cut short",
		first + "\n--\n" + first:                        "does not follow",
		strings.Repeat(" ", 1<<20) + first:              "some other file",
		strings.Replace(first, `"v":1`, `"v":2`, 1):     "not of version 1",
		strings.Replace(first, `"seq":1`, `"seq":2`, 1): "prev",
		strings.Replace(first, `"threshold":2`, `"threshold":0`, 1):        "from 1 to the number",
		strings.Replace(first, `"threshold":2`, `"threshold":3`, 1):        "from 1 to the number",
		strings.Replace(first, `{`, `{"channels":{"stable":0},`, 1):        "from 1 to the number",
		strings.Replace(first, `[`, `["`+one+`",`, 1):                      "twice",
		strings.Replace(first, `[`, `[`+strings.Repeat(`"k",`, 7), 1):      "1 to 8 keys",
		first + strings.Repeat("\n"+keylist.Vote.Text(chain[1].Votes), 17): "more than 32",
	} {
		if _, err := keylist.ParseChain([]byte(text)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}

func TestOnlyTheStableChannelCounts(t *testing.T) {
	first := twoLists(t)[0].Body
	for channels, want := range map[string]int{`{"dev":1}`: 2, `{"stable":1}`: 1} {
		list, err := keylist.Parse(`{"channels":` + channels + "," + first[1:])
		if err != nil || list.Stable != want || list.Threshold != 2 {
			t.Errorf("%s: %+v, %v", channels, list, err)
		}
	}
}

func TestAReleaseSignatureIsNoVote(t *testing.T) {
	chain := twoLists(t)
	chain[1].Votes = keylist.Release.Sign(chain[1].Votes, sample.Key(2), []byte(chain[1].Body))
	chain[1].Votes = append(chain[1].Votes, chain[1].Votes[0])
	if len(chain.Counted()) != 1 {
		t.Fatal("it counts, or one vote counts twice")
	}
}

func FuzzParseChain(f *testing.F) {
	f.Add(twoLists(f).Text())
	f.Add([]byte(sample.Key(1).Public().String()))
	known := keylist.Pin(twoLists(f)[0].List)
	f.Fuzz(func(t *testing.T, text []byte) {
		chain, err := keylist.ParseChain(text)
		if err != nil {
			return
		}
		again, err := keylist.ParseChain(chain.Text())
		if err != nil || !bytes.Equal(again.Text(), chain.Text()) {
			t.Fatal("it does not come back:", err)
		}
		if learnt := known.Learn(chain); len(learnt.Hashes) > 2 || learnt.Forked() {
			t.Fatalf("a list without votes counts: %+v", learnt)
		}
	})
}
