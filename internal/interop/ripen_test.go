package interop_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vectors"
)

const (
	// nearlyRipe is a chain of the sample key that lacks 2^19 iterations for level 0.
	// That is enough for a prover to keep as many forms as it ever does.
	nearlyRipe = "testdata/nearly_ripe.json"
	// proverPatience is for a process that gets only the time which no other wants.
	proverPatience = 4 * time.Minute
)

func sampleRipeKey(t *testing.T) (keys.Private, ripen.Chain) {
	sample := vectors.Load[struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Ripening json.RawMessage
	}](t, "ripe_key.json")
	return keys.FromSeed([32]byte(sample.Seed)), chainOf(t, sample.Ripening)
}

func chainOf(t *testing.T, text []byte) ripen.Chain {
	t.Helper()
	value, _ := canon.Parse(text)
	chain, err := ripen.ParseChain(value)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return chain
}

// awaitLowest waits until every thread is at the lowest priority. Where the tests
// may, they then raise it again, so as not to wait for an idle machine.
func awaitLowest(t *testing.T, pid int) {
	t.Helper()
	var threads []int
	rig.Eventually(t, "every thread has SCHED_IDLE and nice 19", proverPatience, func() bool {
		entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		threads = nil
		for _, entry := range entries {
			id, _ := strconv.Atoi(entry.Name())
			if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == unix.SCHED_IDLE && attr.Nice == 19 {
				threads = append(threads, id)
			}
		}
		return len(threads) > 1 && len(threads) == len(entries)
	})
	for _, id := range threads {
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0)
	}
}

func peakKiB(pid int) int { return statusKiB(pid, "VmHWM:") }

func awaitCheckpoint(t *testing.T, dir string, above int64) (size int64) {
	t.Helper()
	rig.Eventually(t, "a checkpoint is written", proverPatience, func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "ripening", "*", "work"))
		for _, file := range files {
			if info, err := os.Stat(file); err == nil {
				size = info.Size()
			}
		}
		return size > above
	})
	return size
}

func shownIterations(t *testing.T, text string) int {
	t.Helper()
	match := regexp.MustCompile(`t = ([\d,]+)`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no progress in:\n%s", text)
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	return n
}

func TestTheReferenceTakesAChainThatWasResumedAfterAKill(t *testing.T) {
	t.Parallel()
	key, chiavdf := sampleRipeKey(t)
	dir, saved := t.TempDir(), filepath.Join(t.TempDir(), "chain.json")
	shownKey(t, dir)
	program := rig.BinaryInMemory(t)
	begin := func(args ...string) (cmd *exec.Cmd, said *bytes.Buffer) {
		cmd, said = exec.CommandContext(t.Context(), program, append([]string{"ripen", key.Public().String(), "--data", dir}, args...)...), new(bytes.Buffer)
		cmd.Stdout, cmd.Stderr = new(bytes.Buffer), said
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		awaitLowest(t, cmd.Process.Pid)
		return cmd, said
	}
	kept := func() int {
		_, shown, _ := strings.Cut(rig.Run(t, rig.Box(t, "ripen", "--data", dir)), key.Public().String())
		textHolds(t, shown, "is not ripe.", "99% of level 0; about ", " of work left")
		return shownIterations(t, shown)
	}

	cmd, _ := begin("--from", nearlyRipe)
	awaitCheckpoint(t, dir, 0)
	_, _ = cmd.Process.Kill(), cmd.Wait()
	killedAt := kept()
	if killedAt <= 1<<26-1<<19 {
		t.Fatalf("the kill left t = %d", killedAt)
	}

	cmd, said := begin()
	_, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait()
	lastWords := said.String()[max(0, strings.Index(said.String(), "stopped at")):] // a slow start shows its progress first
	if stoppedAt := shownIterations(t, lastWords); stoppedAt <= killedAt || stoppedAt != kept() || cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("Ctrl-C after t = %d: %s", killedAt, said)
	}

	// Of two at once, one works and the other watches.
	printing, said := begin()
	_ = printing.Process.Signal(syscall.SIGSTOP) // or it may be done before the other has begun
	saving, _ := begin("--save", saved)
	peak := peakKiB(printing.Process.Pid)
	_ = printing.Process.Signal(syscall.SIGCONT)
	rig.Eventually(t, "both have ended", proverPatience, func() bool {
		now := max(peakKiB(printing.Process.Pid), peakKiB(saving.Process.Pid))
		peak = max(peak, now)
		return now == 0
	})
	if err, other := printing.Wait(), saving.Wait(); err != nil || other != nil || peak == 0 || peak > 32<<10 {
		t.Fatalf("%v and %v, with a peak of %d KiB: %s", err, other, peak, said)
	}
	t.Logf("peak RSS %d KiB", peak)
	file, _ := os.ReadFile(saved)
	chain := chainOf(t, file)
	if printed := printing.Stdout.(*bytes.Buffer).Bytes(); !bytes.Equal(printed, file) || len(chain) != 5 || chain.End() != chiavdf.End() {
		t.Fatalf("it ends at %s, and chiavdf at %s; printed: %s", chain.End(), chiavdf.End(), printed)
	}

	reference := readerOf(t, rig.StartReference(t, rig.Node{Config: "[node]\nmin_pow = 8\n"}).Addr)
	post := func(a *article.Article, bits int) error {
		a, err := article.Sign(t.Context(), a.With(ripen.Header, chain.End().String()), key, bits)
		if err != nil {
			t.Fatal(err)
		}
		return reference.Post(a.Raw)
	}
	group := articletest.Manifest(t, key, "alt.ripe", time.Now(), `"min_pow":0`)
	ripe := articletest.Manifest(t, key, manifest.RipeName, time.Now(), `"type":"channel","ripening":`+string(file))
	for _, a := range []*article.Article{ripe, group, articletest.Post(t, key, group.Group, time.Now(), "Ripe")} {
		if short, enough := post(a, 13), post(a, 14); article.ReasonOf(short) != article.Postage || enough != nil {
			t.Errorf("%s: with 13 bits %v, with 14 %v", a.Group, short, enough)
		}
	}
}

