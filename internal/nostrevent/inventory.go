package nostrevent

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// everything begins a message of NIP-77 that lists ids: version 1, and one range without an end.
const everything = "\x61\x00\x00\x02"

// Inventory asks for the ids of all that matches, which no cap on pages cuts short.
// It opens a reconciliation (NIP-77) by saying that we have nothing.
func Inventory(subscription string, f Filter) []byte {
	return fmt.Appendf(nil, `["NEG-OPEN","%s",%s,"%x00"]`, subscription, f.library(), everything)
}

// CloseInventory ends what Inventory began.
func CloseInventory(subscription string) []byte {
	return fmt.Appendf(nil, `["NEG-CLOSE","%s"]`, subscription)
}

func parseInventory(text []byte) (Answer, bool) {
	var words [3]string
	if json.Unmarshal(text, &words) != nil {
		return Answer{}, false
	}
	if words[0] == "NEG-ERR" {
		return Answer{Label: Closed, To: words[1], Text: words[2]}, true
	}
	answer := Answer{Label: Listed, To: words[1]}
	message, err := hex.DecodeString(words[2])
	rest, whole := bytes.CutPrefix(message, []byte(everything))
	// A relay with more than fits one message answers with a range that ends early.
	if err == nil && whole {
		var count int
		if count, rest = varint(rest); count*32 == len(rest) {
			for id := range slices.Chunk(rest, 32) {
				answer.IDs = append(answer.IDs, hex.EncodeToString(id))
			}
			answer.Accepted = true
		}
	}
	return answer, Label(words[0]) == Listed
}

// varint has its highest digit first. It gives -1 for what is cut off or has more than three.
func varint(text []byte) (n int, rest []byte) {
	for i, digit := range text[:min(3, len(text))] {
		if n = n<<7 | int(digit&0x7f); digit < 0x80 {
			return n, text[i+1:]
		}
	}
	return -1, nil
}
