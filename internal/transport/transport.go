// Package transport loads TLS settings from files, says which addresses can do without them, and
// reads the errors of calls.
package transport

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
)

// Files names the PEM files of one end of a connection. Any may be empty.
type Files struct {
	// CA holds the authorities that vouch for the other end.
	CA string
	// Cert and Key are this end's own.
	Cert, Key string
}

// Client returns the settings for calling a server. With no CA it trusts the system's authorities.
func (f Files) Client() (*tls.Config, error) {
	certificates, ownErr := f.certificates()
	authorities, caErr := f.authorities()
	return &tls.Config{Certificates: certificates, RootCAs: authorities}, errors.Join(ownErr, caErr)
}

// Server returns the settings for a listener. With a CA, every client must show a certificate from it.
func (f Files) Server() (*tls.Config, error) {
	certificates, ownErr := f.certificates()
	authorities, caErr := f.authorities()
	config := &tls.Config{Certificates: certificates, ClientCAs: authorities, NextProtos: []string{"h2", "http/1.1"}}
	if f.CA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, errors.Join(ownErr, caErr)
}

func (f Files) certificates() ([]tls.Certificate, error) {
	if f.Cert == "" {
		return nil, nil
	}
	cert, certErr := readPEM(f.Cert)
	key, keyErr := readPEM(f.Key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a PEM certificate and its unencrypted key: %w", f.Cert, f.Key, err)
	}
	return []tls.Certificate{pair}, nil
}

func (f Files) authorities() (*x509.CertPool, error) {
	if f.CA == "" {
		return nil, nil
	}
	text, err := readPEM(f.CA)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", f.CA)
	}
	return pool, nil
}

// readPEM drops a byte order mark, which would hide the first block.
func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}

// IsLoopback says whether a HOST:PORT is sure to stay on this machine. It looks nothing up, so the only
// name that counts is localhost.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	return err == nil && (ip.IsLoopback() || strings.EqualFold(host, "localhost"))
}
