//go:build slow

package tor_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
	"unseenet-box/internal/onntp"
)

// A household's box, from its first start on, with every connection that it makes under watch.
func TestABoxJoinsTheNetworkThroughTorAlone(t *testing.T) {
	t.Parallel()
	n, asked := network(t), nameServer(t)
	source := rig.StartReference(t, through(n.Wrap(t, ""), articletest.CheapNode))
	old := plant(t, source, "alt.home", "From before the box")
	sourceOnion := tornet.OnionOf(t, source)
	awaitOnion(t, n.Socks, sourceOnion, old)

	w, seen, page := n.Wrap(t, "[ -e down ] && exit 1"), newObserver(t), rig.FreeAddr(t)
	home := through(w, fmt.Sprintf("%s[network]\nsources = [%q]\n", articletest.CheapNode, sourceOnion), "--http", page)
	home.Under = seen.command()
	box := rig.StartBox(t, home)
	awaitPage := claim(t, box, page)

	step(t, "it fills itself")
	rig.Eventually(t, "the box has the source's article", patience, func() bool { return serves(t.Context(), onntp.Direct, box.Addr, old) })
	awaitPage("Tor is connected, and the onion address is published")
	awaitPage("All is well.")

	step(t, "a post leaves")
	ada := n.Person(t, box.Addr)
	ada("read", old.Group) // a client that has not seen the manifest pays minutes of postage
	ada("post", old.Group, "--subject", "Hello", "--body", "Berries from the box")
	if read := n.Person(t, source.Addr)("--json", "read", old.Group); !strings.Contains(read, "Berries from the box") {
		t.Errorf("the source lacks the post that the box acknowledged: %s", read)
	}

	step(t, "the reference's client visits")
	onion := tornet.OnionOf(t, box)
	awaitOnion(t, n.Socks, onion, old)
	if read := n.Person(t, onion)("--json", "read", old.Group); !strings.Contains(read, "Berries from the box") || !strings.Contains(read, "From before the box") {
		t.Errorf("read from the onion address: %s", read)
	}

	step(t, "without Tor it reads, and puts posts off")
	must(t, os.WriteFile(w.Beside("down"), nil, 0o600))
	must(t, syscall.Kill(w.Pid(t), syscall.SIGKILL))
	awaitPage("Tor stopped")
	late, began := articletest.Post(t, articletest.Key("late"), old.Group, time.Now(), "While Tor is down"), time.Now()
	poster := local(t, box)
	_, err := poster.Ask("POST", 340)
	must(t, err)
	must(t, poster.SendBlock(late.Raw))
	if answer, _ := poster.Expect(240); answer.Code != 441 || !strings.HasPrefix(answer.Text, "later") || time.Since(began) > 30*time.Second {
		t.Errorf("after %v: %v", time.Since(began), answer)
	}
	if !serves(t.Context(), onntp.Direct, box.Addr, old) || serves(t.Context(), onntp.Direct, source.Addr, late) {
		t.Error("the box does not read, or the post left it without Tor")
	}

	step(t, "Tor comes back")
	must(t, os.Remove(w.Beside("down")))
	rig.Eventually(t, "the post is taken", patience, func() bool { return poster.Post(late.Raw) == nil })
	if !serves(t.Context(), onntp.Direct, source.Addr, late) {
		t.Error("the source lacks the post")
	}

	step(t, "it has spoken to nothing but its Tor and itself")
	box.Stop()
	own := regexp.MustCompile(`^AF_UNIX, sun_path="(/dev/shm/unseenet-box-[^/]*/(socks|control)|/proc/self/fd/\d+/control.sock)"$|` +
		`^AF_NETLINK, nl_pid=0, nl_groups=00000000$|` + // the kernel is asked whether a cable is in
		`^AF_INET, sin_port=htons\(` + portOf(box.Addr) + `\), sin_addr=inet_addr\("127.0.0.1"\)$`) // the page asks the node
	places := seen.reached("unseenet-box")
	if !slices.ContainsFunc(places, func(p string) bool { return strings.HasSuffix(p, `/socks"`) }) || len(seen.reached("tor")) == 0 {
		t.Errorf("the observer missed the box's or Tor's own connections: %q", places)
	}
	if others := slices.DeleteFunc(places, own.MatchString); len(others) > 0 {
		t.Errorf("the box reached for %q", others)
	}
	if queries := asked(); queries != "" {
		t.Errorf("DNS was asked: %q", queries)
	}

	step(t, "names and ports go to Tor too, and without Tor the observers see them go elsewhere")
	for _, withTor := range []bool{true, false} {
		seen := newObserver(t)
		node := through(w, fmt.Sprintf("%s[network]\nsources = ['somewhere.test:119', %q]\n", articletest.CheapNode, source.Addr))
		node.Tor, node.Under = withTor, seen.command()
		box := rig.StartBox(t, node)
		count := func(words string) int { return strings.Count(strings.Join(seen.reached("unseenet-box"), "\n"), words) }
		if withTor {
			rig.Eventually(t, "both sources are dialled", patience, func() bool { return count(`/socks"`) >= 2 })
			if box.Stop(); count("AF_INET") > 0 || asked() != "" {
				t.Errorf("the box reached for %q, and DNS was asked %q", seen.reached("unseenet-box"), asked())
			}
			continue
		}
		rig.Eventually(t, "the query and the connection are seen", patience, func() bool {
			return count("htons(53)") > 0 && count("htons("+portOf(source.Addr)+")") > 0 && strings.Contains(asked(), "somewhere")
		})
	}
}
