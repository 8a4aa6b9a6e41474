// Package client records values and items into summaryd from a Go program.
//
// Dial a server, get a Recorder for each summary, and call it from any goroutine. It sends its rows in
// batches, in the background, and retries through an outage without counting one twice. Close the
// Client before the program ends, or the last rows are not sent.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
	"github.com/summaryd/summaryd/internal/transport"
)

var (
	// ErrClosed is the error of a call after Close.
	ErrClosed = errors.New("summaryd: the client is closed")
	// ErrFull is the error for a row that was dropped under DropWhenFull.
	ErrFull = errors.New("summaryd: the recorder is full, so the row was dropped")
)

// Options say how to reach a server. The zero value is plaintext, with no token.
type Options struct {
	// Token needs the role write. Without TLS it is sent only over loopback.
	Token string
	TLS   *tls.Config
}

// Client is a connection to one server. Its methods may be called concurrently.
type Client struct {
	conn *grpc.ClientConn
	// life ends when Close has stopped waiting, and with it all that is running.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	lock      sync.Mutex
	recorders []*Recorder
	closed    bool
}

// Dial returns a client of the server at a HOST:PORT. It connects when it is first used.
func Dial(addr string, options Options) (*Client, error) {
	if _, _, err := net.SplitHostPort(addr); err != nil || strings.Contains(addr, "/") {
		return nil, fmt.Errorf("summaryd: the address %q is not HOST:PORT", addr)
	}
	channel := insecure.NewCredentials()
	if options.TLS != nil {
		channel = credentials.NewTLS(options.TLS)
	}
	dialing := []grpc.DialOption{grpc.WithTransportCredentials(channel)}
	if token := strings.TrimSpace(options.Token); token != "" {
		if options.TLS == nil && !transport.IsLoopback(addr) {
			return nil, errors.New("summaryd: a token is not sent in plaintext beyond loopback; set Options.TLS")
		}
		dialing = append(dialing, grpc.WithPerRPCCredentials(transport.Bearer(token)))
	}
	conn, err := delivery.Dial(addr, dialing...)
	if err != nil {
		return nil, fmt.Errorf("summaryd: %w", err)
	}
	c := &Client{conn: conn}
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Service returns the rest of the API, such as queries, on the client's connection.
func (c *Client) Service() summaryv1.SummaryServiceClient {
	return summaryv1.NewSummaryServiceClient(c.conn)
}

// RecorderOptions may be left at their zero values.
type RecorderOptions struct {
	// Spec creates the summary if it is missing, and must match it if not. With nil, the summary must exist.
	Spec *summaryv1.Spec
	// MaxBytes bounds the encoded rows that the server has not yet acknowledged. 0 is 16 MiB.
	MaxBytes int
	// DropWhenFull drops and counts a row that passes MaxBytes. Otherwise the caller waits.
	DropWhenFull bool
}

// Recorder asks the server for a summary's spec, and returns a recorder for it. That lasts until the
// client is closed, so get one for each summary and keep it.
func (c *Client) Recorder(ctx context.Context, name string, options RecorderOptions) (*Recorder, error) {
	if options.MaxBytes < 0 {
		return nil, fmt.Errorf("summaryd: MaxBytes is %d; it must not be negative", options.MaxBytes)
	}
	spec, err := c.specOf(ctx, name, options.Spec)
	if err != nil {
		return nil, fmt.Errorf("summaryd: summary %s: %w", name, err)
	}
	r, err := newRecorder(name, spec, options)
	if err != nil {
		return nil, err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.closed {
		return nil, ErrClosed
	}
	c.recorders = append(c.recorders, r)
	batches := make(chan *batch)
	c.running.Go(func() { r.cutBatches(c.life, batches) })
	c.running.Go(func() { r.deliver(c.life, c.Service(), batches) })
	return r, nil
}

func (c *Client) specOf(ctx context.Context, name string, wanted *summaryv1.Spec) (*summaryv1.Spec, error) {
	if wanted == nil {
		reply, err := c.Service().GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: name})
		return reply.GetSummary().GetSpec(), err
	}
	reply, err := c.Service().CreateSummary(ctx, &summaryv1.CreateSummaryRequest{Name: name, Spec: wanted})
	return reply.GetSummary().GetSpec(), err
}

// Close flushes every recorder for as long as ctx allows, and returns their errors. It then frees all
// that the client holds. Rows that are not acknowledged by then are lost.
func (c *Client) Close(ctx context.Context) error {
	c.lock.Lock()
	recorders, closed := c.recorders, c.closed
	c.closed = true
	c.lock.Unlock()
	if closed {
		return ErrClosed
	}
	var errs []error
	for _, r := range recorders {
		r.shut()
	}
	for _, r := range recorders {
		errs = append(errs, r.Flush(ctx))
	}
	c.end()
	c.running.Wait()
	for _, r := range recorders {
		r.abandon()
	}
	return errors.Join(append(errs, c.conn.Close())...)
}
