package settings

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEditTouchesNothingElse(t *testing.T) {
	pow := Change{Table: "node", Key: "min_pow", Value: "20"}
	noPow := Change{Table: "node", Key: "min_pow", Remove: true}
	for _, c := range []struct {
		file   string
		change Change
		want   string
	}{
		{"", pow, "[node]\nmin_pow = 20\n"},
		{"# mine", pow, "# mine\n\n[node]\nmin_pow = 20\n"},
		{"[node]\n  'min_pow'=6   # why\nx = 1\n", pow, "[node]\n  'min_pow'=20   # why\nx = 1\n"},
		{"\ufeff[ node ] # a\r\nx = [\r\n1] # b\r\n\r\n# c\r\n[tor]", pow, "[ node ] # a\nx = [\n1] # b\nmin_pow = 20\n\n# c\n[tor]"},
		{"node.x = 1\n[tor]\n", pow, "node.x = 1\nnode.min_pow = 20\n[tor]\n"},
		{"node = {x = 1, min_pow = 6} # a\n[tor]\n", pow, "# a\n[tor]\n\n[node]\nx = 1\nmin_pow = 20\n"},
		{"[node]\nx = '''\nmin_pow = 6\n'''", pow, "[node]\nx = '''\nmin_pow = 6\n'''\nmin_pow = 20"},
		{"[node.sub]\nx = 1\n", pow, "[node.sub]\nx = 1\n\n[node]\nmin_pow = 20\n"},
		{"[node]\n  min_pow = 6\nx = 1", noPow, "[node]\nx = 1"},
		{"[node]\nmin_pow = 6 # why\n", noPow, "[node]\n# why\n"},
		{"[tor]\n", noPow, "[tor]\n"},
		{"[[peer]]\nname = 'a'\n# b\n[[peer]]\nname = 'b'\n", Change{Table: "peer", Entry: 1, Remove: true}, "# b\n[[peer]]\nname = 'b'\n"},
		{"peer = []\n", Change{Table: "peer", Entry: 1, Key: "name", Value: "a"}, "[[peer]]\nname = \"a\"\n"},
		{"peer = [{name = 'a'}, # x\n {name = 'b'}]", Change{Table: "peer", Entry: 2, Key: "pull"}, "[[peer]]\nname = 'a'\n# x\n[[peer]]\nname = 'b'\npull = \"\"\n"},
		{"", Change{Table: "node", Key: "carries", Value: " alt.*\r\n\r\n!alt.test"}, "[node]\ncarries = [\"alt.*\", \"!alt.test\"]\n"},
		{"", Change{Table: "network", Key: "sources", Value: "None"}, "[network]\nsources = []\n"},
		{"", Change{Table: "node", Key: "min_pow", Value: "1\n[tor]\nprogram = 'x'"}, "[node]\nmin_pow = \"1\\n[tor]\\nprogram = 'x'\"\n"},
	} {
		if got, err := Edit([]byte(c.file), c.change); err != nil || string(got) != c.want {
			t.Errorf("%q with %+v gives %q, %v; want %q", c.file, c.change, got, err, c.want)
		}
	}
}

func TestEditRefusesWhatItCannotDo(t *testing.T) {
	for file, change := range map[string]Change{
		"a = “b”":    {Table: "node", Key: "name"},
		"node = 5":   {Table: "node", Key: "name"},
		"":           {Table: "node", Key: "nmae"},
		"[node]":     {Table: "node", Entry: 1, Key: "name"},
		"[[peer]]":   {Table: "peer", Key: "name"},
		"[[peer]]\n": {Table: "peer", Entry: 3, Key: "name"},
	} {
		if got, err := Edit([]byte(file), change); err == nil {
			t.Errorf("%q with %+v gives %q", file, change, got)
		}
	}
}

func allSettings() (all []Setting) {
	for _, section := range Catalogue() {
		all = append(all, section.Settings...)
	}
	return all
}

// others lists every value of a file, but that of one key.
func others(t testing.TB, file []byte, except Place) (list []string) {
	t.Helper()
	doc, err := Open(file)
	if err != nil {
		t.Fatalf("%q: %v", file, err)
	}
	var walk func(at Place, value any)
	walk = func(at Place, value any) {
		table, isTable := value.(map[string]any)
		entries, isList := value.([]any)
		switch {
		case at.Key == "" && isTable:
			for key, inner := range table {
				walk(Place{Table: at.Table, Entry: at.Entry, Key: key + "\x00"}, inner)
			}
		case at.Key == "" && isList && at.Entry == 0:
			for i, entry := range entries {
				walk(Place{Table: at.Table, Entry: i + 1, Key: ""}, entry)
			}
		case at != Place{Table: except.Table, Entry: except.Entry, Key: except.Key + "\x00"}:
			list = append(list, fmt.Sprint(at, value))
		}
	}
	for name, value := range doc.values {
		walk(Place{Table: name}, value)
	}
	slices.Sort(list)
	return list
}

