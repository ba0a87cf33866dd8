package rules

import "unseenet-box/node/internal/store"

// Irreplaceable selects what other nodes cannot give back. With nobody to fetch from that is
// everything, and so it is in an archive, whose posts the others forget.
func (j *Judge) Irreplaceable(canFetch bool) store.Selection {
	return store.Selection{All: !canFetch || j.Archives(), BlobTag: blobTag}
}
