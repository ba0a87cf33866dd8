package interop_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/machine"
)

// outcomeOf gives all that a command printed, and its exit status.
func outcomeOf(cmd *exec.Cmd) (string, int) {
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

// statusIs waits until the status command has the exit status and the words. It is given no passphrase.
func statusIs(t *testing.T, dir string, exit int, words string, flags ...string) (output string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("status said:\n%s", output)
		}
	}()
	rig.Eventually(t, fmt.Sprintf("status says %q with exit status %d", words, exit), time.Minute, func() bool {
		cmd := rig.Box(t, append([]string{"status", "--data", dir}, flags...)...)
		cmd.Env = []string{}
		var got int
		output, got = outcomeOf(cmd)
		return got == exit && strings.Contains(output, words)
	})
	return output
}

func TestStatusOfABareBoxAndAStoppedOne(t *testing.T) {
	t.Parallel()
	source := rig.StartBox(t, rig.Node{Config: articletest.CheapNode})
	plantGroup(t, source.Addr, "alt.garden", "")
	source.Stop()
	box := rig.StartBox(t, rig.Node{Config: fmt.Sprintf("%s[network]\nsources = [%q]\n", articletest.CheapNode, source.Addr)})
	statusIs(t, box.Dir, 4, "0 working, 0 waiting, 1 failing")
	rig.StartBox(t, source.Node)
	textHolds(t, statusIs(t, box.Dir, 0, "2 articles, 1 group"), "All is well.", "1 working") // all is well while it fills, too

	box.Stop()
	before := folderDigest(t, box.Dir)
	textHolds(t, statusIs(t, box.Dir, 3, "The box is not running."), "this same --data")
	statusIs(t, box.Dir, 3, `"code": "stopped"`, "--json")
	if folderDigest(t, box.Dir) != before {
		t.Error("status changed the folder")
	}
	statusIs(t, filepath.Join(box.Dir, "nowhere"), 1, "there is no box in")

	box.Tor, box.Env = true, []string{"PATH=/nowhere"}
	textHolds(t, statusIs(t, rig.StartBox(t, box.Node).Dir, 1, "is not installed"), "not connected")
}

func TestStatusOfABoxThatIsNotSetUpOrLocked(t *testing.T) {
	t.Parallel()
	page := rig.FreeAddr(t)
	box := rig.StartBox(t, rig.Node{Args: []string{"--http", page}})
	statusIs(t, box.Dir, 1, "has not joined the network yet")
	box.Stop()
	locked := rig.Box(t, "run", "--no-tor", "--data", box.Dir, "--listen", box.Addr, "--http", page)
	locked.Env = []string{}
	startUntil(t, locked, "page is at")
	statusIs(t, box.Dir, 1, "The box is locked.")
}

func TestToolsGetWhatIsDescribedForAToken(t *testing.T) {
	t.Parallel()
	box, page, _ := startWithPage(t)
	group := plantGroup(t, box.Addr, "alt.garden", "")
	made, _ := rig.Send(t, page.owner, page.base+"/settings/access", url.Values{"name": {"dashboard"}})
	token := regexp.MustCompile(`copy[^>]*>([^<]+)<`).FindStringSubmatch(made)[1]
	get := func(path, token string, want int) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, page.base+path, nil)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		answer, err := rig.Visitor(t).Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		body, _ := io.ReadAll(answer.Body)
		if answer.StatusCode != want {
			t.Fatalf("%s: %s\n%s", path, answer.Status, body)
		}
		return string(body)
	}
	// A node that is slow to give its figures is told of without them.
	withFigures := func(path, figure string) (answer string) {
		rig.Eventually(t, path+" has "+figure, time.Minute, func() bool {
			answer = get(path, token, http.StatusOK)
			return strings.Contains(answer, figure)
		})
		return answer
	}
	doc, err := openapi3.NewLoader().LoadFromData([]byte(get("/api/v1/openapi.json", token, http.StatusOK)))
	if err != nil {
		t.Fatal(err)
	}
	for path := range doc.Paths.Map() {
		get(path, "", http.StatusUnauthorized)
		textLacks(t, get(path, token, http.StatusOK), "garden", group[len(group)-16:], box.Addr, box.Dir, shownKey(t, box.Dir))
	}
	for _, answer := range []string{withFigures("/api/v1/status", `"articles"`), statusIs(t, box.Dir, 0, `"articles": 2`, "--json")} {
		var status map[string]any // as the validator wants it
		if err := json.Unmarshal([]byte(answer), &status); err != nil {
			t.Fatal(err)
		}
		if err := doc.Components.Schemas["Status"].Value.VisitJSON(status); err != nil || status["node"] == nil {
			t.Errorf("%v in %s", err, answer)
		}
	}
	metrics := withFigures("/metrics", "\nunseenet_articles 2\n")
	textHolds(t, metrics, "\nunseenet_articles_taken_total 2\n", `unseenet_health{level="well"} 1`)
	if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func textLacks(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%s", word, text)
		}
	}
}

