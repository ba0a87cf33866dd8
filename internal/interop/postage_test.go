package interop_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/postage"
)

func cpuSeconds() float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now)
	return time.Duration(now.Nano()).Seconds()
}

// BenchmarkPostage has both stamp the same articles, in turns, and compares their CPU time. At so
// few bits the box uses one core, so both make the same tries, and must find the same stamps.
func BenchmarkPostage(b *testing.B) {
	const bits, articles, peer = 13, 64, `import sys, time
from unseenet.core import pow
bits, first, count = map(int, sys.argv[1:])
began = time.process_time()
stamps = [pow.solve(b"%d" % n, bits) for n in range(first, first + count)]
seconds = time.process_time() - began
tries = sum(int.from_bytes(pow.b64decode(s.split("nonce=")[1]), "big") + 1 for s in stamps)
print(seconds, tries, '"%s"' % "".join(stamps))`
	var ours, theirs, tries float64
	for first := 0; b.Loop(); first += articles {
		began, stamps := cpuSeconds(), ""
		for n := range articles {
			stamp, err := postage.Solve(b.Context(), fmt.Append(nil, first+n), bits)
			if stamps += stamp; err != nil {
				b.Fatal(err)
			}
		}
		ours += cpuSeconds() - began

		var seconds, count float64
		var want string
		said := rig.Run(b, rig.Reference(b, "python", "-c", peer, strconv.Itoa(bits), strconv.Itoa(first), strconv.Itoa(articles)))
		if _, err := fmt.Sscanf(said, "%g %g %q", &seconds, &count, &want); err != nil || stamps != want {
			b.Fatalf("the stamps differ (%v):\n%s\n%s", err, stamps, want)
		}
		theirs, tries = theirs+seconds, tries+count
	}
	b.ReportMetric(tries/ours, "box/s")
	b.ReportMetric(tries/theirs, "reference/s")
	b.ReportMetric(theirs/ours, "times-reference")
}
