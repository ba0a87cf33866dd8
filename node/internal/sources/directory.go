package sources

import (
	"math"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/nodelist"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// maxRead is how many of the last announcements in a group are looked at. The network has a few dozen nodes.
const maxRead = 8192

// known is the nodes that a box may choose from: not itself, and no configured peer.
type known struct {
	listed, published, announced []candidate
	// minSoftware is the list council's.
	minSoftware canon.Value
}

// directory reads the lists of nodes that the store holds.
type directory struct {
	o *Options
	// last is the last good list, which outlasts its group's window (UN-RFC 0010 section 4).
	last signedList
}

// signedList is a list with the article that it came in. The zero value is none.
type signedList struct {
	*article.Article
	nodes []nodelist.Node
}

func (d *directory) read() (k known, err error) {
	if err := d.readList(); err != nil {
		return known{}, err
	}
	announced, err := d.announcements()
	k = known{d.candidates(Listed, d.last.nodes), d.candidates(Published, d.o.Published), d.candidates(Announced, announced), d.minSoftware()}
	// What a list says of an address goes before what anybody announces of it.
	k.announced = slices.DeleteFunc(k.announced, func(a candidate) bool {
		return slices.ContainsFunc(k.listed, func(l candidate) bool {
			return l.Name == a.Name && (l.Address != a.Address || l.key != a.key && l.key != keys.Public{})
		})
	})
	return k, err
}

func (d *directory) candidates(kind Kind, nodes []nodelist.Node) (list []candidate) {
	for _, node := range nodes {
		c := candidate{Source: sourceAt(node.Address.HostPort()), kind: kind, title: node.Name, key: node.Key}
		isPeer := slices.ContainsFunc(d.o.Settings.Peers, func(p settings.Peer) bool {
			return p.Address == c.Address || p.Key != nil && *p.Key == c.key
		})
		if node.Address.IsOnion() && c.key != d.o.Own && !isPeer {
			list = append(list, c)
		}
	}
	return list
}

// readList takes up the newest valid list, from the council once the list has moved there (UN-RFC 0010
// section 4, UN-RFC 0020 section 10). It goes back to an older one only if the poster of the last was taken off.
func (d *directory) readList() error {
	var nodes []nodelist.Node
	pinned := d.o.Judge.NetworkGroup(nodelist.ListName)
	found, err := d.o.Judge.PublishedList(pinned, "nodes", func(body string) bool {
		nodes, _ = nodelist.ParseList([]byte(body))
		return len(nodes) > 0
	})
	if found == nil || d.last.Article != nil && !d.replaces(found, pinned) {
		return err
	}
	d.last = signedList{found, nodes}
	d.o.Log.Info("the network has a new list of nodes", "nodes", len(nodes), "date", found.Date.Format(time.DateOnly))
	d.saveList()
	return nil
}

func (d *directory) replaces(found *article.Article, pinned string) bool {
	if m, err := d.o.Judge.Manifest(d.last.Group); err == nil && !m.PublishesLists(d.last.Author) || found.ID == d.last.ID {
		return found.ID != d.last.ID
	}
	if found.Group != d.last.Group {
		return found.Group != pinned
	}
	// While the last is still held, the rules have ranked it and found it second.
	_, err := d.o.Store.Entry(d.last.ID)
	return err == nil || !found.Date.Before(d.last.Date)
}

// minSoftware is that of the council to which the list has moved (UN-RFC 0020 section 6.5).
func (d *directory) minSoftware() canon.Value {
	council, _ := d.manifestField(d.o.Judge.NetworkGroup(nodelist.ListName), "moved_to").Str()
	return d.manifestField(council, "min_software")
}

// manifestField gives one that the rules do not keep in memory, or the zero Value.
func (d *directory) manifestField(group, field string) canon.Value {
	g, err := d.o.Store.Group(group)
	if err != nil {
		return canon.Value{}
	}
	held, _ := d.o.Store.Article(g.Manifest)
	a, err := article.Reread(held.Raw)
	if err != nil {
		return canon.Value{}
	}
	fields, _ := canon.Parse([]byte(a.Body))
	return fields.Get(field)
}

// announcements gives each node's newest that is not stale (UN-RFC 0055 sections 5.2 and 5.4).
func (d *directory) announcements() (nodes []nodelist.Node, err error) {
	if d.o.Settings.Network.Announced == 0 {
		return nil, nil
	}
	var entries []store.Entry
	for _, group := range d.o.Judge.AnnounceGroups() {
		g, err := d.o.Store.Group(group)
		var last []store.Entry
		if err == nil {
			last, err = d.o.Store.Entries(group, max(g.Low, g.High-maxRead+1), math.MaxInt64, maxRead)
		}
		if entries = append(entries, last...); store.UnlessNotFound(err) != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return b.Date.Compare(a.Date) })
	now, heard := d.o.Now(), map[keys.Public]bool{}
	for _, entry := range entries {
		held, err := d.o.Store.Article(entry.ID)
		if store.UnlessNotFound(err) != nil {
			return nil, err
		}
		a, err := article.Reread(held.Raw)
		if err != nil {
			continue
		}
		if said, err := nodelist.ParseAnnouncement(a); err == nil && !said.Stale(now) && !heard[said.Key] {
			heard[said.Key], nodes = true, append(nodes, said.Node)
		}
	}
	return nodes, nil
}
