//go:build slow

package bench

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/onntp"
)

// smallPull is, with the manifests, about the longest list that the reference 0.5.0 can pull.
const smallPull = 1300

func (s *subject) pullSmall(t testing.TB) {
	posts, source := s.fed(), s.startNode(t, t.TempDir(), "")
	posts = posts[:min(len(posts), smallPull)]
	source.feed(t, s.manifests)
	source.feed(t, posts)
	took, runs := s.repeated(time.Second, func() cost { return s.pull(t, source, posts, 0) })
	s.note(t, "pull/cpu-s", took.perCPUSecond(runs*(len(posts)+groupCount)))
}

func (s *subject) pullWhole(t testing.TB) {
	took := s.pull(t, s.start(t), s.fed(), 0)
	s.note(t, "whole/cpu-s", took.perCPUSecond(s.articles+groupCount))
	s.note(t, "whole/s", took.perSecond(s.articles+groupCount))
}

func (s *subject) pullFar(t testing.TB) {
	took := s.pull(t, s.start(t), s.fed(), 500*time.Millisecond)
	s.note(t, "far/s", took.perSecond(s.articles+groupCount))
}

// pull starts a new node, and gives what it spends from its first connection until it serves the posts.
func (s *subject) pull(t testing.TB, source *server, posts []post, roundTrip time.Duration) cost {
	l := newLink(t, source.readers, roundTrip)
	puller := s.startNode(t, t.TempDir(), fmt.Sprintf("%s[[peer]]\nname = \"source\"\naddress = %q\nkey = %q\ngroups = \"!*\"\n",
		pullSoon, l.Addr(), source.key(t)))
	defer puller.stop()
	c := puller.reader(t)
	defer c.Close()
	open := l.awaitCall(t)
	took := puller.costOf(func() {
		open()
		// Asking for each would be a good part of the cost.
		for i := (len(posts) - 1) % (len(posts) / 100); i < len(posts); i += len(posts) / 100 {
			await(t, c, patience, posts[i])
		}
	})
	await(t, c, stragglers, posts...)
	puller.readBack(t, posts)
	return took
}

// pullSoon has the box begin within five seconds. The reference waits up to a minute whatever it says.
const pullSoon = "pull_interval = 5\n"

// stragglers is how long after the clock has stopped articles may still come. A second pull would come later.
const stragglers = 2 * time.Second

// await looks often, where the rig's own waiting would add to the time that is measured.
func await(t testing.TB, c *client, within time.Duration, posts ...post) {
	t.Helper()
	for deadline := time.Now().Add(within); len(posts) > 0; {
		_, err := c.Ask("STAT "+posts[0].id.String(), 223)
		switch answer, _ := errors.AsType[onntp.Answer](err); {
		case err == nil:
			posts = posts[1:]
		case answer.Code != 430 || time.Now().After(deadline):
			t.Fatalf("%s has not come: %v", posts[0].id, err)
		default:
			time.Sleep(10 * time.Millisecond)
		}
	}
}
