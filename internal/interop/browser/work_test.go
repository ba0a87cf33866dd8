//go:build slow

package browser_test

import (
	"fmt"
	"net"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func TestWorkShowsItsStepsAndThenLeadsOn(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	b, p := claimedBox(t, boxOptions{Config: fmt.Sprintf("%s[network]\nsources = [%q]\n", articletest.CheapNode, silent.Addr())})
	b.plug(newStick(t, stickIdentity("Gardener")))
	p.Visit("/sticks")
	p.Fill("The stick's passphrase", rig.Passphrase)
	p.Click("Unlock")
	p.See("Syncing your stick")
	p.withoutScripts().Visit("/me/work/1") // so that it stays, should the box give the source up meanwhile
	p.See("You can go on to other pages", `Looking up "Gardener"`)
	p.check("sticks-work")
	p.withScripts().Visit("/me/work/1")
	p.Must(silent.Close())
	p.See("What changed")
}
