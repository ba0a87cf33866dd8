package rules

import (
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// gatewayedTag is on the manifests that have a gateway object.
const gatewayedTag = "gatewayed"

// servedSubject files, by group, when it was last announced. The announcement itself has expired by the time that matters.
const servedSubject = "served"

// maxAnnouncements is how many of one key's are read, the newest first.
const maxAnnouncements = 16

// gatewayTags file announcements by key, so that no flood of the directory hides a group's own gateways.
func gatewayTags(a *article.Article) []store.Tag {
	if manifest.Is(a) {
		if networkOf(a) != "" {
			return []store.Tag{{Name: gatewayedTag}}
		}
	} else if _, ok := gatewayAnnouncement(a); ok {
		return []store.Tag{{Name: announcerTag(a.Group, a.Author)}}
	}
	return nil
}

// networkOf gives the network that a manifest says its group mirrors, or "".
func networkOf(a *article.Article) string {
	if !strings.Contains(a.Body, `"gateway"`) {
		return ""
	}
	fields, _ := canon.Parse([]byte(a.Body))
	o, _ := gatewayed.Of(&manifest.Manifest{Fields: fields})
	return o.Network
}

func gatewayAnnouncement(a *article.Article) (gatewayed.Announcement, bool) {
	if !strings.HasPrefix(a.Group, gatewayed.DirectoryName+"@") {
		return gatewayed.Announcement{}, false
	}
	n, err := gatewayed.ParseAnnouncement(a)
	return n, err == nil
}

// GatewayDirectories are those that the node holds: its root list's publisher's, then the project's (UN-RFC 0038 section 6.1).
func (j *Judge) GatewayDirectories() []string { return j.directories(j.store) }

func (j *Judge) directories(view store.View) []string {
	return slices.DeleteFunc(slices.Compact([]string{j.NetworkGroup(gatewayed.DirectoryName), gatewayed.Directory}), func(group string) bool {
		_, err := view.Group(group)
		return err != nil
	})
}

// Standing tells whether a group is endorsed as a gateway, and whether it is served.
func (j *Judge) Standing(group string) (s gatewayed.Standing, err error) {
	err = j.store.Update(func(tx *store.Tx) error {
		m, err := j.manifests.current(tx, group)
		if err != nil {
			return err
		}
		if s.Endorsed, err = j.endorsedGateway(tx, m.Manifest); err != nil {
			return err
		}
		s.Service, s.LastServed, err = j.service(tx, m.Manifest)
		return err
	})
	return s, err
}

// endorsedGateway takes only the word of the maintainer of the network's own hierarchy (UN-RFC 0023 section 3.4).
func (j *Judge) endorsedGateway(tx *store.Tx, m *manifest.Manifest) (endorsed bool, err error) {
	a, err := held(tx, m.ID)
	if a == nil || m.Type != manifest.Moderated || !hierarchy.Within(m.Name, networkOf(a)) {
		return false, err
	}
	err = j.descend(tx, m.Name, func(_ hierarchy.Delegation, list *hierarchy.List) error {
		endorsed = list != nil && slices.Contains(list.Endorsed, m.Group)
		return nil
	})
	return endorsed, err
}

// service follows UN-RFC 0038 section 7.
func (j *Judge) service(tx *store.Tx, m *manifest.Manifest) (gatewayed.Service, time.Time, error) {
	noted, err := notedTime(tx, servedSubject, m.Group)
	directories, now := j.directories(tx), j.now()
	if err != nil || len(directories) == 0 || !j.clock.Believed() {
		return gatewayed.Untold, noted, err
	}
	var all []gatewayed.Announcement
	for _, key := range gatewayed.Gateways(m) {
		for _, directory := range directories {
			found, err := announcedBy(tx, directory, key, now)
			if err != nil {
				return gatewayed.Untold, noted, err
			}
			all = append(all, found...)
		}
	}
	active, last := gatewayed.Active(m, all, now)
	if last.Before(noted) {
		last = noted
	}
	// A node with a short window loses announcements that are still current.
	if active || len(all) == 0 && now.Sub(noted) <= gatewayed.Lifetime {
		return gatewayed.Served, last, nil
	}
	return gatewayed.Stopped, last, nil
}

// announcedBy gives a key's latest announcements, the oldest first.
func announcedBy(tx *store.Tx, directory string, key keys.Public, now time.Time) (all []gatewayed.Announcement, err error) {
	posts, err := tx.Tagged(announcerTag(directory, key))
	if err != nil {
		return nil, err
	}
	posts = slices.DeleteFunc(posts, func(p store.Tagged) bool { return p.Date.Sub(now) > gatewayed.Ahead })
	slices.SortStableFunc(posts, func(a, b store.Tagged) int { return a.Date.Compare(b.Date) })
	for _, post := range posts[max(0, len(posts)-maxAnnouncements):] {
		a, err := held(tx, post.ID)
		if err != nil {
			return nil, err
		} else if a == nil {
			continue
		}
		if n, ok := gatewayAnnouncement(a); ok {
			all = append(all, n)
		}
	}
	return all, nil
}

// notedTime is zero if there is no such fact.
func notedTime(tx *store.Tx, subject, item string) (time.Time, error) {
	fact, err := tx.Fact(subject, item)
	if err != nil {
		return time.Time{}, store.UnlessNotFound(err)
	}
	seconds, err := decode[int64](fact.Value)
	return time.Unix(seconds, 0), err
}
