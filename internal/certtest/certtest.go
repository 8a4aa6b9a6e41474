// Package certtest issues certificates for tests.
package certtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/summaryd/summaryd/internal/transport"
)

// Issue makes a new authority, and a certificate from it for servers and clients at a name or address.
func Issue(t testing.TB, host string) transport.Files {
	t.Helper()
	expiry := time.Now().Add(time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: expiry, IsCA: true, BasicConstraintsValid: true}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: host}, NotAfter: expiry}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	authorityKey, leafKey, dir := newKey(), newKey(), t.TempDir()
	files := transport.Files{CA: filepath.Join(dir, "ca.pem"), Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	saveAs := func(path, blockType string) func([]byte, error) {
		return func(der []byte, err error) {
			if err == nil {
				err = os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	saveAs(files.CA, "CERTIFICATE")(x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey))
	saveAs(files.Cert, "CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, authority, leafKey.Public(), authorityKey))
	saveAs(files.Key, "PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(leafKey))
	return files
}

func newKey() ed25519.PrivateKey {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return ed25519.NewKeyFromSeed(seed)
}
