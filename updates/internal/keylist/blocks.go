package keylist

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/keys"
)

// maxBlocks bounds the work of checking one text's signatures.
const maxBlocks = 4 * maxKeys

// Block is one signer's signature.
type Block struct {
	Key       keys.Public
	Signature keys.Signature
}

// Kind is what blocks are for. A signature of one kind is none of the other (UN-RFC 0062 section 9).
type Kind struct {
	title   string
	purpose keys.Purpose
}

// The kinds.
var (
	Vote    = Kind{"Unseenet key list vote", "UNSEENET-RELEASE-KEYS-VOTE-1"}
	Release = Kind{"Unseenet release signature", "UNSEENET-RELEASE-1"}
)

// Sign gives blocks with one by key, in the place of any that it made before.
func (k Kind) Sign(blocks []Block, key keys.Private, message []byte) []Block {
	others := slices.DeleteFunc(slices.Clone(blocks), func(b Block) bool { return b.Key == key.Public() })
	return append(others, Block{key.Public(), key.Sign(k.purpose, message)})
}

// Signers are the different keys of list that have signed message.
func (k Kind) Signers(list List, blocks []Block, message []byte) []keys.Public {
	return slices.DeleteFunc(slices.Clone(list.Keys), func(key keys.Public) bool {
		return !slices.ContainsFunc(blocks, func(b Block) bool { return b.Key == key && key.Verify(k.purpose, message, b.Signature) })
	})
}

// Text writes blocks with an empty line between them.
func (k Kind) Text(blocks []Block) string {
	var texts []string
	for _, b := range blocks {
		texts = append(texts, fmt.Sprintf("%s\nkey: %s\nsignature: %s\n", k.title, b.Key, b.Signature))
	}
	return strings.Join(texts, "\n")
}

// Parse reads the blocks of this kind. It passes over all else, since a later form may stand beside them.
func (k Kind) Parse(text string) ([]Block, error) {
	var blocks []Block
	for _, block := range strings.Split(strings.Join(strings.Fields(text), " "), k.title)[1:] {
		key, keyErr := keys.ParsePublic(field(block, "key:"))
		signature, signatureErr := keys.ParseSignature(field(block, "signature:"))
		if keyErr == nil && signatureErr == nil {
			blocks = append(blocks, Block{key, signature})
		}
	}
	if len(blocks) > maxBlocks {
		return nil, fmt.Errorf("there are more than %d signatures", maxBlocks)
	}
	return blocks, nil
}

// field is the word after name. A mail program may have put it on the next line.
func field(block, name string) string {
	words := strings.Fields(block)
	if at := slices.Index(words, name); at >= 0 && at+1 < len(words) {
		return words[at+1]
	}
	return ""
}
