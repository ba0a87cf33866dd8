package store

import "unseenet-box/internal/article"

// An article past its window, or in a group that has expired, is hidden until Expire
// removes it. A new manifest may show it again, so a writer must be able to reach it.

// Held returns an article whether it is visible or hidden.
func (tx *Tx) Held(id article.ID) (Article, error) {
	return find(tx.reads, func(v *view) (Article, bool) {
		if row, _, ok := v.held(tx.s.idHash(id)); ok {
			return v.article(&row)
		}
		return Article{}, false
	})
}

// HidesTagged reports whether a hidden article has a tag.
func (tx *Tx) HidesTagged(name string) (found bool, err error) {
	prefix := hashed(tags, tx.s.tagHash(name))
	err = tx.look(func(v *view) {
		v.scan(prefix, prefix, func(key, _ []byte) bool {
			row, ok := v.articleRow(lastNumber(key))
			g := v.groupOf(&row)
			found = ok && row.era == g.era && !v.visible(&row, &g)
			return !found
		})
	})
	return found, err
}

// RememberGroup puts the articles with a group's last numbers in the history, where
// RemoveGroup does not leave them. last bounds the size of the transaction.
func (tx *Tx) RememberGroup(group string, last int64) error {
	return tx.look(func(v *view) {
		h := tx.s.groupHash(group)
		g := v.group(h)
		var rows []row
		v.listed(h, &g, g.high-last+1, g.high, func(_ int64, l listing) bool {
			if r, ok := v.articleRow(l.seq); ok {
				rows = append(rows, r)
			}
			return true
		})
		for _, r := range rows {
			tx.remember(v, r.id, v.now)
		}
	})
}
