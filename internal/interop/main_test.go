// Package interop_test runs the built box against other people's programs.
package interop_test

import (
	"testing"

	"unseenet-box/internal/interop/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
