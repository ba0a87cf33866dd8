// Command demo starts a box with cheap postage, fills it with a few groups, makes
// a sample stick, and says what to try. It is what `make demo` runs.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/onntp"
)

const settings = "[node]\nname = \"demo\"\nmin_pow = 6\nmin_ripe = \"-\"\nrequire_peer_auth = false\n"

type demo struct {
	binary, dir string
	// node and page are where the box is asked to listen, and then where it does.
	node, page string
}

func main() {
	var d demo
	flag.StringVar(&d.dir, "dir", "demo", "the folder for the box and the stick")
	flag.StringVar(&d.node, "listen", "127.0.0.1:1119", "the node's address")
	flag.StringVar(&d.page, "http", "127.0.0.1:8119", "the page's address")
	flag.Parse()
	d.binary = flag.Arg(0)
	err := errors.New("give the path of the built unseenet-box, or use: make demo")
	if flag.NArg() == 1 {
		err = d.run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (d *demo) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// `go run` does not pass SIGTERM on, and would leave the demo running.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGTERM), 0, 0, 0); err != nil {
		return err
	}
	box, err := d.start(ctx)
	if err != nil {
		return err
	}
	if err = d.furnish(ctx); err != nil {
		stop()
	}
	if waitErr := box.Wait(); !box.ProcessState.Success() {
		err = errors.Join(err, fmt.Errorf("the box ended: %w", waitErr))
	}
	return err
}

// start returns once the box says that it listens. Trying the port instead could fill some other node.
func (d *demo) start(ctx context.Context) (*exec.Cmd, error) {
	config := filepath.Join(d.dir, "node.toml")
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return nil, err
	}
	if _, err := os.Stat(config); err != nil {
		if err := os.WriteFile(config, []byte(settings), 0o600); err != nil {
			return nil, err
		}
	}
	box := exec.CommandContext(ctx, d.binary, "run", "--no-tor", "--data", d.data(), "--config", config, "--listen", d.node, "--http", d.page)
	box.Cancel = func() error { return box.Process.Signal(syscall.SIGTERM) }
	// The user's own passphrase must not lock the demo.
	box.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "UNSEENET_") })
	box.Stderr = os.Stderr
	output, err := box.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := box.Start(); err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if url, ok := strings.CutPrefix(line, "The box's page is at "); ok {
			d.page = url
		} else if strings.HasPrefix(line, "http://") { // the link that claims a new box
			d.page = line
		} else if address, ok := strings.CutPrefix(line, "ONNTP listening on "); ok {
			d.node = address
			go func() { _, _ = io.Copy(os.Stdout, output) }()
			return box, nil
		}
	}
	_ = box.Wait() // it has said why
	return nil, fmt.Errorf("the box did not start. For other ports: go run ./internal/demo -listen 127.0.0.1:2119 -http 127.0.0.1:9119 %s", d.binary)
}

func (d *demo) data() string  { return filepath.Join(d.dir, "box") }
func (d *demo) stick() string { return filepath.Join(d.dir, "stick") }
func (d *demo) vault() string { return filepath.Join(d.stick(), "Unseenet", "data", "unseenet.vault") }

// furnish adds what is missing, so that a second run keeps what was done in the first.
func (d *demo) furnish(ctx context.Context) error {
	client, err := onntp.Dial(ctx, onntp.Direct, d.node, time.Minute)
	if err != nil {
		return err
	}
	defer client.Close()
	p := poster{ctx, client, time.Now()}
	if err := p.fillGroups(); err != nil {
		return err
	}
	about := fmt.Sprintf("It is the one from last time; remove %s before a start to get a new one.", d.stick())
	if _, err := os.Stat(d.vault()); err != nil {
		if err := p.makeStick(d.vault(), d.node); err != nil {
			return err
		}
		about = "Its inbox expires in a month, and its owner has added a group and a contact on another device."
	}
	fmt.Printf(`The demo box is running. In another terminal, in this folder, try these.

Open its page, and set it up if it is new:
  %[1]s

Dock the sample stick. %[2]s
  export UNSEENET_PASSPHRASE=%[3]s
  %[4]s dock %[5]s --node %[6]s --data %[7]s

Get the Python client, unless you have it. It goes into .cache/, and needs Python 3.11 or later.
  export PATH="$(scripts/install-reference):$PATH"

Read and post with it, then look at the page again.
Read first: that is how the client learns that the postage is cheap.
  unseenet --vault %[8]s read %[9]s
  unseenet --vault %[8]s post %[9]s --subject Hello --body 'My first post'

Ctrl-C stops the box.
`, d.page, about, passphrase, d.binary, d.stick(), d.node, d.data(), d.vault(), groupID(welcome))
	return nil
}
