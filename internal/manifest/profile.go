package manifest

import (
	"fmt"
	"regexp"
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/lazy"
)

// CheckProfile checks a manifest's profile and picture, and that each is in
// its own group (UN-RFC 0022 sections 4, 5.1 and 8).
func (m *Manifest) CheckProfile() error {
	for _, name := range []string{ProfileName, AvatarName} {
		if m.Fields.Get(name).Exists() && m.Name != name {
			return malformed(name + " belongs in a " + name + "@ group")
		}
	}
	if profile := m.Fields.Get(ProfileName); profile.Exists() {
		return checkProfile(profile)
	}
	_, err := m.Picture()
	return err
}

var (
	linkKind = lazy.Regexp(`^(web|onion|email|mastodon|bluesky|matrix|xmpp|signal|pgp|github|gitlab|` +
		`facebook|instagram|tiktok|x|youtube|linkedin|x-[a-z0-9-]{1,32}\n?)$`)
	languageTag = lazy.Regexp(`^[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*\n?$`)
)

func checkProfile(p canon.Value) error {
	const maxOctets, maxAbout, maxType, maxLinks, maxLanguages, maxFeeds = 8192, 2048, 128, 16, 8, 16
	isGroupID := func(text string) bool { _, _, ok := SplitID(text); return ok }
	switch bot := p.Get("bot"); {
	case !EqualsInt(p.Get("v"), 1):
		return malformed("a profile is an object with v 1")
	case !ShortText(p.Get("about"), maxAbout) || !ShortText(p.Get("about_type"), maxType):
		return malformed(fmt.Sprintf("about and about_type are texts of at most %d and %d characters", maxAbout, maxType))
	case !shortList(p.Get("links"), maxLinks, validLink):
		return malformed(fmt.Sprintf("links lists at most %d, each with a known kind, a value of 1 to 256 characters and a label of up to 64", maxLinks))
	case !shortList(p.Get("lang"), maxLanguages, func(v canon.Value) bool { return matches(v, languageTag()) }):
		return malformed(fmt.Sprintf("lang lists at most %d language tags", maxLanguages))
	case bot.Exists() && bot.Kind() != canon.Boolean:
		return malformed("bot is true or false")
	case !shortList(p.Get("feeds"), maxFeeds, distinct(isGroupID, asWritten)):
		return malformed(fmt.Sprintf("feeds lists at most %d different Group IDs", maxFeeds))
	case p.Get(AvatarName).Exists():
		return malformed("a public profile has its picture in avatar@")
	case len(p.Canonical()) > maxOctets:
		return malformed(fmt.Sprintf("a profile is at most %d octets", maxOctets))
	}
	return nil
}

func validLink(link canon.Value) bool {
	const maxValue, maxLabel = 256, 64
	value, _ := link.Get("value").Str()
	return matches(link.Get("kind"), linkKind()) && value != "" && characters(value) <= maxValue &&
		ShortText(link.Get("label"), maxLabel)
}

func matches(v canon.Value, form *regexp.Regexp) bool {
	text, _ := v.Str()
	return form.MatchString(text)
}

// Picture gives the image file in a manifest, or nil if it has none. A node
// never decodes it (UN-RFC 0022 section 8.1).
func (m *Manifest) Picture() ([]byte, error) {
	const minSide, maxSide, maxAlt, maxOctets = 32, 128, 128, 8192
	p := m.Fields.Get(AvatarName)
	if !p.Exists() {
		return nil, nil
	}
	if _, ok := intWithin(p.Get("px"), 0, minSide, maxSide); !ok || !EqualsInt(p.Get("v"), 1) || !ShortText(p.Get("alt"), maxAlt) {
		return nil, malformed(fmt.Sprintf("a picture has v 1, px from %d to %d, and an alt of at most %d characters", minSide, maxSide, maxAlt))
	}
	data, _ := p.Get("data").Str()
	image, err := keys.FromB64(data)
	if err != nil || len(image) > maxOctets {
		return nil, malformed(fmt.Sprintf("a picture's data is base64 of at most %d octets", maxOctets))
	}
	if mediaType, _ := p.Get("type").Str(); !beginsAs(string(image), mediaType) {
		return nil, malformed("a picture is a PNG, JPEG or WebP file, as its type says")
	}
	return image, nil
}

func beginsAs(image, mediaType string) bool {
	switch mediaType {
	case "image/png":
		return strings.HasPrefix(image, "\x89PNG\r\n\x1a\n")
	case "image/jpeg":
		return strings.HasPrefix(image, "\xff\xd8\xff")
	case "image/webp":
		return len(image) >= 12 && image[:4] == "RIFF" && image[8:12] == "WEBP"
	}
	return false
}
