package interop_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

const noNodePassphrase = "UNSEENET_NODE_PASSPHRASE="

// boxWith prepares a run of the box with further variables, which replace the rig's.
func boxWith(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := rig.Box(t, args...)
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// boxRefuses runs a command that must fail by itself, with each of the words in its message.
func boxRefuses(t *testing.T, cmd *exec.Cmd, words ...string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() < 1 {
		t.Errorf("%s was not refused: %v", cmd, err)
	}
	textHolds(t, stderr.String(), words...)
}

func textHolds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%s", word, text)
		}
	}
}

// logSays waits for the words, which a box may print after it has shown the same elsewhere.
func logSays(t *testing.T, box *rig.Process, words ...string) {
	t.Helper()
	for _, word := range words {
		rig.Eventually(t, fmt.Sprintf("the box prints %q", word), time.Minute, func() bool { return strings.Contains(box.Output(), word) })
	}
}

func shownKey(t *testing.T, dir string) string {
	t.Helper()
	return strings.TrimSpace(rig.Run(t, rig.Box(t, "run", "--data", dir, "--show-key")))
}

func scratchFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "node.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// folderDigest changes with any name, mode, time or octet in a folder.
func folderDigest(t *testing.T, dir string) string {
	t.Helper()
	var digest strings.Builder
	if err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			data, _ := os.ReadFile(path) // a folder has none
			fmt.Fprintf(&digest, "%s %v %v %x\n", path, info.Mode(), info.ModTime(), sha256.Sum256(data))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return digest.String()
}

func readerOf(t *testing.T, address string) *onntp.Client {
	t.Helper()
	client, err := onntp.Dial(t.Context(), onntp.Direct, address, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// plantGroup makes a group with one post.
func plantGroup(t *testing.T, address, name, fields string) (group string) {
	t.Helper()
	owner, client := articletest.Key("owner"), readerOf(t, address)
	manifest := articletest.Manifest(t, owner, name, time.Now(), fields)
	for _, raw := range [][]byte{manifest.Raw, articletest.Post(t, owner, manifest.Group, time.Now(), "A post").Raw} {
		if err := client.Post(raw); err != nil {
			t.Fatal(err)
		}
	}
	return manifest.Group
}

// referenceUser gives the reference client's command line, for a new person who has made a group on a node.
func referenceUser(t *testing.T, address string) (unseenet func(args ...string) string, group string) {
	t.Helper()
	vault := filepath.Join(t.TempDir(), "vault")
	unseenet = func(args ...string) string {
		t.Helper()
		return rig.Run(t, rig.Reference(t, "unseenet", append([]string{"--vault", vault}, args...)...))
	}
	unseenet("id-new", "ada")
	unseenet("node-add", address)
	return unseenet, regexp.MustCompile(`alt\.home@[a-z2-7]{16}`).FindString(unseenet("--json", "group-create", "alt.home", "--min-pow", "6"))
}

// pasted prepares a shell in a folder, with the reference client on its path.
func pasted(t *testing.T, dir, script string) *exec.Cmd {
	t.Helper()
	client, shell := rig.Reference(t, "unseenet"), exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = dir, append(client.Env, "PATH="+filepath.Dir(client.Path)+":"+os.Getenv("PATH"))
	return shell
}

// startUntil starts a command, and gives its output once that holds the words.
func startUntil(t *testing.T, cmd *exec.Cmd, words string) string {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var said []byte
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		if t.Failed() {
			t.Logf("%s said:\n%s", cmd, said)
		}
	})
	rig.Eventually(t, fmt.Sprintf("%s says %q", cmd, words), time.Minute, func() bool {
		said, _ = os.ReadFile(output.Name())
		return bytes.Contains(said, []byte(words))
	})
	return string(said)
}
