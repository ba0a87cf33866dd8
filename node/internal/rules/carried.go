package rules

import (
	"unseenet-box/internal/canon"
	"unseenet-box/node/internal/store"
)

// Carries tells whether the operator's choice lets a group in, whether or not the node holds it.
func (j *Judge) Carries(group string) bool { return true }

// Mandatory tells whether every node must carry and exchange a group (UN-RFC 0055 section 4).
func (j *Judge) Mandatory(group string) bool { return false }

// MandatoryGroups lists those groups, sorted.
func (j *Judge) MandatoryGroups() []string { return nil }

// CarriesField is the carries of node information and announcements (UN-RFC 0055 section 3.1).
func (j *Judge) CarriesField() canon.Value { return canon.Object() }

// KeyRanges are the parts of the key space that the node carries whole, ascending (UN-RFC 0040 section 8).
func (j *Judge) KeyRanges() []store.KeyRange { return []store.KeyRange{{ToEnd: true}} }

// Need makes the node carry a key-bound group outside those, for its own users.
func (j *Judge) Need(group string) error { return nil }

// Needed lists such groups, sorted.
func (j *Judge) Needed() []string { return nil }
