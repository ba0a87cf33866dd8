package rules

import (
	"errors"

	"unseenet-box/node/internal/store"
)

// ShutOut gives the groups that the operator has dropped, and the blobs that are refused, each with its reason.
func (j *Judge) ShutOut() (dropped, refused []store.Fact, err error) {
	dropped, err = j.store.Facts(droppedSubject)
	refused, refusedErr := j.store.Facts(refusedSubject)
	return dropped, refused, errors.Join(err, refusedErr)
}
