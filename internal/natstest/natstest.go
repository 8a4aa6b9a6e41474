// Package natstest runs real JetStream servers on loopback, inside a test.
package natstest

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/summaryd/summaryd/internal/servertest"
)

const patience = time.Minute

// Cluster is the servers. They stop when the test ends.
type Cluster struct {
	// URLs are where clients connect. A restarted server has the same.
	URLs []string

	t       testing.TB
	options []*server.Options
	servers []*server.Server
}

// Start starts three servers, and returns once they have a leader. Each of configure may change each server's options.
func Start(t testing.TB, configure ...func(*server.Options)) *Cluster {
	t.Helper()
	return start(t, 3, configure)
}

// StartSingle starts one server that is in no cluster, which is much quicker.
func StartSingle(t testing.TB, configure ...func(*server.Options)) *Cluster {
	t.Helper()
	return start(t, 1, configure)
}

// StartInProcess starts one server that opens no socket, as a test with a fake clock needs. Clients reach it with Dial.
func StartInProcess(t testing.TB, configure ...func(*server.Options)) *Cluster {
	t.Helper()
	return start(t, 1, append(configure, func(options *server.Options) { options.DontListen = true }))
}

// Dial connects to the first server with no socket, whatever the address.
func (c *Cluster) Dial(_, _ string) (net.Conn, error) { return c.servers[0].InProcessConn() }

// start tries again on other ports, since another program may take one before its server does.
func start(t testing.TB, size int, configure []func(*server.Options)) *Cluster {
	t.Helper()
	for tries := 1; ; tries++ {
		c := newCluster(t, size, configure)
		c.launch()
		if c.find(patience/3, c.isReady) >= 0 {
			return c
		}
		c.StopAll()
		if tries == 3 {
			t.Fatal("NATS does not start")
		}
	}
}

func newCluster(t testing.TB, size int, configure []func(*server.Options)) *Cluster {
	c := &Cluster{t: t, servers: make([]*server.Server, size)}
	var (
		routePorts []int
		routes     []*url.URL
	)
	for range size {
		port := servertest.ReservePort(t)
		routePorts = append(routePorts, port)
		routes = append(routes, &url.URL{Scheme: "nats", Host: servertest.Loopback(port)})
	}
	for i := range size {
		port := servertest.ReservePort(t)
		options := &server.Options{
			ServerName: fmt.Sprint("nats-", i), Host: "127.0.0.1", Port: port, NoLog: true, NoSigs: true,
			JetStream: true, StoreDir: t.TempDir(),
		}
		if size > 1 {
			options.Routes = routes
			options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: routePorts[i]}
		}
		for _, change := range configure {
			change(options)
		}
		c.options = append(c.options, options)
		c.URLs = append(c.URLs, "nats://"+servertest.Loopback(port))
	}
	t.Cleanup(c.StopAll)
	return c
}

// StartAll starts the servers that are not running, and waits for a leader that knows them all.
func (c *Cluster) StartAll() {
	c.t.Helper()
	c.launch()
	c.await(c.isReady)
}

func (c *Cluster) launch() {
	for i, options := range c.options {
		if c.servers[i] == nil {
			started, err := server.NewServer(options.Clone())
			if err != nil {
				c.t.Fatal(err)
			}
			started.Start()
			c.servers[i] = started
		}
	}
}

func (c *Cluster) isReady(s *server.Server) bool {
	if len(c.servers) == 1 {
		return s.ReadyForConnections(time.Second)
	}
	return s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) == len(c.servers)
}

// find returns the first running server of which is holds, or -1 if there is none within some time.
func (c *Cluster) find(within time.Duration, is func(*server.Server) bool) int {
	for deadline := time.Now().Add(within); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if i := slices.IndexFunc(c.servers, func(s *server.Server) bool { return s != nil && is(s) }); i >= 0 {
			return i
		}
	}
	return -1
}

func (c *Cluster) await(is func(*server.Server) bool) int {
	c.t.Helper()
	i := c.find(patience, is)
	if i < 0 {
		c.t.Fatal("NATS has elected no leader")
	}
	return i
}

// StopLeader stops the server that leads a stream.
func (c *Cluster) StopLeader(stream string) {
	c.t.Helper()
	c.stop(c.await(func(s *server.Server) bool { return s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream) }))
}

// StopAll stops the servers, and keeps their data.
func (c *Cluster) StopAll() {
	for i := range c.servers {
		c.stop(i)
	}
}

func (c *Cluster) stop(i int) {
	if running := c.servers[i]; running != nil {
		running.Shutdown()
		running.WaitForShutdown()
		c.servers[i] = nil
	}
}

// Server returns one of the servers, which must be running.
func (c *Cluster) Server(i int) *server.Server { return c.servers[i] }

// Options returns those with which a server was started.
func (c *Cluster) Options(i int) *server.Options { return c.options[i] }

// Monitored is an option that opens each server's monitoring port, and makes it sync each write.
func Monitored(options *server.Options) {
	options.HTTPHost, options.HTTPPort, options.SyncAlways = "127.0.0.1", server.RANDOM_PORT, true
}

// Monitors returns the URLs of the monitoring ports.
func (c *Cluster) Monitors() (urls []string) {
	for _, running := range c.servers {
		urls = append(urls, "http://"+running.MonitorAddr().String())
	}
	return urls
}

// Configured returns an option that takes more options from a configuration file's text.
func Configured(t testing.TB, text string) func(*server.Options) {
	return func(options *server.Options) {
		if err := options.ProcessConfigString(text); err != nil {
			t.Fatal(err)
		}
	}
}

// Connect returns a client, with which a test can look at the streams or damage them.
func (c *Cluster) Connect() jetstream.JetStream {
	c.t.Helper()
	options := nats.GetDefaultOptions()
	options.Servers = c.URLs
	conn, err := options.Connect()
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(conn.Close)
	api, err := jetstream.New(conn)
	if err != nil {
		c.t.Fatal(err)
	}
	return api
}
