// This example streams a CSV file of requests to one server, queries it, and merges its summary into
// another server. However often it is run or interrupted, each row counts once.
//
//	go run ./examples/go-grpc SOURCE TARGET examples/requests.csv
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	name      = "latency"
	batchRows = 100
	attempts  = 30
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: go run ./examples/go-grpc SOURCE TARGET FILE")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(sourceAddr, targetAddr, path string) error {
	regions, latencies, err := readRequests(path)
	if err != nil {
		return err
	}
	plaintext := grpc.WithTransportCredentials(insecure.NewCredentials())
	sourceConn, err := grpc.NewClient(sourceAddr, plaintext)
	if err != nil {
		return err
	}
	defer sourceConn.Close()
	targetConn, err := grpc.NewClient(targetAddr, plaintext)
	if err != nil {
		return err
	}
	defer targetConn.Close()
	source, target := pb.NewSummaryServiceClient(sourceConn), pb.NewSummaryServiceClient(targetConn)

	ctx := context.Background()
	if token := os.Getenv("SUMMARYD_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	return retry(ctx, func(ctx context.Context) error {
		if err := send(ctx, source, filepath.Base(path), regions, latencies); err != nil {
			return err
		}
		if err := query(ctx, source); err != nil {
			return err
		}
		return merge(ctx, source, target)
	})
}

// retry starts the job again while a server is away. Every step of it is safe to repeat.
func retry(ctx context.Context, job func(context.Context) error) error {
	for attempt := 1; ; attempt++ {
		jobCtx, endStreams := context.WithCancel(ctx)
		err := job(jobCtx)
		endStreams()
		if status.Code(err) != codes.Unavailable || attempt == attempts {
			return err
		}
		log.Printf("retrying: %v", err)
		time.Sleep(time.Second)
	}
}

// send streams the rows that the server does not yet have from this producer.
func send(ctx context.Context, client pb.SummaryServiceClient, producer string, regions []string, latencies []float64) error {
	spec := &pb.Spec{Kind: &pb.Spec_Exact{Exact: &pb.ExactOptions{}}, Labels: []string{"region"}}
	if _, err := client.CreateSummary(ctx, &pb.CreateSummaryRequest{Name: name, Spec: spec}); err != nil {
		return err
	}
	place, err := client.GetProducer(ctx, &pb.GetProducerRequest{Name: name, Producer: producer})
	if err != nil {
		return err
	}
	stream, err := client.UpdateStream(ctx)
	if err != nil {
		return err
	}
	// Sending does not wait for acknowledgements. If it fails, Recv reports why.
	go func() {
		for start := int(place.GetOffset()); start < len(latencies); start += batchRows {
			end := min(start+batchRows, len(latencies))
			update := &pb.UpdateRequest{Name: name, Producer: producer, Offset: uint64(start), Batch: &pb.Batch{
				Values: latencies[start:end],
				Labels: []*pb.LabelColumn{{Name: "region", Values: regions[start:end]}},
			}}
			if stream.Send(&pb.UpdateStreamRequest{Update: update}) != nil {
				return
			}
		}
		_ = stream.CloseSend()
	}()
	var accepted uint64
	for {
		ack, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			fmt.Printf("started at offset %d, added %d rows\n", place.GetOffset(), accepted)
			return nil
		}
		if err != nil {
			return err
		}
		accepted += ack.GetUpdate().GetAccepted()
	}
}

// query prints the median of each region.
func query(ctx context.Context, client pb.SummaryServiceClient) error {
	answer, err := client.Query(ctx, &pb.QueryRequest{
		Name:      name,
		Selection: &pb.Selection{By: []string{"region"}},
		Quantiles: []float64{0.5},
	})
	if err != nil {
		return err
	}
	for _, result := range answer.GetResults() {
		fmt.Printf("%q: %d rows, median %.2f ms\n", result.GetLabels()["region"], result.GetCount(), result.GetQuantiles()[0].GetValue())
	}
	return nil
}

// merge passes the source's snapshot to the target, a chunk at a time.
func merge(ctx context.Context, source, target pb.SummaryServiceClient) error {
	snapshot, err := source.Serialize(ctx, &pb.SerializeRequest{Name: name})
	if err != nil {
		return err
	}
	stream, err := target.Merge(ctx)
	if err != nil {
		return err
	}
	part := &pb.MergeRequest{Part: &pb.MergeRequest_Header{Header: &pb.MergeHeader{Name: name}}}
	// If Send fails, CloseAndRecv reports why.
	for stream.Send(part) == nil {
		piece, err := snapshot.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		part = &pb.MergeRequest{Part: &pb.MergeRequest_Chunk{Chunk: piece.GetChunk()}}
	}
	merged, err := stream.CloseAndRecv()
	if err != nil {
		return err
	}
	fmt.Printf("merged: the target has %d rows\n", merged.GetCount())
	return nil
}
