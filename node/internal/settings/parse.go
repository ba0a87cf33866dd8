package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/tomlfile"
)

// MaxFile is the largest node.toml, in octets.
const MaxFile = 1 << 20

// Our limits, all far above real use.
const (
	maxName     = 256
	maxText     = 4096
	maxPatterns = 16 << 10
	maxKeys     = 10_000
	maxPeers    = 256
	maxDays     = 36_500
	maxPow      = 256
	// maxArgument leaves room for the rest of a 512-octet command (UN-RFC 0005 section 6).
	maxArgument = 480
)

// tables are those of a node.toml.
type tables struct{ root, node, limits, blobs, operator, tor, network, card *table }

// Parse reads a node.toml. The warnings are of things that are probably
// mistakes, but that unseenet-node runs with. No message holds a password.
func Parse(file []byte) (s Settings, warnings []string, err error) {
	doc, err := Open(file)
	if err != nil {
		return Settings{}, nil, err
	}
	s, mistakes, doubts := Check(doc)
	for _, doubt := range doubts {
		warnings = append(warnings, doubt.Error())
	}
	for _, mistake := range mistakes {
		err = errors.Join(err, mistake)
	}
	return s, warnings, err
}

// Check gives the settings if there are no mistakes.
func Check(d Document) (s Settings, mistakes, warnings []Finding) {
	s, found := d.read()
	for _, list := range [][]Finding{found.mistakes, found.warnings} {
		slices.SortStableFunc(list, func(a, b Finding) int { return a.Line - b.Line })
	}
	if len(found.mistakes) > 0 {
		s = Settings{}
	}
	return s, found.mistakes, found.warnings
}

// NeedsTor gives what else is a mistake for a box that runs without Tor.
func (d Document) NeedsTor() []Finding {
	_, found := d.read()
	return found.onions
}

func (d Document) read() (Settings, *findings) {
	root := &table{findings: &findings{layout: tomlfile.Layout(d.text)}, values: d.values}
	s := Default()
	t := tables{
		root, root.table("node"), root.table("limits"), root.table("blobs"), root.table("operator"),
		root.table("tor"), root.table("network"), root.table("card"),
	}
	s.readNode(t.node)
	s.readLimits(t.limits)
	s.Blobs.read(t.blobs)
	s.Operator.read(t.operator)
	s.readPeers(root)
	for _, read := range []func(tables){s.readTor, s.readNetwork, s.readCard, s.readCarries, s.readAnnounce, s.readForms} {
		read(t)
	}

	root.refuseElsewhere("gateway", "a Community box's gateway is set up on its page, and unseenet-box gateway reads a file of its own")
	root.refuseElsewhere("tunnel", "the tunnel is set up on the box's page")
	all := []*table{root, t.node, t.limits, t.blobs, t.operator, t.tor, t.network, t.card}
	for _, t := range all {
		for _, key := range t.unknown() {
			t.warn(key, "is not a setting and has no effect; "+t.suggest(key, all))
		}
	}
	return s, root.findings
}

func (s *Settings) readNode(t *table) {
	s.Name = t.line("name", s.Name, maxName)
	s.MaxSize = int(t.whole("max_size", int64(s.MaxSize), 1, math.MaxInt32))
	if s.MaxSize > article.MaxSize {
		s.MaxSize = article.MaxSize
		t.warn("max_size", fmt.Sprintf("is over the network's largest article, so %d is used", article.MaxSize))
	} else if s.MaxSize < article.MinLimit { // UN-RFC 0002 section 1
		t.warn("max_size", fmt.Sprintf("is under the %d octets that every node must take", article.MinLimit))
	}
	s.MinPow = int(t.whole("min_pow", int64(s.MinPow), 0, maxPow))
	if level, err := ripen.ParseLevel(t.numeral("min_ripe", s.MinRipe.String())); err == nil {
		s.MinRipe = level
	} else {
		t.fail("min_ripe", fmt.Sprintf(`must be 0 to %d, or "-" to let unripe keys in`, ripen.Top))
	}
	s.Retention = t.period("retention_days", s.Retention, manifest.Day)
	if s.Retention == 0 {
		t.warn("retention_days", "is 0, which keeps no posts at all; to keep them for ever, write 36500")
	}
	s.NewGroups = t.policy("new_groups", s.NewGroups, Trusted, "manual")
	// A key that cannot be read trusts nobody, so the node is safe to run with it.
	s.TrustedOwners = t.keys("trusted_owners", t.warn)
	s.RequirePeerAuth = t.boolean("require_peer_auth", s.RequirePeerAuth)
	s.PullInterval = t.period("pull_interval", s.PullInterval, time.Second)
	if s.PullInterval == 0 {
		s.PullInterval = time.Second
		t.warn("pull_interval", `is 0, so peers are pulled every second; to pull none, give each pull = ""`)
	}
	s.HonourBlocks = t.boolean("honour_blocks", s.HonourBlocks)
	s.Profiles = t.policy("profiles", s.Profiles)
	s.Avatars = t.policy("avatars", s.Avatars)
	s.Sites = t.policy("sites", s.Sites)
	s.Fetch = t.boolean("fetch", s.Fetch)
	s.Excludes = t.patterns("excludes", s.Excludes, maxPatterns)
}

