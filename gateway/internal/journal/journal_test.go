package journal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"unseenet-box/internal/keys"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string, want State) *Journal {
	t.Helper()
	j, err := Open(path, keys.Secret{1})
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	if j.State() != want {
		t.Fatalf("the state is %d, want %d", j.State(), want)
	}
	return j
}

const rows = 300

// filled gives the path of a closed journal.
func filled(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path, New)
	s := j.Session("secret scope")
	for i := range rows {
		NewTable[string](s, "secret table").Put(fmt.Sprint("secret key ", i), "secret value")
	}
	must(t, errors.Join(s.Commit(), j.Close()))
	return path
}

func count(j *Journal) (int, error) {
	s := j.Session("secret scope")
	return len(maps.Collect(NewTable[string](s, "secret table").All())), s.Commit()
}

func TestTablesAreMaps(t *testing.T) {
	for _, j := range []*Journal{Memory(nil), open(t, filepath.Join(t.TempDir(), "journal"), New)} {
		random := rand.New(rand.NewPCG(1, 2))
		s := j.Session("a")
		hidden, ordered := NewTable[int](s, "t"), NewOrdered[int](s, "tt")
		model := map[string]int{}
		for i := range 1500 {
			if key := fmt.Sprint(random.IntN(300)); random.IntN(3) == 0 {
				hidden.Delete(key)
				ordered.Delete(key)
				delete(model, key)
			} else {
				hidden.Put(key, i)
				ordered.Put(key, i)
				model[key] = i
			}
			if i%400 == 399 {
				must(t, s.Commit())
			}
			if i%100 != 50 {
				continue
			}
			var order []string
			for key := range ordered.All() {
				order = append(order, key)
			}
			if !maps.Equal(maps.Collect(hidden.All()), model) || !slices.Equal(order, slices.Sorted(maps.Keys(model))) {
				t.Fatalf("after %d steps the tables differ from a map", i)
			}
		}
		if len(maps.Collect(NewTable[int](j.Session("b"), "t").All())) > 0 {
			t.Error("another scope sees the table")
		}
	}
}

func TestALoopSeesWhatItDeletesAndCommits(t *testing.T) {
	s := Memory(nil).Session("")
	table := NewOrdered[int](s, "t")
	for i, key := range []string{"a", "b", "c"} {
		table.Put(key, i)
	}
	must(t, s.Commit())
	seen := ""
	for key := range table.All() {
		seen += key
		table.Delete("b")
		must(t, s.Commit())
	}
	if seen != "ac" {
		t.Errorf("saw %q", seen)
	}
}

func TestOnlyCommitsAreSeenAndOnlyChangesWritten(t *testing.T) {
	j := Memory(nil)
	s := j.Session("")
	mine, theirs := NewTable[int](s, "t"), NewTable[int](j.Session(""), "t")
	mine.Put("a", 1)
	if theirs.Has("a") {
		t.Error("a change is seen before its commit")
	}
	must(t, s.Commit())
	mine.Put("a", 1)
	mine.Delete("b")
	must(t, s.Commit())
	if !theirs.Has("a") || j.Commits() != 1 {
		t.Errorf("%d commits", j.Commits())
	}
}

func TestWhatASessionRemembersIsNeverStale(t *testing.T) {
	var failure error
	j := Memory(func() error { return failure })
	s, other := j.Session(""), j.Session("")
	mine, theirs := NewTable[[]int](s, "t").Busy(slices.Clone), NewTable[[]int](other, "t")
	want := func(after string, want ...int) {
		t.Helper()
		for range 2 {
			got, _ := mine.Get("a")
			if !slices.Equal(got, want) {
				t.Errorf("after %s: %v, want %v", after, got, want)
			}
			clear(got)
		}
	}
	mine.Put("a", []int{1})
	must(t, s.Commit())
	want("a commit", 1)
	theirs.Put("a", []int{2})
	must(t, other.Commit())
	mine.Put("b", nil)
	must(t, s.Commit())
	want("another's commit", 2)
	mine.Put("a", []int{3})
	want("a change", 3)
	if failure = errors.New("full"); s.Commit() == nil {
		t.Fatal("the commit did not fail")
	}
	want("a failed commit", 2)
	failure = nil
	mine.Delete("a")
	must(t, s.Commit())
	want("a deletion")
}

func TestNamesInTheFileKeepTheirFormat(t *testing.T) {
	f := file{key: keys.Secret{1}}
	for _, text := range []string{"", "a", strings.Repeat("long", 100)} {
		if want := keys.Hash("UNSEENET-BOX-GATEWAY-JOURNAL-NAME-1", f.key[:], []byte(text)); f.hide(text) != string(want[:12]) {
			t.Errorf("%q is filed under %x", text, f.hide(text))
		}
	}
}

