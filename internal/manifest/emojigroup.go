package manifest

import (
	"fmt"
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/lazy"
)

// EmojiOf gives the group whose emoji a group's name is reserved for (UN-RFC 0056 section 3.1).
func EmojiOf(group string) (main string, ok bool) {
	name, fingerprint, _ := strings.Cut(group, "@")
	name, ok = strings.CutSuffix(name, ".emoji")
	return name + "@" + fingerprint, ok
}

var emojiName = lazy.Regexp(`^[a-z0-9_+-]{2,32}\n?$`) // the network overlooks a last line end

// Emoji checks an emoji group and gives its image files, which a node never decodes
// (UN-RFC 0056 sections 3.2 and 4).
func (m *Manifest) Emoji() (images [][]byte, err error) {
	const maxEmoji = 16
	set := m.Fields.Get("emoji")
	if m.Type != Channel || m.View != "data" || set.Kind() != canon.Map {
		return nil, malformed(`a name that ends in .emoji is for a channel with view "data" and a set of emoji`)
	}
	if set.Len() > maxEmoji {
		return nil, malformed(fmt.Sprintf("a group has at most %d emoji", maxEmoji))
	}
	for name, picture := range set.Members() {
		if !emojiName().MatchString(name) {
			return nil, malformed("an emoji's name is 2 to 32 of a-z 0-9 _ + -")
		}
		image, err := emojiImage(picture)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
	}
	return images, nil
}

func emojiImage(picture canon.Value) ([]byte, error) {
	const side, maxAlt, maxOctets = 32, 64, 1024
	if _, ok := intWithin(picture.Get("px"), 0, side, side); !ok || !EqualsInt(picture.Get("v"), 1) || !ShortText(picture.Get("alt"), maxAlt) {
		return nil, malformed(fmt.Sprintf("an emoji has v 1, px %d, and an alt of at most %d characters", side, maxAlt))
	}
	data, _ := picture.Get("data").Str()
	mediaType, _ := picture.Get("type").Str()
	image, err := keys.FromB64(data)
	if err != nil || len(image) > maxOctets || mediaType == "image/jpeg" || !beginsAs(string(image), mediaType) {
		return nil, malformed(fmt.Sprintf("an emoji's data is base64 of a PNG or WebP file, as its type says, of at most %d octets", maxOctets))
	}
	return image, nil
}