func (s *Settings) readLimits(t *table) {
	const auto = "auto"
	text := t.numeral("max_clients", auto)
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && number > 0 {
		s.MaxClients = int(min(number, math.MaxInt32))
	} else if text != auto {
		t.fail("max_clients", `must be "auto", or a whole number from 1`)
	}
}

func (b *Blobs) read(t *table) {
	b.Enabled = t.boolean("enabled", b.Enabled)
	// unseenet-node does not look at the rest while blobs are off.
	t.lenient = !b.Enabled
	b.MaxSize = t.whole("max_size", b.MaxSize, b.MaxSize, blob.MaxSize)
	if b.Retention = t.period("retention_days", b.Retention, manifest.Day); b.Retention < manifest.Day {
		t.fail("retention_days", "must be 1 or more")
	}
	b.Encrypted = t.boolean("encrypted", b.Encrypted)
	b.Groups = t.patterns("groups", b.Groups, maxPatterns)
	b.RefusalKeys = t.keys("refusal_keys", t.fail)
	b.RefusalGroups = t.patterns("refusal_groups", b.RefusalGroups, maxPatterns)
	b.DailyPerKey = t.whole("daily_per_key", b.DailyPerKey, 0, math.MaxInt64)
	b.DailyPerGroup = t.whole("daily_per_group", b.DailyPerGroup, 0, math.MaxInt64)
}

func (o *Operator) read(t *table) {
	o.Key = t.line("key", o.Key, maxName)
	if _, err := keys.ParsePublic(o.Key); o.Key != "" && err != nil {
		t.warn("key", "is no key, so clients cannot use it: "+err.Error())
	}
	o.Contact = t.line("contact", o.Contact, maxArgument)
	if _, _, ok := manifest.SplitID(o.Contact); o.Contact != "" && !ok {
		t.warn("contact", "is no Group ID, so nobody can write to it; an inbox looks like inbox@rfozmgi7rxmiychh")
	}
	o.Description = t.text("description", o.Description, maxText)
	o.Logging = t.text("logging", o.Logging, maxText)
	o.Notify = t.text("notify", o.Notify, maxText)
	if o.Notify != "" && o.Contact == "" {
		t.warn("notify", "is never run, because there is no contact inbox to watch")
	}
}

// policy reads a word that lets something in or keeps it out.
func (t *table) policy(key, fallback string, others ...string) string {
	if on, isBoolean := t.values[key].(bool); t.has(key) && isBoolean {
		if on { // which unseenet-node reads as a word other than "accept"
			t.fail(key, fmt.Sprintf("must be %q or %q", Accept, refuse))
		}
		return refuse
	}
	word := t.line(key, fallback, maxName)
	if known := append([]string{Accept, refuse}, others...); !slices.Contains(known, word) {
		t.warn(key, fmt.Sprintf("is %q, which refuses them all; did you mean %q?", word, tomlfile.Nearest(word, known)))
	}
	return word
}

// refuseElsewhere stops a box whose owner counts on a table that would have no effect.
func (t *table) refuseElsewhere(name, where string) {
	if _, given := t.values[name]; given {
		t.fail(name, "is not set in this file: "+where+"; remove it")
		delete(t.values, name)
	}
}
