// Package daemon runs the service as a process: flags, listeners, logs and signals.
package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

const httpHeaderTimeout = 10 * time.Second

// http2 keeps the windows of a connection's streams within its own, or bodies that wait for room would
// starve the one that has it.
var http2 = &http.HTTP2Config{MaxConcurrentStreams: 24, MaxReceiveBufferPerStream: 128 << 10, MaxReceiveBufferPerConnection: 3<<20 + 512<<10}

// Main runs summaryd until SIGINT or SIGTERM, and returns its exit status.
func Main(args []string, stdout, stderr io.Writer) int {
	o, err := parseFlags(args, stdout)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "summaryd: %v\nRun summaryd --help for the flags.\n", err)
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	o.service.Logger = slog.New(slog.NewTextHandler(stderr, nil))
	go manageMemory(ctx, o.service.MaxMemory)
	if err := run(ctx, o); err != nil {
		fmt.Fprintf(stderr, "summaryd: %v\n", err)
		return 1
	}
	o.service.Logger.Info("stopped")
	return 0
}

func run(ctx context.Context, o options) (err error) {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	var loaded certificates
	secure, err := loaded.load(o.access, &o.service)
	if err != nil {
		return err
	}
	if o.access.insecure && o.checkExposure() != nil {
		o.service.Logger.Warn("--insecure: the server listens beyond loopback without both TLS and authentication")
	}
	summaries, err := open(ctx, &o, secure)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, summaries.Close()) }()

	failed := make(chan error, 2)
	grpcListener, err := listen("--listen", o.listen, secure)
	if err != nil {
		return err
	}
	go func() { failed <- summaries.Serve(grpcListener) }()
	o.listen = grpcListener.Addr().String() // The flag may leave the port to the system.
	httpAddress := httpOff
	if o.http != httpOff {
		httpListener, err := listen("--http", o.http, secure)
		if err != nil {
			return err
		}
		handler, release, err := routes(summaries, o)
		if err != nil {
			return err
		}
		defer func() { _ = release() }()
		web := &http.Server{
			Handler: handler, ReadHeaderTimeout: httpHeaderTimeout, HTTP2: http2,
			ErrorLog: slog.NewLogLogger(o.service.Logger.Handler(), slog.LevelWarn),
		}
		defer web.Close()
		go func() { failed <- web.Serve(httpListener) }()
		httpAddress = httpListener.Addr().String()
	}
	o.service.Logger.Info("serving", "grpc", o.listen, "http", httpAddress, "data", o.service.DataDir, "tls", secure != nil, "tokens", o.service.TokenFile != "")
	for {
		select {
		case <-hangUps:
			loaded.reload(ctx, o, summaries)
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		}
	}
}

func listen(flag, address string, secure *tls.Config) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	if secure != nil {
		return tls.NewListener(listener, secure), nil
	}
	return listener, nil
}
