package articletest

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

// Certificate gives a name to a key for a year from issued (UN-RFC 0019 section 5.1). The members of fields are laid over it before it is signed.
func Certificate(t testing.TB, registrar keys.Private, name string, holder keys.Public, serial int, issued time.Time, fields string) string {
	t.Helper()
	if fields != "" {
		fields = "," + fields
	}
	v, err := canon.Parse(fmt.Appendf(nil, `{"v":1,"kind":"registered","name":%q,"key":%q,"serial":%d,"issued":%q,"expires":%q,"registrar":%q%s}`,
		name, holder, serial, issued.UTC().Format(time.RFC3339), issued.UTC().AddDate(0, 0, 365).Format(time.RFC3339), registrar.Public(), fields))
	if err != nil {
		t.Fatal(err)
	}
	return string(v.With("sig", canon.String(registrar.Sign("UNSEENET-NAME-CERT-1", v.Canonical()).String())).Canonical())
}

// Naming is the member of a vault that trusts a registrar, and has read those certificates in its group.
func Naming(registrar keys.Public, certificates ...string) string {
	var list []canon.Value
	for _, text := range certificates {
		list = append(list, canon.String(text))
	}
	return fmt.Sprintf(`"naming":{"names":{"registrars":[%q],"certs":%s}}`, registrar, canon.Array(list...).Canonical())
}
