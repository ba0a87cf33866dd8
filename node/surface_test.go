package node

import (
	"testing"

	"unseenet-box/internal/releasetest"
)

// The settings' own tests hold the parser to the catalogue.
func TestSurfaceOfNodeToml(t *testing.T) {
	var lines []string
	for _, section := range SettingsCatalogue() {
		for _, s := range section.Settings {
			key := "[" + s.Table + "] " + s.Key
			lines = append(lines, key+" "+string(s.Kind))
			for _, choice := range s.Choices {
				lines = append(lines, key+" = "+choice.Value)
			}
		}
	}
	releasetest.Surface(t, "node.toml", lines)
}
