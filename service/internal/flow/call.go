package flow

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // Clients may compress.
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// transport is the stream under a gRPC call. It is read directly, because RecvMsg takes in a whole
// message before it tells its size.
type transport interface {
	Method() string
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	// WriteStatus ends the call, and any read or write that is waiting.
	WriteStatus(*status.Status) error
}

var codec = wire.Codec()

// Call receives the messages of one call. Each keeps its room until the next is asked for, or Close.
type Call struct {
	limits    *Limits
	ctx       context.Context
	transport transport
	lane      *semaphore.Weighted
	isUnary   bool
	header    [5]byte

	// A stream's handler may return while another goroutine receives.
	lock            sync.Mutex
	inLane, inUnary int64
	closed          bool
}

// Unary returns the Call of a unary handler's context.
func (l *Limits) Unary(ctx context.Context) *Call {
	c := l.newCall(ctx)
	c.isUnary = true
	return c
}

func (l *Limits) newCall(ctx context.Context) *Call {
	c := &Call{limits: l, ctx: ctx, transport: grpc.ServerTransportStreamFromContext(ctx).(transport), lane: l.clients}
	if strings.HasPrefix(c.transport.Method(), "/summary.peer.") {
		c.lane = l.nodes
	}
	return c
}

// Only receives the request of a call that has exactly one.
func (c *Call) Only(message any) error {
	if err := c.Next(message); errors.Is(err, io.EOF) {
		return status.Error(codes.Internal, "the call has no request")
	} else if err != nil {
		return err
	}
	switch err := c.transport.ReadMessageHeader(c.header[:]); {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return status.Error(codes.Internal, "the call has more than one request")
	default:
		return c.broken(err)
	}
}

// Next receives a message, waiting for room if it is large. It returns io.EOF after the last.
func (c *Call) Next(message any) error {
	c.keep(0)
	if err := c.transport.ReadMessageHeader(c.header[:]); errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return c.broken(err)
	}
	packed, size := c.header[0] != 0, int64(binary.BigEndian.Uint32(c.header[1:]))
	if size > maxMessageBytes {
		return errTooLarge
	}
	data, err := c.read(size, packed)
	if err != nil {
		return err
	}
	defer data.Free()
	if packed {
		if data, err = c.unpack(data); err != nil {
			return err
		}
	}
	if err := checkFields(data, message); err != nil {
		return err
	}
	if err := codec.Unmarshal(data, message); err != nil {
		return status.Errorf(codes.Internal, "the request is not valid protobuf: %v", err)
	}
	return nil
}

var errTooLarge = status.Errorf(codes.ResourceExhausted, "the message is larger than the limit of %d bytes; send smaller batches", maxMessageBytes)

func (c *Call) read(size int64, packed bool) (mem.BufferSlice, error) {
	if err := c.countUnary(size); err != nil {
		return nil, err
	}
	if size > smallBytes {
		room := size
		if packed {
			room = maxMessageBytes
		}
		if err := c.await(room); err != nil {
			return nil, err
		}
		limit := c.limits.patience + time.Duration(size/slowestRate)*time.Second
		defer time.AfterFunc(limit, func() { c.cutOff("a message took over %v to arrive; send smaller ones", limit.Round(time.Second)) }).Stop()
	}
	data, err := c.transport.Read(int(size))
	if err != nil {
		return nil, c.broken(err)
	}
	return data, nil
}

// unpack finds out whether a small message is still small before it waits for room.
func (c *Call) unpack(packed mem.BufferSlice) (mem.BufferSlice, error) {
	if packed.Len() <= smallBytes {
		data, err := gunzip(packed, smallBytes)
		if !errors.Is(err, errTooLarge) {
			return data, err
		}
		if err := c.await(maxMessageBytes); err != nil {
			return nil, err
		}
	}
	data, err := gunzip(packed, maxMessageBytes)
	c.keep(swell * int64(data.Len()))
	return data, err
}

func gunzip(packed mem.BufferSlice, limit int64) (mem.BufferSlice, error) {
	source := packed.Reader()
	defer source.Close()
	var data []byte
	reader, err := gzip.NewReader(source)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, limit+1))
	}
	if err != nil {
		return nil, status.Errorf(codes.Internal, "the request is not valid gzip: %v", err)
	}
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return mem.BufferSlice{mem.SliceBuffer(data)}, nil
}

// countUnary counts what a unary caller can send unasked. That cannot wait, so it may be refused.
func (c *Call) countUnary(size int64) error {
	if !c.isUnary || size <= tinyBytes {
		return nil
	}
	bytes := min(size, c.limits.Window)
	if !c.limits.unary.TryAcquire(bytes) {
		return fault.New(fault.LimitExceeded, "the requests that are waiting take all the memory that there is for them; "+
			"try again with fewer calls at once, or raise the server's --max-memory")
	}
	c.inUnary = bytes
	return nil
}

// await waits until the lane has room for a message.
func (c *Call) await(size int64) error {
	if err := c.lane.Acquire(c.ctx, swell*size); err != nil {
		return status.FromContextError(err).Err()
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.closed {
		c.lane.Release(swell * size)
		return status.FromContextError(context.Canceled).Err()
	}
	c.inLane = swell * size
	return nil
}

// keep gives back the call's room in the lane, down to so many bytes.
func (c *Call) keep(bytes int64) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.inLane > bytes {
		c.lane.Release(c.inLane - bytes)
		c.inLane = bytes
	}
}

// Close gives back all that the call holds.
func (c *Call) Close() {
	c.lock.Lock()
	c.closed = true
	c.lock.Unlock()
	c.keep(0)
	if c.inUnary > 0 {
		c.limits.unary.Release(c.inUnary)
	}
}

func (c *Call) cutOff(format string, args ...any) {
	_ = c.transport.WriteStatus(status.Newf(codes.DeadlineExceeded, format, args...)) // The caller has gone.
}

// broken returns the status of a read that failed.
func (c *Call) broken(err error) error {
	if c.ctx.Err() != nil {
		return status.FromContextError(c.ctx.Err()).Err()
	}
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	return status.Errorf(codes.Internal, "the request is cut short: %v", err)
}
