package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// zeroRadio has the files of the Zero 2 W's 43436 chip as Raspberry Pi publishes them, and the stem under which the driver
// asks for each. It takes the chip's two revisions for a 43430 and a 43430b0.
var zeroRadio = []struct{ published, asked string }{
	{"brcmfmac43436-sdio.bin", "brcmfmac43430b0"},
	{"brcmfmac43436-sdio.clm_blob", "brcmfmac43430b0"},
	{"brcmfmac43436-sdio.txt", "brcmfmac43430b0"},
	{"brcmfmac43436s-sdio.bin", "brcmfmac43430"},
	{"brcmfmac43436s-sdio.txt", "brcmfmac43430"},
}

// readWiFiFirmware reads those files from a folder, or from where RPi-Distro/firmware-nonfree or a Pi's /lib/firmware has
// them below it. Their names bear the board's, so that no other board gets them.
func readWiFiFirmware(dir string) (tree, *part, error) {
	for _, below := range []string{"debian/config/brcm80211/brcm", "debian/added-firmware/brcm", "brcm"} {
		if _, err := os.Stat(filepath.Join(dir, below, zeroRadio[0].published)); err == nil {
			dir = filepath.Join(dir, below)
		}
	}
	files := tree{}
	var all []byte
	for _, f := range zeroRadio {
		data, err := os.ReadFile(filepath.Join(dir, f.published))
		if err != nil || len(data) == 0 {
			return nil, nil, fmt.Errorf("%s is missing or empty: give the brcm folder of RPi-Distro/firmware-nonfree", f.published)
		}
		if strings.HasPrefix(http.DetectContentType(data), "text/html") {
			return nil, nil, fmt.Errorf("%s is a web page, saved in the firmware's place: fetch the file itself", f.published)
		}
		name := firmwareFolder + "brcm/" + f.asked + "-sdio.raspberrypi,model-zero-2-w" + filepath.Ext(f.published)
		files[name], all = file(data), append(all, data...)
	}
	return files, &part{name: "wifi-firmware", version: "-", sum: digest(all), licence: "LicenseRef-Synaptics (binary)", used: true}, nil
}
