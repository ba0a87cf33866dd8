package interop

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/emoji"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
)

// TestFormats has the reference's own functions read thousands of damaged inputs, since what
// they let through is what the network relays.
func TestFormats(t *testing.T) {
	j := startJudge(t)
	const n = 20000
	pieces := func(letters string, longer ...string) []string { return append(strings.Split(letters, ""), longer...) }
	key, signature := alice.Public().String(), alice.Sign(keys.ForArticle, nil).String()
	for _, format := range []struct {
		name   string
		inputs []string
		ours   func(string) string
	}{
		{"date", mutations(n, []string{
			"Thu, 15 Oct 2026 19:50:00 +0000", "15 Oct 26 19:50 -0130", "Thursday, 15-Oct-26 19:50:00 GMT", "Thu Oct 15 19:50:00 2026",
			"Thu Oct 15 19:50:00 EDT 2026", "February 29, 2028 23.59.59+0100", "1 jan 69 0:0 Z",
		}, pieces("0123569 ,:.-+_()\t\u00a0٣", "UT", "PST", "May", "Sun", "0000")), readDate},
		{"expires", mutations(n, []string{
			"2028-02-29T23:59:59Z", "2027-10-15 19:50:00.123456Z", "20271015T195000Z", "2026-W53-7T19:50Z", "2027W011T19Z",
		}, pieces("0123569 ,:.-+TWZzå٣", "00", "24", "+00:00")), readExpires},
		{"base64", mutations(n, []string{"", "AA", "-_8", "QUJD", "QUJDRA==", "SGVsbG8sIHdvcmxkIQ"}, pieces("AQz9-_+/= \n!å", "==")), func(text string) string {
			return inHex(keys.FromB64(text))
		}},
		{"key", mutations(n, []string{key, key + "====", " " + key}, pieces("aAz27018= \n\x1c\u00a0ıſKßﬁ")), func(text string) string {
			key, err := keys.ParsePublic(text)
			return inHex(key[:], err)
		}},
		{"signature", mutations(n/4, []string{signature, signature + "=="}, pieces("AQz9-_+/= \n!å")), func(text string) string {
			signature, err := keys.ParseSignature(text)
			return inHex(signature[:], err)
		}},
		{"integer", mutations(n/4, []string{"7", "-12", " +1_0 ", "٤٢"}, pieces("019_+-. \n\x1c\u00a0e٣²𝟕")), func(text string) string {
			n, ok := keys.LooseInt(text)
			return unless(!ok, strconv.FormatInt(n, 10))
		}},
		{"number", append(floats(n/2), mutations(n/2, []string{
			"0", "-0.0", "12.5", "1e16", "9999999999999998.0", "0.0001", "1E-5", "5e-324", "1.7976931348623157e308", "NaN", "-Infinity",
		}, pieces("0159.-+eE "))...), func(text string) string {
			value, err := canon.Parse([]byte(text))
			return unless(err != nil, string(value.Canonical()))
		}},
		{"canonical", mutations(n, []string{
			`{"a":1,"b":[true,null,-2.5,1e+16],"c":{"d":"x\n\u001f\"å😀"}}`, `{"":"","a":"\\","aa":[]}`, "{}\n",
		}, pieces("{}[]\",:\\ab01.-e \n\t\x7f\u2028", `\u00e5`, `\u0000`, `\ud83d`, `\b`, `\/`)), func(text string) string {
			_, err := canon.ParseCanonical(text)
			return unless(err != nil, "True")
		}},
		{"wildmat", wildmats(n), func(text string) string {
			pattern, name, _ := strings.Cut(text, " ")
			return truth(wildmat.Pattern(pattern).Match(name))
		}},
		{"headers", mutations(n, []string{
			"A: b\r\nSubject: Hello\r\nSignature: x\r\n\r\nOne\r\nTwo\r\n", "b:1\nB-2:\nb1: å \n\n", "Approval: x\r\n\r\n\r\n",
		}, pieces("aB1-_: \t\r\n\x00\x0b\x1c\u0085\u00a0\u2028\u212a", "\r\n", "\r\n\r\n", "\r\r\n", "a: c\n")), func(text string) string {
			m, err := article.ParseMessage([]byte(text))
			return inHex(m.Canonical(), err)
		}},
		{"emoji", emojiAndNeighbours(strings.Fields(j.ask(t, "emoji-table", []string{""})[0])), func(text string) string {
			return truth(emoji.Valid(text))
		}},
	} {
		t.Run(format.name, func(t *testing.T) { j.compare(t, format.name, format.inputs, format.ours) })
	}
}

func unless(failed bool, verdict string) string {
	if failed {
		return refused
	}
	return verdict
}

func inHex(octets []byte, err error) string { return unless(err != nil, hex.EncodeToString(octets)) }

func truth(b bool) string {
	if b {
		return "True"
	}
	return "False"
}

func readDate(text string) string {
	a, err := article.Reread([]byte("Unseenet-Version: 1\nNewsgroups: x\nControl: x\nSignature:\nProof-Of-Work:\nMessage-ID: " + absentID +
		"\nAuthor-Key: " + alice.Public().String() + "\nDate: " + text + "\n\n"))
	if err != nil {
		return refused
	}
	return strconv.FormatInt(a.Date.Unix(), 10)
}

func readExpires(text string) string {
	expires, ok := manifest.ParseExpires(text)
	return unless(!ok, strconv.FormatInt(expires.UnixMicro(), 10))
}

// floats are of every size, and of the sizes at which their spelling changes.
func floats(n int) (texts []string) {
	random := rand.New(rand.NewPCG(3, 4))
	for range n / 2 {
		texts = append(texts,
			strconv.FormatFloat(math.Float64frombits(random.Uint64()), 'e', 17, 64),
			strconv.FormatFloat(random.Float64()*math.Pow10(random.IntN(30)-8), 'e', random.IntN(18), 64))
	}
	return texts
}

// wildmats are patterns, each with a name after a space.
func wildmats(n int) []string {
	names := []string{"a.b@c", "b-a", "c", "a+_1"}
	patterns := mutations(n, []string{"*", "a.*,!*@c,?", "[a-c]*", "[!b]*[a-z1]", "*[+-.]*"}, strings.Split(`abcz.-*?[]!,^\`, ""))
	for i := range patterns {
		patterns[i] += " " + names[i%len(names)]
	}
	return patterns
}

// emojiAndNeighbours is the reference's whole table with the variants of each entry, and every
// symbol and pair of flag letters that a newer table might have.
func emojiAndNeighbours(table []string) []string {
	const tone, selector = "\U0001F3FD", "\ufe0f"
	all := slices.Clone(table)
	for i, entry := range table {
		runes := []rune(entry)
		first, rest := string(runes[0]), string(runes[1:])
		all = append(all, emoji.Bare(entry), entry+selector, first+tone+rest, first+tone+rest+tone, rest, entry+table[(i+1)%len(table)])
	}
	for r := range rune(0x20000) {
		if unicode.In(r, unicode.S, unicode.P, unicode.Nd) || r >= 0x1F000 {
			all = append(all, string(r))
		}
	}
	for pair := range rune(26 * 26) {
		all = append(all, string([]rune{0x1F1E6 + pair/26, 0x1F1E6 + pair%26}))
	}
	return all
}
