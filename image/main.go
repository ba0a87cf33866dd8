// Command image builds the SD card's image, and the slot that an update is made from. See docs/firmware/image.md.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/semver"
)

type options struct {
	out, keys, version, piFirmware, binary, overlay string
	packages, buildroot, board, wifiFirmware        string
	quick, plain, slotOnly                          bool
	cache                                           cache
	// date is the release's, in seconds since 1970. The box takes no earlier time for true.
	date int64
}

func main() {
	if err := command().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use: "image", Short: "Build the SD card's image for the Raspberry Pi Zero 2 W, 3 and 4",
		Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(); err != nil {
				return err
			}
			return o.build(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.out, "out", "dist", "write into this `folder`")
	flags.StringVar(&o.keys, "keys", "", "pin the release keys in this `file`; without it the box's owner may add one")
	flags.StringVar(&o.version, "version", "", "the release's `version` (default: the source's)")
	flags.StringVar(&o.piFirmware, "pi-firmware", "", "take the Pi's own firmware from this `folder`, not from Debian")
	flags.StringVar(&o.wifiFirmware, "wifi-firmware", "", "add the firmware of the Zero 2 W's 43436 Wi-Fi chip from this `folder`")
	flags.StringVar(&o.binary, "binary", "", "take the box's arm64 program from this `file`, and build none")
	flags.StringVar(&o.overlay, "overlay", "", "lay this `folder`'s files over the initramfs")
	flags.StringVar((*string)(&o.cache), "cache", ".cache/image", "keep packages in this `folder`")
	flags.BoolVar(&o.quick, "quick", false, "for tests: use the last build's packages, skip xz, and write the kernel and initrd too")
	flags.BoolVar(&o.plain, "plain", false, "skip xz")
	flags.BoolVar(&o.slotOnly, "slot-only", false, "write only what an update is made from")
	flags.StringVar(&o.packages, "packages", "", "take the packages' versions from this `list` of an earlier build")
	flags.StringVar(&o.buildroot, "buildroot", "", "take the system from this output `folder` of Buildroot's, not from Debian")
	flags.StringVar(&o.board, "board", "rpi-arm64", "the `name` that an update must bear to be installed")
	cmd.MarkFlagsMutuallyExclusive("buildroot", "packages")
	cmd.MarkFlagsMutuallyExclusive("buildroot", "pi-firmware")
	cmd.MarkFlagsMutuallyExclusive("buildroot", "wifi-firmware")
	return cmd
}

// complete fills in what was left out.
func (o *options) complete() error {
	source, err := os.ReadFile("appliance/appliance.go")
	if err != nil {
		return errors.New("this is not the top of unseenet-box's source: go there, and run `make image`")
	}
	// Read and not imported, or the whole box would be compiled for the host as well.
	if found := regexp.MustCompile(`\bVersion = "(.*)"`).FindSubmatch(source); o.version == "" && found != nil {
		o.version = string(found[1])
	}
	// Canonical fills in what 1.2 lacks, and drops what follows a +.
	if semver.Canonical("v"+o.version) != "v"+o.version {
		return fmt.Errorf("%q is not a version that a box can compare: write it like 1.2.3 or 1.2.3-rc.1", o.version)
	}
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`).MatchString(o.board) {
		return fmt.Errorf("--board %q: write it in small letters, digits and hyphens", o.board)
	}
	if o.date, err = releaseDate(); err != nil {
		return err
	}
	dir, err := filepath.Abs(string(o.cache))
	o.cache = cache(dir)
	return err
}

// releaseDate is SOURCE_DATE_EPOCH, or else the date of the last commit.
func releaseDate() (int64, error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		committed, err := exec.Command("git", "log", "-1", "--format=%ct").Output()
		if err != nil {
			return 0, errors.New("git cannot tell the source's date: set SOURCE_DATE_EPOCH to it, in seconds since 1970")
		}
		text = strings.TrimSpace(string(committed))
	}
	date, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("SOURCE_DATE_EPOCH is %q: set it to the source's date, in seconds since 1970", text)
	}
	return int64(date), nil
}
