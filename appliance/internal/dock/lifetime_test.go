package dock

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func TestRFC0029Section3AManifestWithoutExpiresIsIgnored(t *testing.T) {
	w := newWorld(t)
	path, inbox := overdue(w), manifest.GroupID("inbox", keyA().Public())
	body := w.value(articletest.Manifest(t, keyA(), "inbox", w.now(), `"type":"inbox","title":"old"`).Body).Without("expires")
	endless := articletest.Sign(t, keyA(), manifest.Draft(inbox, body, w.now()))
	w.onLookUp = func(found map[string][]byte) {
		if len(w.posted) == 0 {
			found[inbox] = endless.Raw
		}
	}
	w.dock(path, "a: inbox renewed")
	w.expires(path, keyA(), "inbox", 2, 730*days)
	w.is(w.served(keyA(), "inbox").Fields.Get("title"), ``)
}

func TestRFC0029Section4_1WhatCountsAsUse(t *testing.T) {
	own := manifest.GroupID("alt.own", keyA().Public())
	for name, c := range map[string]struct {
		members string
		profile bool
		left    time.Duration
	}{
		"following groups": {members: `"subscribed":["g"]`, left: 60 * days},
		"a post":           {members: `"mine":["<m>"]`, left: 730 * days},
		"a private post":   {members: `"sent":[{"body":"hello"}]`, left: 730 * days},
		"a contact":        {members: `"contacts":{"k":{"name":"Sonia"}}`, left: 730 * days},
		"a group":          {members: fmt.Sprintf(`"groups":{%q:{"owner":true}}`, own), left: 730 * days},
		"a profile":        {profile: true, left: 730 * days},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			first := fmt.Sprintf(`,"expires":%q`, manifest.FormatExpires(w.now().Add(60*days)))
			path := w.stick(identity("a", local), w.publish(keyA(), "inbox", `"type":"inbox"`+first))
			if w.edit(path, c.members); c.profile {
				w.publish(keyA(), "profile", `"type":"channel"`+first)
			}
			w.run(t.Context(), w.options(path))
			if left := w.served(keyA(), "inbox").Expires.Sub(w.now()); left != c.left {
				t.Errorf("the inbox has %v left", left)
			}
		})
	}
}

func TestRFC0029Section11ARenewalsDateIsRounded(t *testing.T) {
	w := newWorld(t)
	path := overdue(w)
	rounded := w.now()
	w.wait(7*time.Minute + 11*time.Second)
	if w.dock(path, "a: inbox renewed"); !w.served(keyA(), "inbox").Date.Equal(rounded) {
		t.Errorf("it is dated %v", w.served(keyA(), "inbox").Date)
	}
}

func TestRFC0044Sections2And4_4NoSecretDraftOrTextEntersTheState(t *testing.T) {
	w := newWorld(t)
	const closed = "club@aaaaaaaaaaaaaaaa"
	path := w.stick(identity("a", inUse), fmt.Sprintf(`%q:{"type":"closed","keys":{"1":"PRIVATE secret"}}`, closed))
	w.edit(path, fmt.Sprintf(`"subscribed":[%q],"contacts":{"k":{"name":"Sonia","note":"PRIVATE note"}},`, closed)+
		`"box_drafts":{"d":{"text":"PRIVATE draft"}},"sent":[{"msgid":"<m>","body":"PRIVATE text"}],"sent_copies":[{"msgid":"<m>","inbox":"i","at":"1"}]`)
	w.dock(path, "a: state published")
	sent := string(w.state(keyA()).Canonical()) + string(w.posted[0].Raw)
	for word, wanted := range map[string]bool{
		closed: true, "Sonia": true, "<m>": true, "PRIVATE": false, passphrase: false, fmt.Sprintf("%x", keyA().Seed()): false, "feed_rules": false,
	} {
		if strings.Contains(sent, word) != wanted {
			t.Errorf("%q should be in the state: %v", word, wanted)
		}
	}
}
