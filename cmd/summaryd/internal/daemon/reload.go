package daemon

import (
	"context"
	"crypto/tls"
	"sync/atomic"

	"github.com/summaryd/summaryd/service"
)

// certificates has the TLS settings that were read last, for the connections that are made from then on.
type certificates struct{ server, nats atomic.Pointer[tls.Config] }

// load is accessFlags.load, for settings that follow each reload.
func (c *certificates) load(flags accessFlags, config *service.Config) (*tls.Config, error) {
	server, err := flags.load(config)
	if err != nil {
		return nil, err
	}
	c.store(server, config)
	if nats := c.nats.Load(); nats != nil && len(nats.Certificates) > 0 {
		config.NATS.TLS = nats.Clone()
		config.NATS.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &c.nats.Load().Certificates[0], nil
		}
	}
	if server == nil {
		return nil, nil
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return c.server.Load(), nil }}, nil
}

func (c *certificates) store(server *tls.Config, config *service.Config) {
	c.server.Store(server)
	if config.NATS != nil {
		c.nats.Store(config.NATS.TLS)
	}
}

// reload reads the certificates, the tokens and the feeds again. It takes all of them or none.
func (c *certificates) reload(ctx context.Context, o options, summaries *service.Service) {
	var fresh service.Config
	if o.service.NATS != nil {
		fresh.NATS = new(service.NATSConfig)
	}
	server, err := o.access.load(&fresh)
	if err == nil {
		err = summaries.Reload(ctx, fresh.PeerTLS)
	}
	if err != nil {
		o.service.Logger.Error("the reload failed, and changed nothing", "error", err)
		return
	}
	c.store(server, &fresh)
	o.service.Logger.Info("reloaded")
}
