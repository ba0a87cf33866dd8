package boot

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/internal/machine"
	"unseenet-box/internal/releasetest"
)

func TestSurfaceOfTheCardsFile(t *testing.T) {
	var lines []string
	for key := range new(sheet).fields(new(bool)) {
		lines = append(lines, spelt(key))
	}
	releasetest.Surface(t, settingsName, lines)
}

const filledSheet = `[wifi]
name = "Attic"
password = "a word of ours"
country = "DE"
hidden = true
[network]
name = "attic"
address = "192.168.1.50/24"
gateway = "192.168.1.1"
dns = ["192.168.1.2"]
time_servers = ["192.168.1.3"]
[pins]
led = 17
button = 27
[box]
claim_code = "a code of mine, and long"
watchdog = false
`

func memoryIn(dir string) machine.RecordFile {
	return machine.RecordFile{Path: filepath.Join(dir, filepath.Base(memoryFile.Path)), Format: memoryFile.Format}
}

func writeCard(t *testing.T, dir string) {
	s := parseSheet(settingsName, []byte(filledSheet))
	m, notes := memory{Name: "attic-2", Strikes: 1, Ended: "the watchdog"}.take(s)
	scrubbed, unscrubbed := s.scrubbed()
	saved, err := json.Marshal(m)
	if err := errors.Join(err, unscrubbed, memoryIn(dir).Save(saved), os.WriteFile(filepath.Join(dir, settingsName), scrubbed, 0o600)); err != nil || notes != nil {
		t.Fatal(err, notes)
	}
}

func readCard(t *testing.T, dir string) []string {
	var m memory
	saved, lost := memoryIn(dir).Load()
	file, err := os.ReadFile(filepath.Join(dir, settingsName))
	if err := errors.Join(err, lost, json.Unmarshal(saved, &m)); err != nil {
		t.Fatal(err)
	}
	next, notes := m.take(parseSheet(settingsName, file))
	if notes != nil {
		t.Error(notes)
	}
	return append(releasetest.Values(t, "init", m), releasetest.Values(t, "with the file", next.Settings)...)
}

func TestEveryReleasesCardOpens(t *testing.T) {
	releasetest.Stored(t, "card", writeCard, map[string]releasetest.Reader{"card": readCard})
}
