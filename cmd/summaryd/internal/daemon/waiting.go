package daemon

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/service"
)

const waitingText = "the server is waiting for NATS, or reading its partitions; see its log"

// open opens the service. One on NATS may wait for ever, so its addresses say meanwhile that it cannot serve.
// It puts the ports that they got in the options.
func open(ctx context.Context, o *options, secure *tls.Config) (*service.Service, error) {
	if o.service.NATS == nil {
		return service.OpenContext(ctx, o.service)
	}
	grpcListener, err := listen("--listen", o.listen, secure)
	if err != nil {
		return nil, err
	}
	defer grpcListener.Close() // The server may be stopped before it has it.
	o.listen = withPortOf(o.listen, grpcListener)
	server := waitingServer()
	defer server.Stop()
	go func() { _ = server.Serve(grpcListener) }()

	if o.http != httpOff {
		httpListener, err := listen("--http", o.http, secure)
		if err != nil {
			return nil, err
		}
		defer httpListener.Close()
		o.http = withPortOf(o.http, httpListener)
		web := &http.Server{
			Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, waitingText, http.StatusServiceUnavailable)
			}),
			ReadHeaderTimeout: httpHeaderTimeout, ErrorLog: slog.NewLogLogger(o.service.Logger.Handler(), slog.LevelWarn),
		}
		defer web.Close()
		go func() { _ = web.Serve(httpListener) }()
	}
	o.service.Logger.Info("starting", "grpc", o.listen, "http", o.http)
	return service.OpenContext(ctx, o.service)
}

// withPortOf keeps an address's host as it was given, since requests may name that.
func withPortOf(address string, listener net.Listener) string {
	host, _, _ := net.SplitHostPort(address) // It has been listened on.
	return net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
}

func waitingServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.ConnectionTimeout(httpHeaderTimeout),
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(codes.Unavailable, waitingText) }))
	checks := health.NewServer()
	checks.Shutdown()
	healthv1.RegisterHealthServer(server, checks)
	return server
}
