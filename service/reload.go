package service

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/summaryd/summaryd/internal/feed"
)

// Reload reads the Config's TokenFile, PeerTokenFile and FeedFile again. If it fails, nothing has changed.
// Unless it is nil, peerTLS replaces Config.PeerTLS for new connections. Calls that have begun go on.
func (s *Service) Reload(ctx context.Context, peerTLS *tls.Config) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	config := *s.config
	if peerTLS != nil && config.PeerTLS != nil {
		config.PeerTLS = peerTLS
	}
	secrets, err := readSecrets(config)
	if err != nil {
		return err
	}
	if err := s.loadFeeds(ctx); err != nil {
		return err
	}
	s.config = &config
	s.secrets.Store(secrets)
	return nil
}

func (s *Service) loadFeeds(ctx context.Context) error {
	if s.config.FeedFile == "" {
		return nil
	}
	defined, err := feed.ReadFile(s.config.FeedFile)
	if err == nil {
		err = s.feeds.Use(ctx, defined)
	}
	if err != nil {
		return fmt.Errorf("read the feeds: %w", err)
	}
	return nil
}
