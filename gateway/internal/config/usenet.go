package config

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/gateway/internal/usenet"
)

const maxCertificate = 16 << 10

// Usenet is the table of that name.
type Usenet struct {
	Section
	Server, TLS, User string
	// Certificate, in PEM, is trusted for the server in place of the system's authorities.
	Certificate string
	IHave       bool
	MaxPerRun   int
}

func usenetNetwork() Network {
	return Network{
		Name: "usenet", Title: "Usenet", Noun: "newsgroup", list: "groups", id: "name", counts: true,
		section: func(c *Config) *Section { return &c.Usenet.Section }, server: func(c *Config) string { return c.Usenet.Server },
		groupName: func(prefix, id, _ string) (string, error) { return usenet.GroupName(prefix, id) },
		read:      (*Config).readUsenet, lacks: (*Config).usenetLacks,
	}
}

func (c *Config) readUsenet(t *table, n Network) {
	u := &c.Usenet
	u.Server = "127.0.0.1:119"
	t.needed("server", &u.Server, `its address, like "news.example.org:563"`, usenet.CheckAddress)
	if on, isFlag := t.values["tls"].(bool); isFlag { // true leaves open which kind, and never allows none
		t.values["tls"] = string(usenet.Clear)
		if on {
			t.fault("tls", `must say which kind: "implicit" (port 563) or "starttls" (port 119)`)
		}
	}
	t.text("tls", &u.TLS, maxLine)
	u.TLS = strings.ToLower(u.TLS)
	t.usable("tls", u.CheckTLS())
	t.prose("certificate", &u.Certificate, maxCertificate)
	_, unfit := u.Roots()
	t.usable("certificate", unfit)
	t.text("user", &u.User, maxLine/4)
	t.secret("is not kept in this file; take it out, and save it with the command usenet-login", "password")
	t.flag("ihave", &u.IHave)
	t.number("max_per_run", &u.MaxPerRun, 0, math.MaxInt32)
	c.readGroups(t, n, Group{Way: u.Way})
}

// readLast takes a start of "last:N", and tells whether it was one.
func (w *Way) readLast(t *table) bool {
	start, _ := t.values["start"].(string)
	count, counted := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(start, " ", "")), last)
	if !counted || !t.has("start") {
		return false
	}
	articles, err := strconv.Atoi(count)
	if w.Start = last + strconv.Itoa(articles); err != nil || articles < 0 || articles > usenet.MaxLast {
		t.fault("start", fmt.Sprintf(`must give a number of articles up to %d, like "last:100"; for more, write "all"`, usenet.MaxLast))
	} else if articles == 0 {
		w.Start = New
	}
	return true
}

// CheckTLS says what is wrong with that setting.
func (u Usenet) CheckTLS() error {
	if !slices.Contains([]usenet.Security{usenet.Automatic, usenet.Implicit, usenet.StartTLS, usenet.Clear}, usenet.Security(u.TLS)) {
		return errors.New(`it must be "implicit", "starttls" or "none", or be left out`)
	}
	return nil
}

// Roots are nil without a Certificate.
func (u Usenet) Roots() (roots *x509.CertPool, err error) {
	if u.Certificate == "" {
		return nil, nil
	}
	var text strings.Builder
	for line := range strings.Lines(u.Certificate) { // people indent it
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	switch roots = x509.NewCertPool(); {
	case strings.Contains(u.Certificate, "PRIVATE KEY"):
		return nil, errors.New("it holds a private key; give only the certificate")
	case len(u.Certificate) > maxCertificate || !roots.AppendCertsFromPEM([]byte(text.String())):
		return nil, errors.New("it is not a certificate; copy the text from its BEGIN CERTIFICATE line to its END CERTIFICATE line")
	}
	return roots, nil
}

// CheckUsenetExport says what the gateway lacks to post there (UN-RFC 0024 section 2).
func (c Config) CheckUsenetExport() error {
	return usenet.CheckExport(cmp.Or(c.Usenet.Host, c.Host), c.Abuse)
}

func (c *Config) usenetLacks() []error {
	if c.Usenet.Server == "" {
		return []error{errors.New("[usenet] server is missing; give the news server's address")}
	} else if err := c.CheckUsenetExport(); err != nil && Exports(*c, "usenet") {
		return []error{fmt.Errorf(`[usenet] direction is "both", but %w`, err)}
	}
	return nil
}
