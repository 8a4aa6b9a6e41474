package jetstream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// The least release of NATS is the first whose streams have metadata.
	leastMajor, leastMinor = 2, 10

	pingEvery = 5 * time.Second
	// A connection is given up once so many pings are unanswered. Those of the bulk one wait behind its data.
	requestPings, bulkPings = 2, 6
	// maxLoggedErrors is how many different ones are logged in one outage.
	maxLoggedErrors = 16
)

// Server says how to reach NATS.
type Server struct {
	URLs []string
	// CredentialsFile holds a user's JWT and seed.
	CredentialsFile string
	TLS             *tls.Config
	// Monitors are the monitoring ports of all servers. Without them, nothing checks that writes are synced.
	Monitors []string
}

// connect makes a connection that comes back by itself from any failure.
func connect(config Config, name string, pings int) (*nats.Conn, error) {
	log := &connectionLog{logger: config.Logger.With("connection", name), seen: map[string]bool{}}
	options := []nats.Option{
		nats.Name("summaryd " + name), nats.PingInterval(pingEvery), nats.MaxPingsOutstanding(pings),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryAfter), nats.IgnoreAuthErrorAbort(),
		// An update that was reported as failed must not be sent later from a buffer.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(log.failed), nats.ReconnectErrHandler(log.failed), nats.ReconnectHandler(log.reconnected),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) { log.failed(conn, err) }),
		nats.NoCallbacksAfterClientClose(), nats.SetCustomDialer(config.Tuning.Dialer),
	}
	if file := config.Server.CredentialsFile; file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	if config.Server.TLS != nil {
		options = append(options, nats.Secure(config.Server.TLS))
	}
	conn, err := nats.Connect(strings.Join(config.Server.URLs, ","), options...)
	if err == nil {
		return conn, nil
	}
	err = fmt.Errorf("connect to NATS: %w", err)
	if !isAbsent(err) {
		err = refusal{err}
	}
	return nil, err
}

// isAbsent tells a server that is not there yet from one that turns the node away.
func isAbsent(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op != "remote error" // That is an alert of TLS.
	}
	_, unnamed := errors.AsType[*net.DNSError](err)
	return unnamed || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF)
}

func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return fmt.Errorf("NATS does not state its version: %w", err)
	}
	if major < leastMajor || (major == leastMajor && minor < leastMinor) {
		return refusal{fmt.Errorf("NATS is at version %s, and summaryd needs %d.%d or later; upgrade its servers", version, leastMajor, leastMinor)}
	}
	return nil
}

// connectionLog logs each of the client's errors once, however often it tries to reconnect.
type connectionLog struct {
	logger *slog.Logger
	lock   sync.Mutex
	seen   map[string]bool
}

func (l *connectionLog) failed(_ *nats.Conn, err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if err != nil && !l.seen[err.Error()] && len(l.seen) < maxLoggedErrors {
		l.seen[err.Error()] = true
		l.logger.Warn("the connection to NATS has a fault", "error", err)
	}
}

func (l *connectionLog) reconnected(conn *nats.Conn) {
	l.lock.Lock()
	defer l.lock.Unlock()
	clear(l.seen)
	l.logger.Info("connected to NATS again", "server", conn.ConnectedAddr())
}
