package desk

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
)

func FuzzPairingFile(f *testing.F) {
	f.Add(fmt.Appendf(nil, `{"v":1,"pairings":[{"id":"x","secret":"%043d=","stay":true},{"id":"y","secret":"AA=="}]}`, 0))
	f.Add([]byte(`{"v":2}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		halves, err := parseHalves(content)
		if err != nil {
			return
		}
		for _, h := range halves {
			if len(h.Secret) != 32 {
				t.Fatalf("a secret has %d octets", len(h.Secret))
			}
		}
		written, _ := json.Marshal(pairingFile{pairingVersion, halves})
		if again, err := parseHalves(written); err != nil || !reflect.DeepEqual(again, halves) {
			t.Fatalf("%s is read back as %v, %v", written, again, err)
		}
	})
}
