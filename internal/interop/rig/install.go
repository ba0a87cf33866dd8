package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Install runs one of the install scripts, and keeps the folder that it prints in a variable of the
// environment. It comes first in a TestMain, before Main or Isolate takes the network away.
func Install(script, variable string) {
	if os.Getenv(variable) != "" {
		return
	}
	programs, err := output(exec.Command("sh", "-c", `"$(dirname "$(go env GOMOD)")/scripts/$0"`, script))
	if err == nil {
		err = os.Setenv(variable, strings.TrimSpace(programs))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		os.Exit(1)
	}
}
