package daemon

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service"
)

// accessFlags are the flags for access that do not go straight into the service's Config.
type accessFlags struct {
	server, nats transport.Files
	peerCA       string
	insecure     bool
	hosts        []string
}

// companions lists the flags that mean nothing without another.
var companions = [][2]string{
	{"sync", "upstream"}, {"sync-every", "upstream"}, {"sync-hold", "upstream"}, {"drain", "upstream"},
	{"tls-cert", "tls-key"}, {"tls-key", "tls-cert"}, {"tls-client-ca", "tls-cert"},
	{"nats-cert", "nats-key"}, {"nats-key", "nats-cert"}, {"nats-cert", "nats"}, {"nats-ca", "nats"},
	{"nats-creds", "nats"}, {"partitions", "nats"}, {"partition-count", "nats"}, {"replicas", "nats"}, {"advertise", "nats"},
	{"nats-monitor", "nats"}, {"nats-unverified", "nats"}, {"nats-max-bytes", "nats"},
}

func addAccessFlags(flags *pflag.FlagSet, o *options) {
	f := &o.access
	flags.StringVar(&f.server.Cert, "tls-cert", "", "use TLS for gRPC, HTTP and peers, with the certificate in `FILE`")
	flags.StringVar(&f.server.Key, "tls-key", "", "take the key of --tls-cert from `FILE`")
	flags.StringVar(&f.server.CA, "tls-client-ca", "", "require of every client a certificate from an authority in `FILE`")
	flags.StringVar(&o.service.TokenFile, "tokens", "", "require a token from `FILE`, whose lines are ROLE TOKEN")
	flags.StringVar(&f.peerCA, "peer-ca", "", "trust peers by the authorities in `FILE` (default the system's)")
	flags.StringVar(&o.service.PeerTokenFile, "peer-token-file", "", "call peers with the token in `FILE`")
	flags.StringVar(&f.nats.CA, "nats-ca", "", "use TLS to NATS, and trust the authorities in `FILE`")
	flags.StringVar(&f.nats.Cert, "nats-cert", "", "show NATS the client certificate in `FILE`")
	flags.StringVar(&f.nats.Key, "nats-key", "", "take the key of --nats-cert from `FILE`")
	flags.BoolVar(&f.insecure, "insecure", false, "allow listening beyond loopback without TLS or authentication")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "with neither TLS nor tokens, answer HTTP requests for `NAME` too; repeatable")
}

func checkAccessFlags(flags *pflag.FlagSet, o options) (err error) {
	// An unset shell variable must not turn a guard off.
	flags.Visit(func(flag *pflag.Flag) {
		if takes, _ := pflag.UnquoteUsage(flag); takes == "FILE" && flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty; give a file", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	for _, pair := range companions {
		if flags.Changed(pair[0]) && !flags.Changed(pair[1]) {
			return fmt.Errorf("--%s needs --%s", pair[0], pair[1])
		}
	}
	for _, host := range o.access.hosts {
		if host == "" || strings.HasPrefix(host, ".") || strings.ContainsAny(host, "*/@ ") {
			return fmt.Errorf("--allow-host %q is not one host's name, such as stats.example.com", withoutPassword(host))
		}
	}
	hasPeers := len(o.service.Peers) > 0 || o.service.PeerDNS != "" || o.service.NATS != nil
	if hasPeers && o.service.TokenFile != "" && o.service.PeerTokenFile == "" {
		return errors.New("--tokens in a cluster needs --peer-token-file, since nodes need a token to call each other")
	}
	if o.access.insecure {
		return nil
	}
	return o.checkExposure()
}

// checkExposure returns an error if a listener would be open to strangers on the network.
func (o options) checkExposure() error {
	var lacks []string
	if o.access.server.Cert == "" {
		lacks = append(lacks, "encryption (--tls-cert and --tls-key)")
	}
	if o.service.TokenFile == "" && o.access.server.CA == "" {
		lacks = append(lacks, "authentication (--tokens or --tls-client-ca)")
	}
	listeners := [][2]string{{"--listen", o.listen}}
	if o.http != httpOff {
		listeners = append(listeners, [2]string{"--http", o.http})
	}
	for _, listener := range listeners {
		flag, address := listener[0], listener[1]
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("%s %q is not of the form HOST:PORT", flag, address)
		}
		if len(lacks) > 0 && !transport.IsLoopback(address) {
			return fmt.Errorf("%s %s is beyond loopback, which needs %s; on a network that you trust, --insecure allows it",
				flag, address, strings.Join(lacks, " and "))
		}
	}
	return nil
}

// load puts the settings for peers and NATS into config. It returns the listeners', or nil for plaintext.
func (f accessFlags) load(config *service.Config) (server *tls.Config, err error) {
	if f.server.Cert != "" {
		if server, err = f.server.Server(); err != nil {
			return nil, fmt.Errorf("set up TLS: %w", err)
		}
	}
	if peer := (transport.Files{CA: f.peerCA, Cert: f.server.Cert, Key: f.server.Key}); peer != (transport.Files{}) {
		if config.PeerTLS, err = peer.Client(); err != nil {
			return nil, fmt.Errorf("set up TLS to peers: %w", err)
		}
	}
	if f.nats != (transport.Files{}) {
		if config.NATS.TLS, err = f.nats.Client(); err != nil {
			return nil, fmt.Errorf("set up TLS to NATS: %w", err)
		}
	}
	return server, nil
}

// withoutPassword hides what comes before the host in an argument that may be a URL.
func withoutPassword(argument string) string {
	if at := strings.LastIndex(argument, "@"); at >= 0 {
		return "..." + argument[at:]
	}
	return argument
}
