// Package gateway carries groups between Unseenet and other networks (UN-RFC 0023, 0024, 0026, 0037 and 0038).
// It is a client of any node, and stands in for unseenet-gateway.
package gateway

import "unseenet-box/gateway/internal/config"

// The parts of gateway.toml. Config.Check says what a gateway still lacks.
type (
	Config = config.Config
	Group  = config.Group
	Way    = config.Way
	Portal = config.Portal
)

// Network has the words for one.
type Network = config.Network

// Networks are all that a gateway serves.
func Networks() []Network { return config.Networks() }

// NetworkNamed is zero for an unknown name.
func NetworkNamed(name string) Network { return config.NetworkNamed(name) }

// DefaultConfig has no groups, and keeps its files in a folder.
func DefaultConfig(folder string) Config { return config.Default(folder) }

// ReadConfig reads a gateway.toml, whose paths count from its folder.
func ReadConfig(path string) (Config, error) { return config.Read(path) }
