package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
)

// createGroups goes by the settings of the request, which may be newer than those that the gateway runs with.
// With a network's name, it makes only that one's.
func (g *gateway) createGroups(ctx context.Context, settings *Config, only string, key Key) (said []string, err error) {
	if settings != nil && !config.Same(*settings, g.o.Config) {
		return g.createAnew(ctx, *settings, only, key)
	}
	if err := g.o.checkGroupKey(key); err != nil {
		return nil, err
	}
	if err := g.node.Upkeep(ctx); err != nil {
		return nil, err
	}
	groups := g.gatewayed()
	lines := make([]string, len(groups))
	err = together(g.lanes(), func(lane string) (err error) {
		for i, s := range groups {
			if s.entry.Network == lane && cmp.Or(only, lane) == lane {
				var failure error
				lines[i], failure = g.createGroup(ctx, s, key)
				err = errors.Join(err, failure)
			}
		}
		return err
	})
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" }), err
}

func (g *gateway) createGroup(ctx context.Context, s *served, key Key) (line string, err error) {
	if s.entry.Join != "" && !g.owns(ctx, s.id, key) {
		return fmt.Sprintf("%-9s %s (owned by another gateway)", "joined", s.id), nil
	} else if !key.IsSet() {
		return "", fmt.Errorf("%s: %w", s.id, admission.ErrNoKey)
	}
	began := g.o.Now().Truncate(time.Second)
	outcome, err := g.desk.Create(ctx, s.id, *g.o.signer(key))
	if outcome == admission.Created { // the manifest's Date is too coarse to tell where importing begins
		err = errors.Join(err, engine.Restore(g.journal, engine.Records{Group: s.id, Since: began}))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.id, err)
	}
	return fmt.Sprintf("%-9s %s", createdWord(outcome), s.id), nil
}

// approve admits a gateway, or carries a room. A room's group is made at once if the key is at hand.
func (g *gateway) approve(ctx context.Context, r Request) (said []string, err error) {
	if !g.desk.IsInvitation(r.ID) {
		if r.Name != "" {
			return nil, errors.New("only a room's invitation takes a name; check the id, or leave the name out")
		} else if err := g.desk.Approve(ctx, r.ID, g.o.signer(r.GroupKey)); err != nil {
			return nil, err
		}
		return []string{"The gateway is admitted."}, nil
	} else if err := g.o.checkGroupKey(r.GroupKey); err != nil {
		return nil, err
	}
	id, err := g.desk.Carry(r.ID, r.Name)
	if err == nil {
		_, err = g.follow()
	}
	groups, unknown := g.named(id)
	if err = cmp.Or(err, unknown); err != nil {
		return nil, err
	}
	said = []string{"The room is approved, as " + id + "."}
	if groups[0].entry.Join != "" {
		return append(said, "The group's owner is asked to admit this gateway."), nil
	} else if !r.GroupKey.IsSet() {
		return append(said, "Run create-groups with the group key to make its group."), nil
	}
	if err = g.node.Upkeep(ctx); err == nil {
		_, err = g.createGroup(ctx, groups[0], r.GroupKey)
	}
	return said, err
}

// owns is true of a group that was handed over to a key.
func (g *gateway) owns(ctx context.Context, group string, key Key) bool {
	m, err := g.node.Manifest(ctx, group)
	return err == nil && key.IsSet() && m.OwnedBy(key.public())
}

// createdWord is the one that unseenet-gateway prints.
func createdWord(outcome admission.Outcome) string {
	switch outcome {
	case admission.Unchanged:
		return "duplicate"
	case admission.Foreign:
		return "handed-on"
	default:
		return "ok"
	}
}

func (g *gateway) createAnew(ctx context.Context, settings Config, only string, key Key) ([]string, error) {
	if g.o.GroupKey.IsSet() { // its desk would undo the change
		return nil, errors.New("the gateway runs with older settings; restart it, and with auto_create it publishes the new ones by itself")
	}
	anew := &gateway{o: g.o, node: g.node, journal: g.journal}
	anew.o.Config = settings
	defer anew.hangUp()
	if err := settings.Check(); err != nil {
		return nil, err
	} else if err := anew.openSources(); err != nil {
		return nil, err
	}
	anew.openOffice()
	all := append(anew.groups(), anew.invitedGroups(anew.desk.Carried())...)
	anew.served.Store(&all)
	anew.tellOffice()
	said, err := anew.createGroups(ctx, nil, only, key)
	return append(said, "The gateway runs with older settings; restart it."), err
}
