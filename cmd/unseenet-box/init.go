package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

// becomeInit does not return to a process that the kernel started as /init. The first process of a container has another name.
func becomeInit() {
	if os.Getpid() == 1 && os.Args[0] == "/init" {
		fmt.Fprintln(os.Stderr, "unseenet-box:", appliance.Init())
		os.Exit(1)
	}
}

func noticeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    appliance.NoticeCommand,
		Short:  "Say why the firmware cannot start (started by init)",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return appliance.ServeNotice(cmd.Context(), cmd.InOrStdin())
		},
	}
}
