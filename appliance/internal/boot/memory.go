package boot

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"unseenet-box/internal/machine"
)

// memory is what init keeps on the data partition.
type memory struct {
	// Settings are the last that had no mistake.
	Settings settings `json:"settings"`
	// Name is the last that the box had on the home's network.
	Name string `json:"name"`
	// Code claims the box. OwnCode is true if the owner chose it, and then it is never shown.
	Code    string `json:"code"`
	OwnCode bool   `json:"own_code"`
	// Strikes counts the starts in a row that ended in a restart that nobody asked for, and Ended says why the last did.
	Strikes int    `json:"strikes"`
	Ended   string `json:"ended"`
}

const stillInForce = "Nothing in that file counts until it is mended, and the box goes on with the settings that it had."

// take gives the memory after a sheet was read, and notes for the owner. It took the sheet if there are none.
func (m memory) take(s sheet) (memory, []string) {
	if s.passwordKept {
		if s.LAN.WiFi.Password = m.Settings.LAN.WiFi.Password; s.LAN.WiFi.Password == "" && s.LAN.WiFi.Name != "" {
			s.fail(0, "[wifi] password is not one that this box has kept; type it in again")
		}
		if s.LAN.WiFi.Name == "" {
			s.LAN.WiFi.Password = ""
		}
	}
	if s.mistakes != nil {
		return m, append(slices.Clone(s.mistakes), stillInForce)
	}
	if m.Settings = s.settings; s.code != "" {
		m.Code, m.OwnCode = s.code, true
	}
	return m, nil
}

var memoryFile = machine.RecordFile{Path: systemDir + "/init", Format: "init 1"}

// recall tells whether this is the card's first start.
func (b *box) recall() (first bool) {
	saved, err := memoryFile.Load()
	var m memory
	if err == nil {
		err = json.Unmarshal(saved, &m)
	}
	first = errors.Is(err, fs.ErrNotExist)
	if err != nil && !first {
		b.note("The box has lost its name and the Wi-Fi password that it had kept (" + err.Error() + ").")
	}
	b.saved = saved
	b.change(func() { b.memory = m })
	return first
}

// remember writes only what has changed. What it cannot write holds until the next start.
func (b *box) remember(change func(*memory)) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	var m memory
	b.change(func() { change(&b.memory); m = b.memory })
	content, err := json.Marshal(m)
	switch {
	case err != nil || slices.Equal(content, b.saved):
		return err
	case !b.dataOpen.Load():
		return errors.New("the data partition is not open")
	}
	if err = memoryFile.Save(content); err != nil {
		say("%v", err)
		return err
	}
	b.saved = content
	return nil
}
