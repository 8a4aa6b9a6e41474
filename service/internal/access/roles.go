// Package access says who may call what: tokens, their roles, and how a node proves itself to peers.
package access

import (
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
)

// Role is what a token may do. Each role includes those before it, so an update may carry a query.
type Role int

// The roles. Anyone is that of a caller with no token.
const (
	Anyone Role = iota
	Read
	Write
	Admin
)

var roleNames = []string{Anyone: "none", Read: "read", Write: "write", Admin: "admin"}

func (r Role) String() string { return roleNames[r] }

// needs is the least role for each method. One that is left out is denied to all.
var needs = map[string]Role{
	healthv1.Health_Check_FullMethodName: Anyone,
	healthv1.Health_List_FullMethodName:  Anyone,
	healthv1.Health_Watch_FullMethodName: Anyone,

	reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      Read,
	reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: Read,

	summaryv1.SummaryService_GetSummary_FullMethodName:      Read,
	summaryv1.SummaryService_ListSummaries_FullMethodName:   Read,
	summaryv1.SummaryService_GetProducer_FullMethodName:     Read,
	summaryv1.SummaryService_Query_FullMethodName:           Read,
	summaryv1.SummaryService_QuerySeries_FullMethodName:     Read,
	summaryv1.SummaryService_QueryOutliers_FullMethodName:   Read,
	summaryv1.SummaryService_ListLabelValues_FullMethodName: Read,
	summaryv1.SummaryService_Serialize_FullMethodName:       Read,
	summaryv1.SummaryService_CreateSummary_FullMethodName:   Write,
	summaryv1.SummaryService_Update_FullMethodName:          Write,
	summaryv1.SummaryService_UpdateStream_FullMethodName:    Write,
	summaryv1.SummaryService_Merge_FullMethodName:           Write,
	summaryv1.SummaryService_DeleteSummary_FullMethodName:   Admin,
	summaryv1.SummaryService_ForgetOrigin_FullMethodName:    Admin,
	summaryv1.SummaryService_AlterSummary_FullMethodName:    Admin,
	summaryv1.SummaryService_EraseCells_FullMethodName:      Admin,

	summaryv1.ClusterService_DistributedMedian_FullMethodName: Read,
	summaryv1.ClusterService_ListPeers_FullMethodName:         Read,
	summaryv1.ClusterService_ListUpstreams_FullMethodName:     Read,
	summaryv1.ClusterService_Sync_FullMethodName:              Write,
	summaryv1.ClusterService_MergePeers_FullMethodName:        Write,

	summaryv1.FeedService_ListFeeds_FullMethodName: Read,
	summaryv1.FeedService_Ingest_FullMethodName:    Write,
	feed.ExportSpans:   Write,
	feed.ExportMetrics: Write,

	summaryv1.AdminService_Backup_FullMethodName: Admin,

	peerv1.PeerService_Ping_FullMethodName:              Read,
	peerv1.PeerService_Read_FullMethodName:              Read,
	peerv1.PartitionService_FindProducer_FullMethodName: Read,
	peerv1.SyncService_Compare_FullMethodName:           Write,
	peerv1.SyncService_Push_FullMethodName:              Write,
	peerv1.SyncService_Recall_FullMethodName:            Write,
	// A record can drop a summary.
	peerv1.PartitionService_Append_FullMethodName: Admin,
}

// IsOpen says whether a method needs no token.
func IsOpen(method string) bool {
	role, listed := needs[method]
	return listed && role == Anyone
}
