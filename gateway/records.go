package gateway

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/journal"
)

const savedVersion = 1

// ledger is the gateway's own part of the journal, for one goroutine.
type ledger struct {
	*journal.Session
	// groups are all that were ever served, since the record of exports outlives the settings.
	groups journal.Table[bool]
	// carried has the counts of unseenet-gateway, once its state has been carried over.
	carried journal.Table[Tally]
}

func (g *gateway) ledger() ledger {
	s := g.journal.Session("gateway")
	return ledger{s, journal.NewTable[bool](s, "groups"), journal.NewTable[Tally](s, "carried")}
}

func (l ledger) note(groups []*served) {
	for _, s := range groups {
		l.groups.Put(s.name(), true)
	}
}

// saved is what a backup keeps, because nothing else could tell it again.
type saved struct {
	Version int               `json:"v"`
	Groups  []engine.Records  `json:"groups"`
	Desk    admission.Records `json:"desk"`
}

func (g *gateway) records() (all []engine.Records, err error) {
	l := g.ledger()
	l.note(g.groups()) // a journal that was set aside since the start has forgotten them
	for group := range l.groups.All() {
		r, err := engine.Save(g.journal, group)
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b engine.Records) int { return strings.Compare(a.Group, b.Group) })
	return all, l.Commit()
}

func (g *gateway) save() (json.RawMessage, error) {
	groups, err := g.records()
	if err != nil {
		return nil, err
	}
	desk, err := admission.Save(g.journal)
	if err != nil {
		return nil, err
	}
	return json.Marshal(saved{savedVersion, groups, desk})
}

// restore adds a backup's records, and notes the groups of the settings.
func (g *gateway) restore() error {
	var s saved
	if len(g.o.Saved) > 0 && (json.Unmarshal(g.o.Saved, &s) != nil || s.Version > savedVersion) {
		return errors.New("the gateway's records in the backup are damaged, or of a later release; update, or restore another backup")
	}
	l := g.ledger()
	var errs []error
	for _, r := range s.Groups {
		l.groups.Put(r.Group, true)
		errs = append(errs, engine.Restore(g.journal, r))
	}
	errs = append(errs, admission.Restore(g.journal, s.Desk))
	l.note(g.groups())
	return errors.Join(append(errs, l.Commit())...)
}

// exports gives those of the groups that a text names, and with an id only those that have it.
func (g *gateway) exports(group, id string) (found []GroupExport, err error) {
	all, err := g.records()
	wanted, unknown := g.named(group)
	id = strings.Trim(id, "<>")
	for _, r := range all {
		r.Group, _, _ = strings.Cut(r.Group, " ") // a portal's name begins with its group
		if group != "" && r.Group != group && !slices.ContainsFunc(wanted, func(s *served) bool { return s.id == r.Group }) {
			continue
		}
		unknown = nil
		for _, x := range r.Exports {
			if id == "" || slices.Contains([]string{strings.Trim(x.ID, "<>"), strings.Trim(x.Article.String(), "<>"), x.Author.String(), x.Author.Fingerprint()}, id) {
				found = append(found, GroupExport{r.Group, x.Article.String(), x.ID, x.Account, shown(x.Author), x.At, x.Retracted})
			}
		}
	}
	return found, errors.Join(err, unknown)
}
