//go:build slow

package appliance

import (
	"net/netip"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/appliance/internal/machinetest"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/updates"
)

// PretendFirmware gives the slow suites a box with slots and without an init. No release has it.
func (b *Box) PretendFirmware(slots updates.Updater) *machinetest.Machine {
	m := &machinetest.Machine{}
	m.Set(system.Status{Model: "Raspberry Pi 3 Model B", Network: lan.Status{Name: "attic", Addresses: []netip.Prefix{netip.MustParsePrefix("192.168.1.7/24")}}})
	b.firmware = &system.Firmware{Machine: m, Board: b.Board, Updater: slots}
	return m
}
