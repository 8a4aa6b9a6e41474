package service

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// adminServer is summary.v1.AdminService.
type adminServer struct {
	summaryv1.UnimplementedAdminServiceServer
	catalog     *catalog.Catalog
	partitioned bool
}

func (s *adminServer) Backup(_ *summaryv1.BackupRequest, stream summaryv1.AdminService_BackupServer) error {
	if s.partitioned {
		return fault.New(fault.InvalidRequest, "a node on NATS holds nothing of its own; back up JetStream, or serialize each summary")
	}
	image, err := s.catalog.Image(stream.Context())
	if err != nil {
		return err
	}
	damaged := image.Damaged
	return chunks.Send(func(chunk []byte) error {
		defer func() { damaged = nil }()
		return stream.Send(&summaryv1.BackupResponse{Chunk: chunk, Damaged: damaged})
	}, image.Encode)
}
