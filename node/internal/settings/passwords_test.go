package settings

import (
	"strings"
	"testing"
)

func open(t *testing.T, file string) Document {
	t.Helper()
	doc, err := Open([]byte(file))
	if err != nil {
		t.Fatalf("%q: %v", file, err)
	}
	return doc
}

func TestPasswordsAreMaskedAndComeBack(t *testing.T) {
	for _, file := range []string{
		somePeer + "password = 'hunter2' # theirs\n[tor]\ncontrol = 9051\n\"password\" = \"\"\"\nhunter3\"\"\"",
		"peer = [{name = 'a', password = 'hunter2'}, {name = 'a', password = 'hunter3'}]",
		"pasword = 'hunter2'\ntor.Passwd = ['hunter3']\n[[other.thing]]\npassword = 'hunter4'\n[[other.thing]]\npassword = 'hunter5'",
	} {
		stored := open(t, file)
		masked := stored.Masked()
		if back, missing := stored.Unmask(open(t, masked)); strings.Contains(masked, "hunter") || string(back) != file || len(missing) > 0 {
			t.Errorf("%q is shown as %q, and comes back as %q, %v", file, masked, back, missing)
		}
	}
}

func TestAPasswordStaysWithItsPeer(t *testing.T) {
	peer := func(name, address, password string) string {
		return "[[peer]]\nname = '" + name + "'\naddress = '" + address + "'\npassword = '" + password + "'\n"
	}
	stored := open(t, peer("a", "a:1", "one")+peer("b", "b:1", "two"))
	back, missing := stored.Unmask(open(t, peer("b", "b:1", keptPassword)+peer("a", "a:1", "new")))
	if string(back) != peer("b", "b:1", "two")+peer("a", "a:1", "new") || len(missing) > 0 {
		t.Errorf("%q, %v", back, missing)
	}
	for _, shown := range []string{peer("a", "elsewhere:1", keptPassword), peer("c", "a:1", keptPassword), peer("a", "a:1", lostPassword)} {
		if back, missing := stored.Unmask(open(t, shown)); string(back) != shown || len(missing) != 1 || missing[0].Line != 4 {
			t.Errorf("%q gives %q, %v", shown, back, missing)
		}
	}
}

func TestARefusedTextHasNoTypedPassword(t *testing.T) {
	const lost = `password = "(type it again)"`
	for typed, want := range map[string]string{
		"a = 1\npassword = “hunter2”\nb = 2":       "a = 1\n" + lost + "\nb = 2",
		"password\u00a0= hunter2 # hunter2":        lost,
		"password: hunter2":                        lost,
		"password hunter2":                         lost,
		"password = \"hunter2":                     lost,
		"tor.password='''\nhunter2'''\nb = 2":      "tor." + lost + "\n\nb = 2",
		"tor = {password = 'a,hunter2', x = 1}":    "tor = {" + lost + ", x = 1}",
		`password = "(kept)" # theirs`:             `password = "(kept)" # theirs`,
		`#password = ""`:                           `#password = ""`,
		"logging = 'no password: none'":            "logging = 'no password: none'",
		"logging = '''\nPasswords are not kept'''": "logging = '''\nPasswords are not kept'''",
	} {
		if got := WithoutTypedPasswords(typed); got != want {
			t.Errorf("%q is shown as %q", typed, got)
		}
	}
}
