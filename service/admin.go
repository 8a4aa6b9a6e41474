package service

import (
	"io"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
)

func (s *summaryServer) Backup(_ *summaryv1.BackupRequest, stream summaryv1.AdminService_BackupServer) error {
	image, err := s.backend.Backup(stream.Context())
	if err != nil {
		return err
	}
	damaged := image.Damaged
	return chunks.Send(func(chunk []byte) error {
		defer func() { damaged = nil }()
		return stream.Send(&summaryv1.BackupResponse{Chunk: chunk, Damaged: damaged})
	}, func(w io.Writer) error { return image.Encode(stream.Context(), w) })
}
