package port

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"unseenet-box/internal/machine"
)

// Certificate is the box's own, signed by nobody else.
type Certificate struct {
	pair tls.Certificate
	pem  []byte
}

// LoadCertificate gives the one in store, or a new one. A box on a full disk still gets one, until it restarts.
func LoadCertificate(store machine.Record, random io.Reader, log *slog.Logger) (*Certificate, error) {
	data, err := store.Load()
	if err == nil {
		var c *Certificate
		if c, err = parseCertificate(data); err == nil {
			return c, nil
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		log.Warn("the page's certificate cannot be read, so the box makes a new one; browsers will warn once more", "error", err)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), random) // browsers take no Ed25519
	if err != nil {
		return nil, err
	}
	return issue(key, "", store, random, log)
}

// Names tells whether the certificate is good for a name. Any is for "".
func (c *Certificate) Names(name string) bool {
	return name == "" || slices.Contains(c.pair.Leaf.DNSNames, name)
}

// Naming gives c if it has the name, and otherwise stores one that has, with the same key.
func (c *Certificate) Naming(name string, store machine.Record, random io.Reader, log *slog.Logger) (*Certificate, error) {
	if c.Names(name) {
		return c, nil
	}
	return issue(c.pair.PrivateKey.(crypto.Signer), name, store, random, log)
}

func issue(key crypto.Signer, name string, store machine.Record, random io.Reader, log *slog.Logger) (*Certificate, error) {
	data, err := makeCertificate(key, name, random)
	if err != nil {
		return nil, fmt.Errorf("making the page's certificate: %w", err)
	}
	if err := store.Save(data); err != nil {
		log.Warn("the page's certificate cannot be saved, so browsers will warn again after a restart; check the disk", "error", err)
	}
	return parseCertificate(data)
}

func parseCertificate(data []byte) (*Certificate, error) {
	pair, err := tls.X509KeyPair(data, data)
	return &Certificate{pair, data}, err
}

// makeCertificate reads no clock, and does not name the product. It names the machine only if localName does.
func makeCertificate(key crypto.Signer, localName string, random io.Reader) ([]byte, error) {
	var drawn [8]byte
	if _, err := io.ReadFull(random, drawn[:]); err != nil {
		return nil, err
	}
	name := hex.EncodeToString(drawn[:])
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name},
		// Apple's devices want a name here, and limit the life of what begins after June 2019.
		DNSNames:  []string{cmp.Or(localName, name+".local"), "localhost"},
		NotBefore: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC), // no expiry (RFC 5280 section 4.1.2.5)
		// It is no authority, so a browser that trusts it trusts no other site the more.
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	signed, err := x509.CreateCertificate(random, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})), err
}

// Fingerprint is the SHA-256 that browsers show.
func (c *Certificate) Fingerprint() string {
	return fmt.Sprintf("% X", sha256.Sum256(c.pair.Certificate[0]))
}

// Seal makes a tag for text that only this box can make, even while it is locked.
func (c *Certificate) Seal(text string) string {
	_, key := pem.Decode(c.pem) // which outlasts a new name
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Format keeps the key out of logs and errors, whatever the verb.
func (*Certificate) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "the page's certificate") }
