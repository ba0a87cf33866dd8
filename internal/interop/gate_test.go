package interop_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// gateAsk takes headers as names and values in turn, and follows redirects.
func gateAsk(t *testing.T, visitor *http.Client, method, address, form string, headers ...string) (status int, page string) {
	t.Helper()
	request, err := http.NewRequest(method, address, strings.NewReader(form))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := visitor.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestPageIsClaimedOnlyUnderTheBoxsOwnNameAndShowsStrangersNothing(t *testing.T) {
	t.Parallel()
	address := rig.FreeAddr(t)
	base, stranger := "http://"+address, rig.Visitor(t)
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode + "name = '<b>attic</b>'\n", Args: []string{"--http", address}})
	group := plantGroup(t, box.Addr, "alt.garden", "") // the node serves this machine before the claim
	if status, _ := gateAsk(t, stranger, "POST", base+"/claim/wait", "", "Host", "other.example", "Origin", "http://other.example"); status != 403 {
		t.Errorf("under a foreign name: %d", status)
	}
	private := regexp.MustCompile(`ed25519:|\.onion|attic|garden|` + regexp.QuoteMeta(box.Addr))
	showsNothing := func() {
		for _, path := range []string{"/", "/claim", "/claim/wait", "/login", "/setup", "/setup/restore", "/connect", "/read/", "/settings", "/settings/file", "/sticks", "/me/", "/metrics", "/api/v1/status"} {
			if _, page := gateAsk(t, stranger, "GET", base+path, ""); private.MatchString(page) {
				t.Errorf("%s shows a stranger %s", path, private.FindString(page))
			}
		}
	}
	showsNothing()
	owner := box.Claim(t)
	showsNothing()
	_, page := gateAsk(t, owner, "GET", base+"/settings/file", "")
	textHolds(t, page, "&lt;b&gt;attic")

	for origin, want := range map[string]int{"https://other.example": 403, base: 200} {
		if status, _ := gateAsk(t, owner, "POST", base+"/settings/access", "name="+origin, "Origin", origin); status != want {
			t.Errorf("from %s: %d", origin, status)
		}
	}
	if _, page := gateAsk(t, owner, "GET", base+"/settings/access", ""); strings.Contains(page, "other.example") || !strings.Contains(page, base) {
		t.Errorf("the tokens:\n%s", page)
	}
	rig.Send(t, owner, base+"/settings/access/reading", url.Values{"reading": {"open"}})
	name, _, _ := strings.Cut(group, "@")
	_, page = gateAsk(t, stranger, "GET", base+"/", "")
	textHolds(t, page, name)
}

func TestAForgottenPasswordCostsNoArticle(t *testing.T) {
	t.Parallel()
	address := rig.FreeAddr(t)
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Args: []string{"--http", address}})
	base, group := "http://"+address, plantGroup(t, box.Addr, "alt.garden", "")
	box.Claim(t)
	box.Kill()
	rig.AwaitClosed(t, box.Addr) // its child holds the folder too
	boxRefuses(t, rig.Box(t, "claim", "--data", box.Dir), "not running", "start it")

	box = rig.StartBox(t, box.Node)
	v := rig.Visitor(t)
	link, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(rig.Run(t, rig.Box(t, "claim", "--data", box.Dir))))
	if err != nil {
		t.Fatal(err)
	}
	rig.Send(t, v, base+link.Path, link.Query())
	rig.Send(t, v, base+"/claim/password", url.Values{"password": {"a new password"}, "again": {"a new password"}})
	rig.Send(t, rig.Visitor(t), base+"/login", url.Values{"password": {"a new password"}})
	if _, err := readerOf(t, box.Addr).Group(group); err != nil || strings.Contains(box.Output(), "key=") {
		t.Errorf("%v, and a box with an owner printed:\n%s", err, box.Output())
	}
}

func TestPageServesTheHomesNetworkOverTLSOnPorts80And443(t *testing.T) {
	t.Parallel()
	host, phone := rig.LANHost(t), rig.Visitor(t)
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Args: []string{"--http", "0.0.0.0:80"}})
	var key []string
	rig.Eventually(t, "the box prints a link for other machines", time.Minute, func() bool {
		key = regexp.MustCompile(`https://` + host + `:80/claim\?key=(\w+)`).FindStringSubmatch(box.Output())
		return key != nil
	})
	if status, _ := gateAsk(t, phone, "POST", "http://"+host+"/claim", "key="+key[1]); status != 403 {
		t.Errorf("without TLS: %d", status)
	}
	rig.SetUp(t, "https://"+host+":80", url.Values{"key": {key[1]}})

	box.Stop()
	box = rig.StartBox(t, box.Node)
	response, err := phone.Get("http://" + host + "/settings")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	textHolds(t, response.Request.URL.String(), "https://"+host+"/login")
	fingerprint := fmt.Sprintf("% X", sha256.Sum256(response.TLS.PeerCertificates[0].Raw))
	textHolds(t, string(page), fingerprint)
	textHolds(t, box.Output(), fingerprint)
}
