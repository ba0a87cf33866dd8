//go:build slow

package journeys_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
)

// community follows docs/gateway.md.
type community struct {
	*place
	nostr *relay.Relay
	// group is the Unseenet group, and key that of the box's gateway.
	group string
	key   keys.Public
	// second is the folder of another operator's unseenet-gateway.
	second string
}

func (c *community) journey(t *testing.T) {
	c.begin(t)
	c.nostr = relay.Start(t, relay.SDK).At(t, c.world.host)
	c.nostr.Group(t, "club")
	c.setUpQuickly(t)
	hidden := c.Onion(t)

	step(t, "they reset a Home box to Community")
	c.logIn()
	c.becomeCommunity()
	c.chooseSource()
	c.awaitWell()
	c.Visit("/connect")
	c.See("is public", ".onion")
	c.Lacks(hidden)

	step(t, "they set up a gateway on the page")
	c.setUpGateway(t)
	c.crosses(t, "The beans are up", c.key)

	step(t, "another gateway asks to help, and is admitted")
	helper := c.newSecond(t)
	inbox := "inbox@" + c.key.Fingerprint()
	c.Await(t, "the box's gateway has an inbox", func() bool { return len(c.world.holds(t, inbox, "")) > 0 })
	c.passOfSecond(t)
	c.reloadUntil("/", "1 request to join")
	c.Click("See the requests")
	c.See("A gateway asks to help", helper.String())
	c.admit()
	c.Click("club")
	c.See("Rank 1", helper.String())
	c.crosses(t, "The peas too", c.key)
	c.passOfSecond(t)

	step(t, "the box is unplugged, and the other takes over")
	c.Leave()
	c.CutPower()
	c.nostr.Say(t, "club", "cy", "Who has the ladder?")
	c.passOfSecond(t)
	for line, by := range map[string]keys.Public{"The beans are up": c.key, "The peas too": c.key, "Who has the ladder?": helper} {
		c.cameOnce(t, line, by)
	}
	c.IsUnharmed(t)
}

func (c *community) becomeCommunity() {
	c.Visit("/settings")
	c.Click("Home or Community")
	c.Fill("The box's password", rig.Password)
	c.Click("become a Community box")
	c.reloadUntil("/", "Who is the box for?")
	for range 3 {
		c.Click("Continue")
	}
	c.See("Community")
	c.Click("Join")
}

func (c *community) setUpGateway(t *testing.T) {
	c.Visit("/settings")
	c.Click("Gateway")
	c.Click("Set up a gateway")
	c.Fill("The gateway's name", "The garden club")
	c.Fill("Your public key", c.newOperator(t, "ann").String())
	c.Choose("I take these duties on")
	c.Click("Continue")
	c.Click("A Nostr group")
	c.Fill("Relay", c.nostr.URL+"'club")
	c.Click("Add the group")
	c.Choose("On the box")
	c.Click("Make the key")
	c.Visit("/settings/gateway")
	c.See("The gateway is working", "Rank 0")
	var err error
	c.key, err = keys.ParsePublic(c.Find(`ed25519:\w+`))
	must(t, err)
	c.Click("club")
	c.group = c.Find(`nostr\.club@\w+`)
	c.Leave()
}

func (c *community) admit() {
	approve := func() {
		c.Click("Approve")
		c.Click("Admit it")
	}
	approve()
	c.Until("it is admitted", func() bool {
		text := c.Text()
		if strings.Contains(text, "Admitting a gateway did not work") { // Tor may lose any circuit
			c.Click("Requests and post")
			approve()
		}
		return strings.Contains(text, "Admitting a gateway: done")
	})
}

// newOperator gives somebody with an inbox.
func (c *community) newOperator(t *testing.T, name string) keys.Public {
	key := articletest.Key(name)
	c.world.post(t, articletest.Manifest(t, key, "inbox", time.Now(), `"type":"inbox","min_pow":6`))
	return key.Public()
}

// crosses says a line on Nostr, and waits for it at the world's node.
func (c *community) crosses(t *testing.T, line string, by keys.Public) {
	t.Helper()
	c.nostr.Say(t, "club", "cy", line)
	c.Await(t, "the world has "+line, func() bool { return len(c.world.holds(t, c.group, line)) > 0 })
	c.cameOnce(t, line, by)
}

func (c *community) cameOnce(t *testing.T, line string, by keys.Public) {
	t.Helper()
	if copies := c.world.holds(t, c.group, line); len(copies) != 1 || copies[0].Author != by {
		t.Errorf("%q came %d times, or not by %s", line, len(copies), by)
	}
}

const secondSettings = `[gateway]
state = "state.sqlite"
gateway_key = "gateway.key"
group_key = "group.key"
group_owner = %q
host = "gateway.example"
operator = %[1]q
contact = "inbox@%s"
directory = ""
pow_bits = 12
[unseenet]
node = %q
[nostr]
relay = %q
groups = [{id = "club", group = %q}]
profile_relays = []
`

// newSecond gives that gateway's key, which ranks after the box's (UN-RFC 0038 section 2).
func (c *community) newSecond(t *testing.T) keys.Public {
	key := articletest.Key("next door")
	for i := 0; key.Public().Fingerprint() < c.key.Fingerprint(); i++ {
		key = articletest.Key(fmt.Sprint("next door ", i))
	}
	c.second = t.TempDir()
	operator := c.newOperator(t, "bo")
	settings := fmt.Sprintf(secondSettings, operator, operator.Fingerprint(), c.world.node.Addr, c.nostr.URL, c.group)
	must(t, os.WriteFile(filepath.Join(c.second, "gateway.toml"), []byte(settings), 0o600))
	rig.WriteGatewayKey(t, c.second, "gateway", "seed", key.Seed(), rig.Passphrase)
	rig.WriteGatewayKey(t, c.second, "nostr", "secret", relay.Person("next door"), rig.Passphrase)
	return key.Public()
}

// passOfSecond is a single one, since that program, left running, imports from Nostr whatever its rank.
func (c *community) passOfSecond(t *testing.T) {
	t.Helper()
	cmd := exec.Command(filepath.Join(os.Getenv(referenceGatewayVar), "unseenet-gateway"), "-c", "gateway.toml", "import-once")
	cmd.Dir, cmd.Env = c.second, append(rig.Reference(t, "python").Env, "UNSEENET_GATEWAY_PASSPHRASE="+rig.Passphrase)
	rig.Run(t, cmd)
}