func TestTheFileShowsNothingAndKeepsAll(t *testing.T) {
	path := filled(t)
	before, err := os.ReadFile(path)
	must(t, err)
	if n, err := count(open(t, path, Kept)); n != rows || err != nil {
		t.Fatal(n, err)
	}
	after, err := os.ReadFile(path)
	must(t, err)
	if bytes.Contains(before, []byte("secret")) || !bytes.Equal(before, after) {
		t.Error("the file has plain text, or reading it changed it")
	}
}

func TestDamageAnywhereIsHarmlessOrSetAside(t *testing.T) {
	path := filled(t)
	whole, err := os.ReadFile(path)
	must(t, err)
	used := len(bytes.TrimRight(whole, "\x00"))
	random := rand.New(rand.NewPCG(3, 4))
	const page = 4096
	setAside := 0
	for i := range 30 {
		data := slices.Clone(whole)
		// Without its newest meta page the file is one commit older, as after a power cut.
		switch at := 2*page + random.IntN(used-2*page); i % 4 {
		case 0:
			data = data[:at]
		case 1:
			clear(data[at/page*page:][:page])
		case 2:
			data[at/page*page+8+random.IntN(40)] ^= 1 << random.IntN(8)
		default:
			data[at] ^= 0xff
		}
		path := fmt.Sprint(path, i)
		must(t, os.WriteFile(path, data, 0o600))
		j, err := Open(path, keys.Secret{1})
		must(t, err)
		n, err := count(j)
		must(t, errors.Join(err, j.Close()))
		if _, err := os.Stat(path + ".damaged"); j.State() == SetAside && n == 0 && err == nil {
			setAside++
		} else if j.State() != Kept || n != rows {
			t.Fatalf("damage %d: state %d with %d rows", i, j.State(), n)
		}
	}
	if setAside < 15 {
		t.Errorf("only %d were set aside", setAside)
	}
}

func TestDamageWhileOpenFailsEverySessionOnce(t *testing.T) {
	path := filled(t)
	j := open(t, path, Kept)
	bystander := j.Session("other")
	NewTable[int](bystander, "t").Put("a", 1)
	must(t, os.Truncate(path, 8192))
	if _, err := count(j); !errors.Is(err, ErrDamaged) || j.State() != SetAside {
		t.Fatal(err, j.State())
	}
	if err := bystander.Commit(); !errors.Is(err, ErrDamaged) {
		t.Fatal(err)
	}
	NewTable[int](bystander, "t").Put("b", 1)
	must(t, errors.Join(bystander.Commit(), j.Close()))
	if got := maps.Collect(NewTable[int](open(t, path, Kept).Session("other"), "t").All()); !maps.Equal(got, map[string]int{"b": 1}) {
		t.Errorf("the new journal has %v", got)
	}
}

func TestWhatIsNoJournalOfOursIsSetAside(t *testing.T) {
	path := filled(t)
	j, err := Open(path, keys.Secret{2})
	must(t, err)
	must(t, j.Close())
	if j.State() != SetAside {
		t.Error("a journal opens with another key")
	}
	open(t, path+".damaged", Kept)
	must(t, os.WriteFile(path, []byte("half made"), 0o600))
	open(t, path, SetAside)
}

func TestADamagedVersionIsNoLaterFormat(t *testing.T) {
	path := filled(t)
	data, err := os.ReadFile(path)
	must(t, err)
	damaged := bytes.ReplaceAll(data, append([]byte(versionKey), version), append([]byte(versionKey), 0xff))
	must(t, os.WriteFile(path, damaged, 0o600))
	if n, err := count(open(t, path, Kept)); n != rows || err != nil || bytes.Equal(data, damaged) {
		t.Error(n, err)
	}
	path += " without its rows"
	must(t, os.WriteFile(path, bytes.ReplaceAll(damaged, []byte(rowsBucket), []byte("\xffows")), 0o600))
	open(t, path, SetAside)
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	path := filled(t)
	db, err := bbolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(func(tx *bbolt.Tx) error {
		head := tx.Bucket([]byte(headBucket))
		return errors.Join(head.Put([]byte(versionKey), []byte{version + 1}), head.Put([]byte(sumKey), []byte("sealed otherwise")))
	}), db.Close()))
	for range 2 {
		if _, err := Open(path, keys.Secret{1}); err == nil || !strings.Contains(err.Error(), "later release") {
			t.Fatal(err)
		}
	}
}

func TestAJournalHasOneUserAndNeedsItsFolder(t *testing.T) {
	path := filled(t)
	open(t, path, Kept)
	if _, err := Open(path, keys.Secret{1}); !errors.Is(err, ErrInUse) {
		t.Error(err)
	}
	if _, err := Open(path+"s/journal", keys.Secret{1}); !errors.Is(err, os.ErrNotExist) {
		t.Error(err)
	}
}
