package appliance

import (
	"context"
	"slices"

	"unseenet-box/appliance/internal/naming"
	"unseenet-box/internal/hierarchy"
)

func (s *station) addNames() error {
	naming.RegistrarsCall.Answer(&s.sticks.calls, func(context.Context, struct{}) ([]string, error) {
		project := hierarchy.Beside(hierarchy.RootList, "unseenet.names")
		return append([]string{project}, slices.DeleteFunc(s.registrars(), func(group string) bool { return group == project })...), nil
	})
	return nil
}
