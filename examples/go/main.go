// This example records 1,000 latencies, by path, in the server at $SUMMARYD_ADDR.
package main

import (
	"context"
	"log"
	"os"

	"github.com/summaryd/summaryd/client"
	pb "github.com/summaryd/summaryd/gen/summary/v1"
)

func main() {
	c, err := client.Dial(os.Getenv("SUMMARYD_ADDR"), client.Options{Token: os.Getenv("SUMMARYD_TOKEN")})
	check(err)
	spec := &pb.Spec{Kind: &pb.Spec_Quantile{Quantile: &pb.QuantileOptions{}}, Labels: []string{"path"}}
	latency, err := c.Recorder(context.Background(), "shop-latency", client.RecorderOptions{Spec: spec})
	check(err)
	for ms := range 1000 {
		check(latency.Value(context.Background(), float64(ms), "/cart"))
	}
	check(c.Close(context.Background())) // It waits until every row is on the server's disk.
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
