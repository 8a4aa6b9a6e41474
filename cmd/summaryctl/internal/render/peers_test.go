package render

import (
	"strings"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestPartitionsShowReadersAndTheLackOfThem(t *testing.T) {
	reply := &summaryv1.ListPeersResponse{PartitionCount: 3, Peers: []*summaryv1.Peer{
		{Partitions: []*summaryv1.PartitionLag{{Partition: 0, Behind: 12}, {Partition: 2, Error: "lost"}}},
		{Address: "b:1", Partitions: []*summaryv1.PartitionLag{{Partition: 0}}},
	}}
	const want = `PARTITION  READER  BEHIND  ERROR
        0  a:1         12  -
        0  b:1          0  -
        1  -            -  no live node reads it
        2  a:1          -  lost
`
	var got strings.Builder
	if err := WriteTables(&got, Partitions("a:1", reply)); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}
