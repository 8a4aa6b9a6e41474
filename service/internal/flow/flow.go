// Package flow bounds the memory of gRPC messages that have been received and are not yet dealt with,
// and cuts off a caller that stalls.
//
// A caller can send one flow-control window unasked. So the window and the number of streams are chosen
// together, and the rest of a larger message is asked for only once there is room for it.
package flow

import (
	"math"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// MaxStreams is the limit on open streams, given the memory.
	MaxStreams = 4096
	// maxMessageBytes is the limit on a request, packed or unpacked.
	maxMessageBytes = 16 << 20
	// A message up to smallBytes never waits, and a unary one up to tinyBytes is not counted.
	smallBytes = 64 << 10
	tinyBytes  = 4 << 10
	// swell is how many times its size a message takes: as frames, in one piece, and decoded.
	swell = 4
	// slowestRate is the bytes a second at which a message that has been given room must arrive.
	slowestRate = 64 << 10

	// A window lets a writer send while earlier batches are committed. gRPC would find one by pinging,
	// which costs more here than it saves.
	leastWindow, mostWindow, unlimitedWindow = 128 << 10, 512 << 10, 4 << 20
)

// Limits is a server's room for messages.
type Limits struct {
	// Window is the flow-control window of a call, and Streams how many streams may be open.
	Window, Streams int64

	patience time.Duration
	// Large messages wait in a lane. Nodes have their own, since a client's call may be waiting for a node's.
	clients, nodes *semaphore.Weighted
	// unary is for what unary calls hold outside the lanes.
	unary *semaphore.Weighted
}

// New returns the limits of a server that has so much memory; 0 is no limit. It cuts off a caller that
// stalls for longer than patience.
func New(memory int64, patience time.Duration) *Limits {
	l := &Limits{Window: min(max(memory/1024, leastWindow), mostWindow), patience: patience}
	if memory == 0 {
		l.Window, memory = unlimitedWindow, math.MaxInt64
	}
	l.Streams = min(memory/2/l.Window, MaxStreams)
	laneBytes := max(memory/16, swell*maxMessageBytes)
	l.clients = semaphore.NewWeighted(laneBytes)
	l.nodes = semaphore.NewWeighted(laneBytes)
	l.unary = semaphore.NewWeighted(memory / 4)
	return l
}
