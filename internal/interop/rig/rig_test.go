package rig_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestOnlyLoopbackIsInSight(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil || len(interfaces) != 1 || interfaces[0].Flags&net.FlagUp == 0 {
		t.Fatalf("interfaces: %v, %v", interfaces, err)
	}
}

func TestOrphansAreReaped(t *testing.T) {
	orphan := strings.TrimSpace(rig.Run(t, exec.Command("sh", "-c", "true & echo $!")))
	rig.Eventually(t, "the orphan is gone", time.Minute, func() bool {
		_, err := os.Stat("/proc/" + orphan)
		return err != nil
	})
}

func TestANodeStartsAgainWhereItWas(t *testing.T) {
	first := rig.StartReference(t, rig.Node{Config: "[node]\nmin_pow = 6\n", Env: []string{"HOME", "MARK=set"}})
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", first.Pid()))
	if env := "\x00" + string(environ); err != nil || strings.Contains(env, "\x00HOME=") || !strings.Contains(env, "\x00MARK=set\x00") {
		t.Errorf("HOME should be unset and MARK set (%v)", err)
	}
	first.Kill()
	if conn, err := net.Dial("tcp", first.Addr); err == nil {
		conn.Close()
		t.Fatal("a killed node answers")
	}
	second := rig.StartReference(t, first.Node)
	if second.Addr != first.Addr || second.Dir != first.Dir {
		t.Errorf("started again as %+v, not %+v", second.Node, first.Node)
	}
}
