//go:build slow

package browser_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"unseenet-box/appliance"
	"unseenet-box/gateway"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

func communityBox(t *testing.T) (*box, *tab) {
	b := startBox(t, boxOptions{Config: articletest.CheapNode})
	p := b.holdingTab()
	p.Fill("Password", password)
	p.Fill("Type it again", password)
	p.Click("Continue")
	p.Choose("Community")
	for range 3 {
		p.Click("Continue")
	}
	p.Click("Join")
	return b, p
}

// gatewayProcess is the box's child, or 0. The tests have a /proc of their own.
func gatewayProcess() int {
	all, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range all {
		if line, _ := os.ReadFile(path); strings.HasSuffix(string(line), "\x00"+appliance.GatewayCommand+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return pid
		}
	}
	return 0
}

// askToJoin runs a second gateway at the box's node.
func (b *box) askToJoin(relayURL, group string) {
	operator, c := articletest.Key("bob").Public(), gateway.DefaultConfig(b.t.TempDir())
	c.Node, c.Name, c.Operator, c.Contact, c.PowBits, c.Directory = b.Node, "<b>Bob's</b>", operator.String(), "inbox@"+operator.Fingerprint(), 6, ""
	c.Groups = []gateway.Group{{Network: "nostr", Relay: relayURL, ID: "garden", Join: group, Way: c.Nostr.Way}}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := gateway.Run(ctx, gateway.Options{Config: c, Keys: gateway.Keys{Gateway: gateway.Key{1}, Nostr: gateway.Key{2}}, DialNode: onntp.Direct}); err != nil {
			b.t.Error(err)
		}
	})
	b.t.Cleanup(func() { stop(); running.Wait() })
}

func TestAGatewayIsSetUpFromNothingAndAdmitsAnother(t *testing.T) {
	const passphrase = "five words make it good"
	nostr := relay.Start(t, relay.SDK)
	nostr.Group(t, "garden")
	b, p := communityBox(t)
	p.Visit("/settings")
	p.Click("Gateway")
	p.check("gateway-intro")
	p.Click("Set up a gateway")
	p.Fill("The gateway's name", "The garden club")
	p.Fill("Your public key", articletest.Key("ann").Public().String())
	p.Fill("Address for complaints", "club@example.org")
	p.Choose("I take these duties on")
	p.check("gateway-details")
	p.Click("Continue")
	p.check("gateway-choose")
	p.Click("A Nostr group")
	p.Fill("Relay", nostr.URL+"'garden")
	p.check("gateway-add")
	p.Click("Add the group")
	p.Choose("In a file that I download")
	p.Fill("A passphrase for the key", passphrase)
	p.Fill("The passphrase again", passphrase)
	p.check("gateway-key")
	p.Click("Make the key")
	_, key := p.Download("Download the key")
	p.Click("Publish your groups")
	p.Upload("The key's file", key)
	p.Fill("The group key's passphrase", passphrase)
	p.check("gateway-publish")
	p.Click("Publish")
	p.See("The gateway is working", "Rank 0")
	p.check("gateway")
	own, err := keys.ParsePublic(p.Find(`ed25519:\w+`))
	p.Must(err)

	nostr.Say(t, "garden", "cy", "The beans are up")
	p.Click("garden")
	p.See("1 brought in")
	group := p.Find(`nostr\.garden@\w+`)
	b.askToJoin(nostr.URL, group)
	client := b.backupClient()
	rig.Eventually(t, "the request lies beside the inbox's manifest", patience, func() bool {
		inbox, err := client.Group("inbox@" + own.Fingerprint())
		return err == nil && inbox.Count >= 2
	})

	// A gateway that starts reads its inbox at once.
	first := gatewayProcess()
	if first == 0 || syscall.Kill(first, syscall.SIGKILL) != nil {
		t.Fatal("the gateway has no process")
	}
	rig.Eventually(t, "the gateway is started again", patience, func() bool { return gatewayProcess() != 0 && gatewayProcess() != first })
	p.Visit("/")
	p.See("1 request to join")
	p.Click("See the requests")
	p.See("<b>Bob's</b>", "What was checked")
	p.check("gateway-requests")
	p.Click("Approve")
	p.Upload("The key's file", key)
	p.Fill("The group key's passphrase", passphrase)
	p.Click("Admit it")
	p.See("Admitting a gateway: done")
	p.Click("garden")
	p.See("Rank 1", "This box")
	p.check("gateway-group")
	p.Visit("/settings/gateway/complaints")
	p.check("gateway-complaints")
}