func TestABoxRipensInAProcessOfItsOwn(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{Program: rig.BinaryInMemory(t)})
	textHolds(t, rig.Run(t, rig.Box(t, "ripen", "--data", box.Dir)), shownKey(t, box.Dir)+" (the node key) is not ripe, and has not begun.", "0% of level 0; about ")
	box.Stop()
	if _, err := os.Stat(filepath.Join(box.Dir, "ripening")); err == nil {
		t.Error("the node key was touched unasked")
	}

	node := box.Node
	node.Config = "[node]\nannounce = true\nripen_to = 0\n"
	var size int64
	var done int
	for _, end := range []func(*rig.Process){(*rig.Process).Kill, (*rig.Process).Stop} {
		box = rig.StartBox(t, node)
		rig.Eventually(t, "the prover runs", time.Minute, func() bool { return childRunning(box, "prover") != 0 })
		prover := childRunning(box, "prover")
		awaitLowest(t, prover)
		awaitCheckpoint(t, box.Dir, size)
		shown := rig.Run(t, rig.Box(t, "ripen", "--data", box.Dir))
		textHolds(t, shown, "another process is ripening it", " of work left, at ")
		logSays(t, box, "tells everybody this box's onion address", "it has no onion address")
		if peak := peakKiB(prover); shownIterations(t, shown) <= done || peak == 0 || peak > 32<<10 {
			t.Errorf("after t = %d, with a peak of %d KiB: %s", done, peak, shown)
		}
		done = shownIterations(t, shown)
		end(box)
		rig.Eventually(t, "the prover has gone with the box", time.Minute, func() bool { return syscall.Kill(prover, 0) != nil })
		size = awaitCheckpoint(t, box.Dir, 0)
	}
}

func TestRipenRefusesWhatWouldLoseSomething(t *testing.T) {
	t.Parallel()
	private, whole := sampleRipeKey(t)
	key, dir, notes := private.Public().String(), t.TempDir(), scratchFile(t, "my notes")
	ripening := func(args ...string) *exec.Cmd {
		return rig.Box(t, append([]string{"ripen", "--data", dir}, args...)...)
	}
	boxRefuses(t, ripening(), "there is no box in")
	boxRefuses(t, ripening(key[:30]), "no public key")
	boxRefuses(t, ripening(key, "--level", "5"), "from 0 to 4")
	boxRefuses(t, ripening(key, "--from", notes), "holds no chain of this key")
	boxRefuses(t, ripening(articletest.Key("other").Public().String(), "--from", nearlyRipe), "belongs to another key")
	boxRefuses(t, ripening(key, "--save", notes), "would be lost")
	boxRefuses(t, ripening(key, "--save", filepath.Join(dir, "no", "folder")), "cannot write")
	unsaved := filepath.Join(t.TempDir(), "chain.json")
	stopped := ripening(key, "--save", unsaved)
	said, err := stopped.StderrPipe()
	if err != nil || stopped.Start() != nil {
		t.Fatal("ripen did not start:", err)
	}
	for lines := bufio.NewScanner(said); lines.Scan() && !strings.Contains(lines.Text(), "has not begun"); {
		t.Log(lines.Text())
	}
	_, _ = stopped.Process.Kill(), stopped.Wait()
	if _, err := os.Stat(unsaved); err == nil {
		t.Error("a ripening that was cut short left a file")
	}

	asNotepadSaves := "\ufeff" + whole.Value().Spaced() + "\r\n"
	if got := rig.Run(t, ripening(key, "--from", scratchFile(t, asNotepadSaves))); got != string(whole.Value().Canonical())+"\n" {
		t.Errorf("printed %s", got)
	}
	boxRefuses(t, ripening(key, "--from", nearlyRipe), "have parted ways")
}

// BenchmarkProver has both prove the same segments, in turns, and compares their CPU time.
func BenchmarkProver(b *testing.B) {
	const length, peer = 1 << 19, `import sys, time
from unseenet.core import ripening
began = time.process_time()
segment = ripening.prove_segment(bytes.fromhex(sys.argv[1]), ripening.GENERATOR, int(sys.argv[2]))
print(time.process_time() - began, (segment.y + segment.pi).hex())`
	var ours, theirs float64
	for key := (keys.Public{}); b.Loop(); key[0]++ {
		began := cpuSeconds()
		p, err := ripen.NewProver(b.Context(), key, nil, length)
		for err == nil && !p.Finished() {
			err = p.Step(b.Context())
		}
		if err != nil {
			b.Fatal(err)
		}
		segment, err := p.Segment(b.Context())
		ours += cpuSeconds() - began

		var seconds float64
		var octets string
		_, _ = fmt.Sscan(rig.Run(b, rig.Reference(b, "python", "-c", peer, fmt.Sprintf("%x", key[:]), strconv.Itoa(length))), &seconds, &octets)
		if theirs += seconds; err != nil || octets != fmt.Sprintf("%x%x", segment.Y, segment.Pi) {
			b.Fatalf("the segments differ: %v", err)
		}
	}
	b.ReportMetric(length*float64(b.N)/ours, "box/s")
	b.ReportMetric(length*float64(b.N)/theirs, "chiavdf/s")
	b.ReportMetric(theirs/ours, "times-chiavdf")
}