func TestDoctorNamesEachProblemChangesNothingAndGivesNothingAway(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{Dir: filepath.Join(t.TempDir(), "s3cret"), Config: articletest.CheapNode})
	listen := rig.FreeAddr(t)
	doctor := func(exit int, flags []string, lines ...string) {
		t.Helper()
		var output string
		var got int
		rig.Eventually(t, "the node answers the doctor in time", time.Minute, func() bool {
			cmd := rig.Box(t, append([]string{"doctor", "--data", box.Dir, "--listen", listen, "--http", "off"}, flags...)...)
			cmd.Env = []string{"PATH=/nowhere"}
			output, got = outcomeOf(cmd)
			return !strings.Contains(strings.Join(strings.Fields(output), " "), "does not answer")
		})
		if got != exit {
			t.Errorf("the exit status is %d:\n%s", got, output)
		}
		textHolds(t, strings.Join(strings.Fields(output), " "), lines...)
		textLacks(t, output, "s3cret", "127.0.0.1:", os.TempDir())
	}
	doctor(0, nil, "ok Folder", "ok Keys Both copies are intact, and locked", "- Tor The box runs without.", "ok Box All is well.")
	box.Stop()
	noTor := []string{"--no-tor"}
	doctor(0, noTor, "- Settings They are sealed", "ok Disk", "ok Clock", "ok Node port", "- Box It is not running.")
	doctor(1, []string{"--config", scratchFile(t, "")}, "PROBLEM Tor The program tor is missing. Install it", "PROBLEM Network No network port has a link. Check the cable")
	doctor(1, []string{"--no-tor", "--config", scratchFile(t, "[[peer]]\nname = 's3cret'\narchive = 's3cret'\naddress = 's3cret:119'\n")}, "PROBLEM Settings They have a mistake, first in line 3.")
	doctor(1, []string{"--no-tor", "--config", "s3cret.toml"}, "PROBLEM Settings The file of --config cannot be read.")
	doctor(0, []string{"--no-tor", "--listen", "s3cret.example:119"}, "- Node port It has a host name")

	taken, err := net.Listen("tcp", listen)
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	saved := machine.RecordFile{Path: filepath.Join(box.Dir, "dates", "clock"), Format: clock.Format}
	if err := saved.Save([]byte(time.Now().UTC().AddDate(1, 0, 0).Format(time.RFC3339))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ damaged, says string }{{"keys", "note Keys One of the two copies"}, {"keys.copy", "PROBLEM Keys Neither copy"}} {
		if err := os.WriteFile(filepath.Join(box.Dir, c.damaged), []byte("dust"), 0o600); err != nil {
			t.Fatal(err)
		}
		before := folderDigest(t, box.Dir)
		doctor(1, noTor, c.says, "PROBLEM Clock", "clock --confirm", "is in use by another program. Stop that, or give --listen another port.")
		if folderDigest(t, box.Dir) != before {
			t.Error("doctor changed the folder")
		}
	}

	box.Dir, listen = filepath.Join(box.Dir, "s3cret", "new"), rig.FreeAddr(t)
	doctor(0, noTor, "note Folder It holds no box", "ok Settings", "ok Disk")
	if _, err := os.Stat(filepath.Dir(box.Dir)); err == nil {
		t.Error("doctor made a folder")
	}
}
