package appliance

import (
	"strings"
	"testing"
)

func TestOnlySettingsWithoutBridgesEndThem(t *testing.T) {
	withConfig := Box{Data: t.TempDir(), Config: "node.toml"}
	without := Box{Data: withConfig.Data}
	for _, bridges := range []bool{false, true, true, false} {
		if err := withConfig.rememberBridges(bridges); err != nil {
			t.Fatal(err)
		}
		err := without.rememberBridges(false)
		if refused := err != nil && strings.Contains(err.Error(), "--config"); refused != bridges {
			t.Errorf("after a start with bridges %v: %v", bridges, err)
		}
	}
}
