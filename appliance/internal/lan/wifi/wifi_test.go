package wifi

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const wrongKey = `<3>CTRL-EVENT-SSID-TEMP-DISABLED id=1 ssid="home" auth_failures=1 duration=10 reason=WRONG_KEY`

// supplicant is at its worst: it tries only when it is told to, and after a failure only once that is forgiven.
type supplicant struct {
	heard chan string
	ended chan error

	mu sync.Mutex
	// air is what an attempt meets: nothing, "COMPLETED", or an event.
	air, phase    string
	shunned, deaf bool
	said          []string
	state         State
}

func startSupplicant(ctx context.Context) *supplicant {
	s := &supplicant{heard: make(chan string, 64), ended: make(chan error, 1), phase: "SCANNING"}
	go func() {
		s.ended <- watch(ctx, s.hear, s.heard, Searching, func(state State) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.state = state
		})
	}()
	return s
}

func (s *supplicant) hear(command string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.said = append(s.said, command); {
	case s.deaf:
	case command == "STATUS":
		s.heard <- "ssid=wpa_state=COMPLETED\nwpa_state=" + s.phase + "\naddress=02:00:00:00:00:07\n"
	case command == "DISABLE_NETWORK all":
		s.shunned = false
	case command != "REASSOCIATE" || s.shunned || s.air == "":
	case s.air == "COMPLETED":
		s.phase = s.air
		s.heard <- "<3>CTRL-EVENT-CONNECTED - Connection to 02:00:00:00:01:00 completed"
	default:
		s.shunned = true
		s.heard <- s.air
	}
}

func (s *supplicant) pass(d time.Duration, air string) State {
	s.mu.Lock()
	if s.air, s.said = air, nil; air != "COMPLETED" {
		s.phase = "SCANNING"
	}
	s.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func TestItTellsRefusalFromDistanceAndRejoinsAfterEither(t *testing.T) {
	for _, refusal := range []string{wrongKey, "<3>CTRL-EVENT-AUTH-REJECT 02:00:00:00:01:00 auth_type=3 auth_transaction=2 status_code=1"} {
		synctest.Test(t, func(t *testing.T) {
			s := startSupplicant(t.Context())
			for i, step := range []struct {
				time time.Duration
				air  string
				want State
			}{
				{time.Minute, "", Searching}, {30 * time.Second, refusal, Refused}, {3 * time.Minute, refusal, Refused}, {90 * time.Second, "", Searching},
				{time.Minute, refusal, Refused}, {30 * time.Second, "COMPLETED", Joined}, {time.Hour, "COMPLETED", Joined},
				{9 * time.Minute, "", Searching}, {30 * time.Second, "COMPLETED", Joined},
			} {
				if got := s.pass(step.time, step.air); got != step.want {
					t.Fatalf("step %d: %v, want %v", i, got, step.want)
				}
				if step.time == time.Hour && slices.ContainsFunc(s.said, func(c string) bool { return c != "STATUS" }) {
					t.Error("a good connection was disturbed")
				}
			}
			if !slices.Contains(s.said, "SET ps 0") {
				t.Error("the radio may still save power")
			}
		})
	}
}

func TestASupplicantThatIsDeafOrFindsNothingIsReplaced(t *testing.T) {
	for want, after := range map[error]time.Duration{errSilent: silentLimit, errFruitless: startAfresh} {
		synctest.Test(t, func(t *testing.T) {
			s, began := startSupplicant(t.Context()), time.Now()
			s.mu.Lock()
			s.deaf = errors.Is(want, errSilent)
			s.mu.Unlock()
			if err := <-s.ended; !errors.Is(err, want) || time.Since(began) != after {
				t.Errorf("%v after %v, want %v", err, time.Since(began), want)
			}
		})
	}
}

func TestTheKeyIsThatOfTheStandard(t *testing.T) {
	config, _ := Network{SSID: "IEEE", Password: "password"}.config() // IEEE 802.11 annex J.4.2
	if !strings.Contains(config, "\npsk=f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e\n") {
		t.Error(config)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("x\"\n}\nnetwork={", "\"#\nctrl_interface=/")
	f.Add("open", "")
	line := regexp.MustCompile(`^((ssid|psk|sae_password)=[0-9a-f]*|key_mgmt=[A-Z0-9 -]+|[a-z0-9_]+=[12]|ctrl_interface=\.|network=\{|\}|)$`)
	f.Fuzz(func(t *testing.T, ssid, password string) {
		config, err := Network{SSID: ssid, Password: password, Hidden: true}.config()
		if err != nil || slices.ContainsFunc(strings.Split(config, "\n"), func(l string) bool { return !line.MatchString(l) }) {
			t.Errorf("%v:\n%s", err, config)
		}
	})
}

func FuzzWatch(f *testing.F) {
	f.Add(wrongKey)
	f.Add("ssid=wpa_state=COMPLETED\nwpa_state=SCANNING\n")
	f.Add("<3>Trying to associate with SSID '\nwpa_state=COMPLETED\n'")
	f.Fuzz(func(t *testing.T, message string) {
		ctx, stop := context.WithCancel(t.Context())
		heard := make(chan string)
		go func() {
			heard <- message
			stop()
		}()
		_ = watch(ctx, func(string) {}, heard, Searching, func(State) {
			if strings.HasPrefix(message, "<") || !slices.Contains(strings.Split(message, "\n"), "wpa_state=COMPLETED") {
				t.Errorf("%q changed the state", message)
			}
		})
	})
}
