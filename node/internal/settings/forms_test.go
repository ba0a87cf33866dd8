package settings

import (
	"reflect"
	"strings"
	"testing"

	"unseenet-box/internal/keys"
)

func TestFollowedIssuers(t *testing.T) {
	const follow = "[[follow_reports]]\nissuer = \"" + someKey + "\"\n"
	key, _ := keys.ParsePublic(someKey)
	group := "reports@" + key.Fingerprint()
	s, warnings, err := Parse([]byte("[node]\nemoji = \"accept\"\n" + follow + "posts = \"delete\"\n" + follow + "posts = \"ignore\"\nkeys = \"surcharge\"\n" +
		follow + "posts = \"ignore\"\nkeys = \"refuse\"\nkyes = 1\n"))
	want := Forms{Accept, []Issuer{
		{Key: key, Group: group, DeletesPosts: true}, {Key: key, Group: group, SurchargesKeys: true}, {Key: key, Group: group, RefusesKeys: true},
	}}
	if err != nil || !reflect.DeepEqual(s.Forms, want) || len(warnings) != 1 || !strings.Contains(warnings[0], "did you mean keys?") {
		t.Errorf("%+v, %q, %v", s.Forms, warnings, err)
	}
	for file, want := range map[string]string{
		follow:                    "cannot hide",
		follow + `posts = "hide"`: "cannot hide",
		follow + "posts = \"delete\"\nkeys = \"refuze\"": `did you mean "refuse"?`,
		"[[follow_reports]]\nposts = \"delete\"":         "issuer must be the issuer's key",
		"[follow_reports]\nposts = \"delete\"":           "two pairs of brackets",
	} {
		if _, _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", file, err)
		}
	}
}
