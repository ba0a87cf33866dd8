package emoji_test

import (
	"testing"

	"unseenet-box/internal/emoji"
)

func TestValid(t *testing.T) {
	for text, want := range map[string]bool{
		"👍": true, "👍🏽": true, "❤️": true, "❤": true, "🇩🇰": true, "1️⃣": true, "🧑🏻\u200d🤝\u200d🧑🏿": true, "🫨": true, "🧙": true,
		"": false, "1": false, "#": false, "a": false, ":+1:": false, "👍👍": false, "👍🏽🏽": false, "👍 x": false, "\ufe0f": false, "æ": false, "🏽": false,
	} {
		if emoji.Valid(text) != want {
			t.Errorf("%+q should be %v", text, want)
		}
	}
}
