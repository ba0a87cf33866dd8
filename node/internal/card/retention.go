package card

import (
	"time"

	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// retentionSubject has a fact for each retention_days that is longer than its default.
const retentionSubject = "card/retention"

// retention is one such setting.
type retention struct {
	name  string
	value *time.Duration
	usual time.Duration
	said  bool
}

func (c *Card) retentions() []retention {
	s, usual := c.o.Settings, settings.Default()
	return []retention{
		{"[node] retention_days", &s.Retention, usual.Retention, s.Card.RetentionSaid},
		{"[blobs] retention_days", &s.Blobs.Retention, usual.Blobs.Retention, s.Card.BlobRetentionSaid},
	}
}

// recallRetention keeps a start without node.toml from deleting what is older than the defaults.
func (c *Card) recallRetention() error {
	for _, r := range c.retentions() {
		switch last, err := c.remembered(r); {
		case err != nil:
			return err
		case !r.said:
			*r.value = max(*r.value, last)
		case *r.value > max(last, r.usual):
			c.remember(r)
		}
	}
	return nil
}

// settleRetention tells the owner of a running node what will become of its older posts and files.
func (c *Card) settleRetention() {
	for _, r := range c.retentions() {
		switch last, _ := c.remembered(r); {
		case last == 0:
		case !r.said:
			c.o.Log.Warn("the store keeps its longer retention though the settings do not give it; set it on the page, or in the file of --config",
				"setting", r.name, "days", int64(last/manifest.Day))
		case *r.value < last:
			c.o.Log.Warn("retention is shorter than it was, and what is older is deleted within ten minutes; to keep that, stop now and set it back",
				"setting", r.name, "was_days", int64(last/manifest.Day))
			c.remember(r)
		}
	}
}

// remembered gives 0 for none.
func (c *Card) remembered(r retention) (time.Duration, error) {
	fact, err := c.o.Store.Fact(retentionSubject, r.name)
	last, _ := time.ParseDuration(string(fact.Value))
	return last, store.UnlessNotFound(err)
}

func (c *Card) remember(r retention) {
	c.change(func(tx *store.Tx) error {
		if *r.value <= r.usual {
			return tx.DeleteFact(retentionSubject, r.name)
		}
		return tx.PutFact(store.Fact{Subject: retentionSubject, Item: r.name, Value: []byte(r.value.String())})
	})
}
