package inn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"unseenet-box/internal/interop/rig"
)

func (s *Server) configure() {
	conf := fmt.Sprintf(`domain: example.org
pathhost: news.example.org
mta: "/bin/false %%s"
hismethod: hisv6
ovmethod: tradindexed
nnrpdloadlimit: 0
maxlisten: 1024
htmlstatus: false
port: %s
pathnews: %s
pathbin: %s
`, port(s.FeedAddr), s.Dir, os.Getenv(binVar))
	for folder := range strings.FieldsSeq("archive articles db etc filter http incoming log outgoing overview run spool tmp") {
		must(s.t, os.Mkdir(filepath.Join(s.Dir, folder), 0o700))
		conf += fmt.Sprintf("path%s: %s/%[1]s\n", folder, s.Dir)
	}
	if s.options.TLS {
		s.certify()
		conf += fmt.Sprintf("tlscertfile: %s\ntlskeyfile: %s/etc/key.pem\ntlscapath: %[2]s/etc\n", s.CertFile, s.Dir)
	}
	s.write("etc/inn.conf", conf)
	s.write("etc/newsfeeds", "ME:!*::\nnowhere:!*:Tf:\n")
	s.write("etc/incoming.conf", "streaming: true\npeer ME {\nhostname: \"127.0.0.1\"\n}\n")
	s.admitReaders()
	s.makeStore()
}

func (s *Server) admitReaders() {
	who := `default: "<all>"`
	if o := s.options; o.User != "" {
		// INN's own checker wants crypt(3). Any program may stand in its place.
		s.write("etc/expected", fmt.Sprintf("ClientAuthname: %s\r\nClientPassword: %s\r\n", o.User, o.Password))
		s.write("etc/check", fmt.Sprintf("sed '/^\\.\\r$/Q' | grep -E '^Client(Authname|Password):' | cmp -s - %s/etc/expected && printf 'User:reader\\r\\n'\n", s.Dir))
		who = fmt.Sprintf(`auth: "/bin/sh %s/etc/check"`, s.Dir)
	}
	s.write("etc/readers.conf", fmt.Sprintf("auth all {\nhosts: \"*\"\n%s\n}\naccess all {\nusers: \"*\"\nnewsgroups: \"*\"\naccess: RPA\n}\n", who))
}

func (s *Server) makeStore() {
	storage := "method timehash {\nnewsgroups: *\nclass: 1\n}\n"
	if size := s.options.BufferKiB; size > 0 {
		storage = "method cnfs {\nnewsgroups: *\nclass: 1\noptions: ALL\n}\n"
		s.write("etc/cycbuff.conf", fmt.Sprintf("cycbuff:ONE:%s/spool/one:%d\nmetacycbuff:ALL:ONE\n", s.Dir, size))
		s.write("spool/one", "")
		must(s.t, os.Truncate(filepath.Join(s.Dir, "spool/one"), int64(size)<<10))
	}
	s.write("etc/storage.conf", storage)
	active, descriptions := "", ""
	for _, group := range append([]string{"control", "control.cancel", "junk"}, s.options.Groups...) {
		active += group + " 0000000000 0000000001 y\n"
		descriptions += group + "\tAll about " + group + ".\n"
	}
	s.write("db/active", active)
	s.write("db/newsgroups", descriptions)
	s.write("db/history", "")
}

func (s *Server) certify() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(s.t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: []string{"localhost", "news.example.org"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "news.example.org"
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(s.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(s.t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public})
	s.write("etc/cert.pem", string(certificate))
	s.write("etc/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	s.TLSAddr, s.CertFile, s.Roots = rig.FreeAddr(s.t), filepath.Join(s.Dir, "etc/cert.pem"), x509.NewCertPool()
	s.Roots.AppendCertsFromPEM(certificate)
}

func (s *Server) write(name, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600))
}
