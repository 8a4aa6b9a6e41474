package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// summaryName is the summary that a run writes to, where it has only one.
const summaryName = "bench"

var (
	hybridSpec      = &summaryv1.Spec{Kind: &summaryv1.Spec_Hybrid{Hybrid: &summaryv1.HybridOptions{}}}
	cmsSpec         = &summaryv1.Spec{Kind: &summaryv1.Spec_Cms{Cms: &summaryv1.CmsOptions{}}}
	spaceSavingSpec = &summaryv1.Spec{Kind: &summaryv1.Spec_Spacesaving{Spacesaving: &summaryv1.SpaceSavingOptions{}}}
	quantileSpec    = &summaryv1.Spec{Kind: &summaryv1.Spec_Quantile{Quantile: &summaryv1.QuantileOptions{}}}
	medianSpec      = &summaryv1.Spec{Kind: &summaryv1.Spec_Median{Median: &summaryv1.MedianOptions{LearningRate: new(learningRate)}}}

	servingLine   = regexp.MustCompile(`msg=serving .*\bgrpc=(\S+)`)
	addressesLine = regexp.MustCompile(`msg=serving .*\bgrpc=(\S+ http=\S+)`)
)

// summaryd is a server process on a data directory of its own, and a connection to it.
type summaryd struct {
	*client
	lab                 *lab
	process             *exec.Cmd
	addr, httpAddr, dir string
	// launch is the command line, but for the addresses and the data directory.
	launch []string
}

// withSummaryd runs work against a new server, and returns the server's processor time.
func (l *lab) withSummaryd(work func(*summaryd) error, flags ...string) (time.Duration, error) {
	command, err := l.ours("summaryd", flags...)
	if err != nil {
		return 0, err
	}
	return l.withLaunched(command.Args, work)
}

// withLaunched is withSummaryd for a server that the given command line starts.
func (l *lab) withLaunched(launch []string, work func(*summaryd) error) (time.Duration, error) {
	dir, err := os.MkdirTemp(l.work, "summaryd-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	runtime.GC() // What the preparation left is not to be collected during the run.
	s := &summaryd{lab: l, dir: dir, launch: launch}
	if err := s.start(); err != nil {
		return 0, err
	}
	err = work(s)
	return s.kill(), err
}

// withSummary is withSummaryd, with summaryName created.
func (l *lab) withSummary(spec *summaryv1.Spec, work func(*summaryd) error) (time.Duration, error) {
	return l.withSummaryd(func(s *summaryd) error {
		if err := s.create(summaryName, spec); err != nil {
			return err
		}
		return work(s)
	})
}

func (s *summaryd) start() error {
	process := exec.CommandContext(s.lab.ctx, s.launch[0], s.launch[1:]...)
	process.Args = append(process.Args, "--listen", "127.0.0.1:0", "--data", s.dir)
	if !slices.Contains(s.launch, "--http") {
		process.Args = append(process.Args, "--http", "off")
	}
	addresses, err := startServer(process, addressesLine)
	if err != nil {
		return err
	}
	s.addr, s.httpAddr, _ = strings.Cut(addresses, " http=")
	client, err := dial(s.lab.ctx, s.addr)
	if err != nil {
		kill(process)
		return err
	}
	s.process, s.client = process, client
	return nil
}

func (s *summaryd) kill() time.Duration {
	defer s.conn.Close()
	return kill(s.process)
}

// stop ends the server cleanly.
func (s *summaryd) stop() error {
	s.conn.Close()
	if err := s.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return s.process.Wait()
}

// restart ends the server cleanly, and starts a new one on its directory.
func (s *summaryd) restart() error {
	if err := s.stop(); err != nil {
		return err
	}
	return s.start()
}

// crash kills the server, and returns how long a new one takes to serve from its directory.
func (s *summaryd) crash() (time.Duration, error) {
	s.kill()
	return timed(s.start)
}

// fileBytes adds up the data file and the log. A segment that is renamed meanwhile is left out.
func (s *summaryd) fileBytes() (int, error) {
	entries, err := os.ReadDir(s.dir)
	total := 0
	for _, entry := range entries {
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return 0, err
		}
		total += int(info.Size())
	}
	return total, err
}

type client struct {
	summaryv1.SummaryServiceClient
	ctx  context.Context
	conn *grpc.ClientConn
}

func dial(ctx context.Context, addr string, options ...grpc.DialOption) (*client, error) {
	conn, err := grpc.NewClient(addr, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{encoding.GetCodecV2(protocodec.Name)})))...)
	if err != nil {
		return nil, err
	}
	return &client{summaryv1.NewSummaryServiceClient(conn), ctx, conn}, nil
}

func (c *client) create(name string, spec *summaryv1.Spec) error {
	_, err := c.CreateSummary(c.ctx, &summaryv1.CreateSummaryRequest{Name: name, Spec: spec})
	return err
}

// query returns the answer over all of a summary's cells.
func (c *client) query(name string) (*summaryv1.Result, error) {
	reply, err := c.Query(c.ctx, &summaryv1.QueryRequest{Name: name})
	if err != nil {
		return nil, err
	}
	return onlyResult(reply)
}

func onlyResult(reply *summaryv1.QueryResponse) (*summaryv1.Result, error) {
	if n := len(reply.GetResults()); n != 1 {
		return nil, fmt.Errorf("the answer has %d results; want 1", n)
	}
	return reply.GetResults()[0], nil
}

// verify checks the answer of summaryName.
func (c *client) verify(check func(*summaryv1.Result) error) error {
	result, err := c.query(summaryName)
	if err != nil {
		return err
	}
	return check(result)
}

func hasCount(rows int) func(*summaryv1.Result) error {
	return func(result *summaryv1.Result) error { return checkCount(result.GetCount(), rows) }
}

// stream sends n requests over UpdateStream, going round the given ones if they are fewer.
func (c *client) stream(requests []encoded, n int) error {
	return c.streamEach(n, func(i int) encoded { return requests[i%len(requests)] })
}

// streamEach sends requests 0 to n-1 over UpdateStream.
func (c *client) streamEach(n int, request func(i int) encoded) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	stream, err := c.UpdateStream(ctx)
	if err != nil {
		return err
	}
	var reply summaryv1.UpdateStreamResponse
	return pipeline(n,
		func(i int) error { return stream.SendMsg(request(i)) },
		func() error { return stream.RecvMsg(&reply) })
}

// encoded is a request that was encoded before the clock started.
type encoded []byte

func encode(message proto.Message) encoded {
	data, err := proto.Marshal(message)
	if err != nil {
		panic(err) // Only text that is not UTF-8 fails, and none is generated.
	}
	return data
}

func encodeUpdate(name string, batch *summaryv1.Batch) encoded {
	return encode(&summaryv1.UpdateStreamRequest{Update: &summaryv1.UpdateRequest{Name: name, Batch: batch}})
}

// codec is the protobuf codec, except that it sends what is encoded already as it is.
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if data, ok := message.(encoded); ok {
		return mem.BufferSlice{mem.SliceBuffer(data)}, nil
	}
	return c.CodecV2.Marshal(message)
}

func timed(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}
