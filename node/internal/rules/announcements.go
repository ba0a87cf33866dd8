package rules

import (
	"strings"

	"unseenet-box/internal/hierarchy"
)

func (j *Judge) holdsAnnouncements(group string) bool {
	return strings.HasPrefix(group, hierarchy.AnnounceName+"@") && j.Mandatory(group)
}
