// Package machinetest stands in for init.
package machinetest

import (
	"context"
	"slices"
	"sync"

	"unseenet-box/appliance/internal/system"
	"unseenet-box/updates"
)

// Machine only takes note of what it is asked to do.
type Machine struct {
	mu     sync.Mutex
	status system.Status
	health *updates.Health
	asked  []string
}

// Set changes what Status gives.
func (m *Machine) Set(status system.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.status = status
}

// Health is the last report, or nil.
func (m *Machine) Health() *updates.Health {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.health
}

// Asked lists the calls of Reboot, PowerOff and Forget, by those names.
func (m *Machine) Asked() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.asked)
}

// Status is system.Machine's, like the rest.
func (m *Machine) Status(context.Context) (system.Status, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status, nil
}

func (m *Machine) Report(_ context.Context, health updates.Health) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health = &health
	return nil
}

func (m *Machine) Reboot(context.Context) error   { return m.ask("Reboot") }
func (m *Machine) PowerOff(context.Context) error { return m.ask("PowerOff") }
func (m *Machine) Forget(context.Context) error   { return m.ask("Forget") }

func (m *Machine) ask(what string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.asked = append(m.asked, what)
	return nil
}
