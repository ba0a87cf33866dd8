package main

import (
	"strings"
	"testing"
)

func TestAPreReleaseHasATildeForDpkg(t *testing.T) {
	for version, want := range map[string]string{"1.0.0": "1.0.0", "1.0.0-rc.1": "1.0.0~rc.1"} {
		text, err := fill("debian/control", control{release: release{Version: version}})
		if err != nil || !strings.Contains(string(text), "\nVersion: "+want+"\n") {
			t.Errorf("%s: %s, %v", version, text, err)
		}
	}
}
