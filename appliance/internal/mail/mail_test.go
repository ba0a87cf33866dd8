package mail

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
)

func noon() time.Time { return time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFiles(t *testing.T) files {
	vault := filepath.Join(t.TempDir(), "unseenet.vault")
	must(t, os.WriteFile(vault, nil, 0o600))
	return filesOf(vault, articletest.Key("ann"))
}

func loaded(t *testing.T, f files) *store {
	s := &store{files: f}
	must(t, s.load())
	return s
}

// A write that runs out of randomness stops between two files, as a cut would.
func TestAWriteThatIsCutShortLosesNothing(t *testing.T) {
	const perFile = saltSize + 24
	f, rng, safe, cuts := newFiles(t), mathrand.New(mathrand.NewPCG(8, 6)), map[article.ID]bool{}, 0
	for round := range byte(10) {
		s := loaded(t, f)
		for id, kept := range safe {
			if has := s.letters[id].Letter != nil; has != kept || !s.knows(id) {
				t.Fatalf("round %d: %v should be there: %t", round, id, kept)
			}
		}
		var news []record
		for i := range byte(3) {
			news = append(news, record{Letter: &Letter{ID: article.ID{1, round, i}, Inner: article.Message{Body: strings.Repeat("x", []int{10, 10, 10, smallFile, fullFile}[rng.IntN(5)])}}})
		}
		if old := (article.ID{1, byte(rng.IntN(int(round) + 1))}); safe[old] {
			news = append(news, record{Gone: old, Since: noon()})
			delete(safe, old)
		}
		if s.write(io.LimitReader(rand.Reader, int64(rng.IntN(3))*perFile), news, noon()) != nil {
			cuts++
			continue
		}
		for _, r := range news {
			safe[r.id()] = r.Letter != nil
		}
	}
	if cuts < 3 || len(safe) < 9 {
		t.Errorf("only %d cuts, and %d letters", cuts, len(safe))
	}
}

func TestADeletedTextLeavesTheFilesAndItsNoteEnds(t *testing.T) {
	f, id := newFiles(t), article.ID{1}
	must(t, loaded(t, f).write(rand.Reader, []record{{Letter: &Letter{ID: id, Inner: article.Message{Body: strings.Repeat("x", smallFile)}}}}, noon()))
	draft := filepath.Join(f.dir, ".00.draft-1")
	must(t, os.WriteFile(draft, nil, 0o600))
	must(t, loaded(t, f).write(rand.Reader, []record{{Gone: id, Since: noon()}}, time.Time{}))
	entries, _ := os.ReadDir(f.dir)
	if s := loaded(t, f); len(entries) != 1 || sizeOf(s.read[entries[0].Name()]) > 200 || !s.gone[id] {
		t.Fatalf("%v are left", entries)
	}
	must(t, loaded(t, f).write(rand.Reader, nil, noon().Add(goneFor+time.Hour)))
	if loaded(t, f).knows(id) {
		t.Error("the note stays for ever")
	}
}

func TestANewerFileStopsEverythingAndDamageDoesNot(t *testing.T) {
	f := newFiles(t)
	const newer = "UNSBOXPOSTS2"
	sealed, err := f.secret.Encrypt(rand.Reader, nil, []byte(newer))
	path := filepath.Join(f.dir, strings.ToUpper(f.name(make([]byte, saltSize)))) // as FAT may give it
	must(t, errors.Join(err, os.Mkdir(f.dir, 0o700), os.WriteFile(path, append([]byte(newer), sealed...), 0o600)))
	if err := (&store{files: f}).load(); !errors.Is(err, errNewer) {
		t.Error(err)
	}
	must(t, os.WriteFile(path, append([]byte("UNSBOXPOSTS3"), sealed...), 0o600))
	if loaded(t, f).damaged != 1 || loaded(t, filesOf(f.vault, articletest.Key("bo"))).damaged != 0 {
		t.Error("the damage is not its owner's alone")
	}
}

func TestAnAnswerComesAfterWhatItAnswers(t *testing.T) {
	letter := func(id byte, minutes int, answers byte) Letter {
		at := noon().Add(time.Duration(minutes) * time.Minute)
		return Letter{ID: article.ID{id}, Date: at, Taken: at, References: []string{article.ID{answers}.String()}}
	}
	var got []byte
	// 4 and 5 answer each other, and 1 claims to answer what came later.
	for _, l := range inOrder([]Letter{letter(3, 1, 2), letter(2, 2, 1), letter(1, -5, 5), letter(4, 11, 5), letter(5, 12, 4)}) {
		got = append(got, l.ID[0])
	}
	if !bytes.Equal(got, []byte{1, 2, 3, 5, 4}) {
		t.Error(got)
	}
}

func TestAReceiverAsPeopleTypeOne(t *testing.T) {
	key := articletest.Key("bo").Public()
	text, fp := key.String(), key.Fingerprint()
	contacts := []Contact{{"Zoë B", key}, {"Twin", keys.Public{1}}, {"twin", keys.Public{2}}}
	for _, typed := range []string{
		text, " " + text + "\r\n", strings.ToUpper(text), "“" + text + "”", text[:30] + "\n" + text[30:], "\ufeff" + text,
		fp, "@" + fp, "Inbox@" + fp, "<inbox@" + fp + ">", "unseenet:" + fp, "unseenet:inbox@" + fp, "Zoë B", " zoe\u0308\u00a0 b ",
	} {
		if got, err := Resolve(typed, contacts); got != InboxOf(key) {
			t.Errorf("%q: %s, %v", typed, got, err)
		}
	}
	for typed, cause := range map[string]string{"": "who it is for", "twin": "several", text[:40]: "not whole", "@bo": "does not look up", "bo@example.org": "e-mail", "Bo": "no contact"} {
		if _, err := Resolve(typed, contacts); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", typed, err)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("unseenet:inbox@aaaaaaaaaaaaaaaa")
	f.Fuzz(func(t *testing.T, typed string) {
		if inbox, err := Resolve(typed, nil); err == nil && Owner(inbox) == "" {
			t.Errorf("%q is no Group ID", inbox)
		}
	})
}

// Whatever a stranger seals must come back from the stick, or the file that has it would take others along.
func FuzzRecords(f *testing.F) {
	f.Add([]byte("From: \u2028<\x00\r\nReferences: <a> b\r\n\r\ntext\r\n"))
	f.Add(record{Gone: article.ID{1}, Since: noon()}.line())
	ann := articletest.Key("ann")
	f.Fuzz(func(t *testing.T, raw []byte) {
		_, _ = parseRecords(raw)
		box, err := ann.Public().Seal(rand.Reader, raw)
		must(t, err)
		outer := article.Message{Body: keys.B64(box)}.With("Encrypted", string(inbox.OneEnvelope))
		l, err := open(&article.Article{Message: outer, Date: noon(), Author: ann.Public()}, ann, noon())
		if err != nil {
			return
		}
		line := record{Letter: &l}.line()
		if back, err := parseRecords(line); err != nil || len(back) != 1 || !bytes.Equal(back[0].line(), line) || len(line) > maxFile-fullFile-100 {
			t.Errorf("%s: %v", line, err)
		}
	})
}
