package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// maxPassphrase is in octets, and as much as a terminal takes in one line.
const maxPassphrase = 4096

// askPassphrase reads from the terminal without echo, or one line of a pipe.
func askPassphrase(cmd *cobra.Command, prompt string) (string, error) {
	read := func() (string, error) { return readLine(cmd.InOrStdin()) }
	if fd, ok := terminal(cmd); ok {
		state, err := term.GetState(fd)
		if err != nil {
			return "", fmt.Errorf("the terminal cannot be read: %w", err)
		}
		defer func() { _ = term.Restore(fd, state) }() // after Ctrl-C, echo would stay off
		read = func() (string, error) {
			typed, err := term.ReadPassword(fd)
			return string(typed), err
		}
	}
	cmd.PrintErr(prompt)
	defer cmd.PrintErrln()

	var passphrase string
	done := make(chan error, 1)
	go func() {
		var err error
		passphrase, err = read()
		done <- err
	}()
	select {
	case <-cmd.Context().Done():
		return "", fmt.Errorf("no passphrase was given: %w", cmd.Context().Err())
	case err := <-done:
		if errors.Is(err, io.EOF) {
			return "", errors.New("there is no terminal or pipe to read a passphrase from")
		}
		return passphrase, err
	}
}

func terminal(cmd *cobra.Command) (fd int, ok bool) {
	file, ok := cmd.InOrStdin().(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// readLine takes no octet past the line's end, which may be the answer to the next prompt.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for octet := make([]byte, 1); len(line) <= maxPassphrase; line = append(line, octet[0]) {
		_, err := io.ReadFull(r, octet)
		if errors.Is(err, io.EOF) && len(line) > 0 || err == nil && octet[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("a passphrase has %d octets at most", maxPassphrase)
}

// namedPassphrase comes from variable or a prompt. It has a new one typed twice, since a slip would show only when it is too late.
func namedPassphrase(cmd *cobra.Command, prompt, variable string, isNew bool) (string, error) {
	if passphrase := os.Getenv(variable); passphrase != "" {
		return passphrase, nil
	}
	passphrase, err := askPassphrase(cmd, prompt)
	if err != nil {
		return "", fmt.Errorf("%w; set %s, or run this in a terminal", err, variable)
	}
	if _, typed := terminal(cmd); !typed || !isNew {
		return passphrase, nil
	}
	again, err := askPassphrase(cmd, "The same again: ")
	if err == nil && again != passphrase {
		err = errors.New("the two passphrases differ; run the command again")
	}
	return passphrase, err
}