func checkEdit(t *testing.T, before, after []byte, s Setting, c Change) {
	t.Helper()
	at := Place{Table: c.Table, Entry: c.Entry, Key: c.Key}
	if was, is := others(t, before, at), others(t, after, at); !slices.Equal(was, is) {
		t.Fatalf("%+v turned %q into %q", c, before, after)
	}
	doc, _ := Open(after)
	got, given := doc.Value(at)
	if exact := s.Kind == Text || s.Kind == Paragraph || s.Kind == Password; given == c.Remove || given && exact && got != string([]rune(c.Value)) {
		t.Fatalf("%+v turned %q into %q, which gives %q", c, before, after, got)
	}
}

func TestEditsKeepAllOtherValuesAndEveryComment(t *testing.T) {
	files := []string{
		"", read(t, "testdata/node.toml"),
		"# c1\nnode.name = 'a' # c2\ntor = {patience = 9, x.y = 1} # c3\npeer = [ # c4\n{name = 'a'}, # c5\n{name = 'b'}]\n[card] # c6\nodd = 1\n[blobs.x]\ny = 2 # c7",
	}
	values := []string{"", "true", "7", "0.5", "007", "a\nb", `q"\`, "'''", "\x00\x7f\u0085", "blå “x”", "]\n[tor]"}
	comments, all := regexp.MustCompile(`# c\d|# Every.*`), allSettings()
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		file := []byte(files[seed%3])
		want := slices.Sorted(slices.Values(comments.FindAllString(string(file), -1)))
		for range 25 {
			s := all[random.IntN(len(all))]
			c := Change{Table: s.Table, Key: s.Key, Value: values[random.IntN(len(values))], Remove: random.IntN(3) == 0}
			if doc, _ := Open(file); repeated(s.Table) {
				c.Entry = 1 + random.IntN(doc.Entries(s.Table)+1)
			}
			edited, err := Edit(file, c)
			if err != nil {
				t.Fatalf("seed %d: %q with %+v: %v", seed, file, c, err)
			}
			checkEdit(t, file, edited, s, c)
			file = edited
		}
		if got := slices.Sorted(slices.Values(comments.FindAllString(string(file), -1))); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the comments are %q in %q", seed, got, file)
		}
	}
}

func FuzzEdit(f *testing.F) {
	f.Add([]byte(read(f, "testdata/node.toml")), uint8(0), uint8(0), "alt.*", false)
	f.Add([]byte("node = {a = 1, carries = ['x']}\npeer = [{name = 'a'}, # b\n{}]\n[tor.x]"), uint8(50), uint8(1), "x\"", true)
	all := allSettings()
	f.Fuzz(func(t *testing.T, file []byte, which, entry uint8, value string, remove bool) {
		s := all[int(which)%len(all)]
		c := Change{Table: s.Table, Key: s.Key, Value: value, Remove: remove}
		if repeated(s.Table) {
			c.Entry = 1 + int(entry%3)
		}
		edited, err := Edit(file, c)
		if _, _, invalid := Parse(file); err == nil && invalid == nil {
			checkEdit(t, file, edited, s, c)
		} else if invalid == nil && c.Entry < 2 && len(file)+len(value) < MaxFile/8 {
			t.Fatalf("%q with %+v: %v", file, c, err)
		}
	})
}

func TestThePageCannotNameAProgram(t *testing.T) {
	const current = "[tor]\nprogram = '/opt/tor'\n"
	for proposed, want := range map[string]int{
		current:                               0,
		"":                                    0,
		"tor.program = ''":                    0,
		"tor.program = '/bin/sh'":             1,
		"tor = {transport_program = 'sh'}":    1,
		current + "[operator]\nnotify = 'sh'": 1,
		"\xff\xfe" + strings.Join(strings.Split("tor.\"pro\\u0067ram\"='sh'\n", ""), "\x00") + "\x00": 1,
	} {
		safe, refused, err := KeepPrograms([]byte(current), []byte(proposed))
		s, _, parseErr := Parse(safe)
		if err != nil || parseErr != nil || len(refused) != want || want > 0 && refused[0].Line == 0 ||
			s.Operator.Notify+s.Tor.TransportProgram != "" || s.Tor.Program != "" && s.Tor.Program != "/opt/tor" {
			t.Errorf("%q gives %q, %v, %v, %v", proposed, safe, refused, err, parseErr)
		}
	}
}
