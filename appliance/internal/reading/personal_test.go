package reading

import (
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
)

func TestRFC0029Section3AFeedWithoutExpiresIsNotRead(t *testing.T) {
	owner := articletest.Key("owner")
	feed := articletest.Manifest(t, owner, "feed", time.Now(), `"type":"channel","view":"feed"`)
	body, err := canon.Parse([]byte(feed.Body))
	_, whole := readManifest(feed.Group, feed.Raw)
	_, endless := readManifest(feed.Group, articletest.Sign(t, owner, manifest.Draft(feed.Group, body.Without("expires"), time.Now())).Raw)
	if err != nil || !whole || endless {
		t.Errorf("read with expires: %t, and without: %t (%v)", whole, endless, err)
	}
}
