package store

import (
	"errors"
	"fmt"
)

// Restore files the next piece of another store's Export, in a store that holds only the pieces before it.
func (tx *Tx) Restore(p Piece) error {
	var err error
	switch {
	case p.Article != nil:
		err = tx.restoreArticle(p.Article)
	case p.Gone != 0:
		err = tx.each([]string{articleKey(p.Gone)}, func(v *view, r *row) { tx.remove(v, r, true) })
	case p.Fact != nil:
		err = tx.PutFact(*p.Fact)
	case p.Blob != nil:
		err = tx.PutBlob(p.Blob.Name, p.Blob.Data, p.Blob.Stored)
	case p.End != nil:
		err = tx.restoreEnd(p.End)
	}
	if err == nil && p.High != nil {
		err = tx.RaiseHigh(p.High.Group, p.High.Number)
	}
	return err
}

func (tx *Tx) restoreArticle(a *Saved) error {
	if a.Seq <= tx.counters.lastSeq || a.Seq > maxNumber {
		return fmt.Errorf("article %s is out of order", a.ID)
	}
	// If its group was removed and came back while the export ran, an earlier piece has its ID or its number.
	if err := tx.look(func(v *view) {
		if r, _, held := v.held(tx.s.idHash(a.ID)); held {
			tx.remove(v, &r, true)
			tx.catchUp()
		}
		h := tx.s.groupHash(a.Group)
		if l, taken := decodeListing(v.get(numberKey(h, v.group(h).era, a.Number))); taken {
			if r, ok := v.articleRow(l.seq); ok {
				tx.remove(v, &r, true)
			}
		}
	}); err != nil {
		return err
	}
	tx.counters.lastSeq = a.Seq - 1
	_, err := tx.Add(a.New)
	return err
}

// restoreEnd counts what was left out as a loss, on which a node pulls everything again.
func (tx *Tx) restoreEnd(e *End) error {
	if e.LastSeq < tx.counters.lastSeq || e.LastSeq > maxNumber {
		return errors.New("the end is out of order")
	}
	tx.counters = counters{lastSeq: e.LastSeq, losses: e.Losses + 1}
	return new(Floors).put(tx) // counters are written only with a record
}
