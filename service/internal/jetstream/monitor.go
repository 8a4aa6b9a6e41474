package jetstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const maxReportBytes = 4 << 20

// monitors are the servers' monitoring ports. Only there does a client see whether they sync, and how full they are.
type monitors struct {
	urls   []*url.URL
	client *http.Client
}

// report is the part of a server's /varz that matters here.
type report struct {
	ID        string `json:"server_id"`
	Version   string `json:"version"`
	JetStream struct {
		// Config is nil on a server that only routes.
		Config *struct {
			SyncAlways bool  `json:"sync_always"`
			MaxStorage int64 `json:"max_storage"`
		} `json:"config"`
		Stats struct {
			Storage int64 `json:"storage"`
		} `json:"stats"`
		Meta *struct {
			Leader string `json:"leader"`
			Size   int    `json:"cluster_size"`
			// Replicas are the other servers. Only the leader lists them.
			Replicas []struct {
				Offline bool `json:"offline"`
				// Silent is the time since it last answered this leader, or 0 if it never has. A killed one counts as offline only after minutes.
				Silent time.Duration `json:"active"`
			} `json:"replicas"`
		} `json:"meta"`
	} `json:"jetstream"`

	address string
}

func newMonitors(server Server) (m monitors, err error) {
	m.client = &http.Client{Transport: &http.Transport{TLSClientConfig: server.TLS.Clone()}, Timeout: callLimit}
	for i, address := range server.Monitors {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") || strings.Contains(parsed.RequestURI()+parsed.Fragment, "@") {
			return m, fmt.Errorf("URL number %d of --nats-monitor is not of the form http://HOST:PORT", i+1)
		}
		m.urls = append(m.urls, parsed.JoinPath("varz"))
	}
	return m, nil
}

// poll returns the reports of the servers that answer, each once, and why the others do not.
func (m monitors) poll(ctx context.Context) (reports []report, silent []error) {
	all, errs := make([]report, len(m.urls)), make([]error, len(m.urls))
	var asking sync.WaitGroup
	for i, address := range m.urls {
		asking.Go(func() { all[i], errs[i] = m.ask(ctx, address) })
	}
	asking.Wait()
	for i, r := range all {
		if errs[i] == nil && !slices.ContainsFunc(reports, func(other report) bool { return other.ID == r.ID }) {
			reports = append(reports, r)
		}
	}
	return reports, slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

func (m monitors) ask(ctx context.Context, address *url.URL) (r report, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return r, err
	}
	response, err := m.client.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReportBytes)).Decode(&r); err != nil || r.ID == "" {
		return r, fmt.Errorf("%s gives no report of a NATS server (%s)", address.Redacted(), response.Status)
	}
	r.address = address.Host
	return r, nil
}

// verify checks that every server syncs each write. One that is down acknowledges nothing, so it is left to later polls.
func (m monitors) verify(ctx context.Context, connectedID string) error {
	if len(m.urls) == 0 {
		return nil
	}
	reports, silent := m.poll(ctx)
	if err := checkReports(reports); err != nil {
		return err
	}
	var gap error
	switch seen, down, size := countServers(reports); {
	case !slices.ContainsFunc(reports, func(r report) bool { return r.ID == connectedID }):
		gap = errors.New("--nats-monitor does not show the server that this node is connected to")
	case size == 0:
		return errors.Join(errors.New("no server of --nats-monitor has JetStream with a leader"), errors.Join(silent...))
	case seen+min(down, len(silent)) < size:
		gap = fmt.Errorf("--nats-monitor shows %d of the %d servers of JetStream", seen, size)
	default:
		return nil
	}
	if len(silent) > 0 {
		return fmt.Errorf("%w: %w", gap, errors.Join(silent...))
	}
	return refusal{fmt.Errorf("%w; give it the monitoring port of every server", gap)}
}

// countServers returns how many servers of JetStream have reported, are known to be down, and there are.
// The last is 0 while they have no leader.
func countServers(reports []report) (seen, down, size int) {
	for _, r := range reports {
		if r.JetStream.Config == nil {
			continue
		}
		seen++
		switch meta := r.JetStream.Meta; {
		case meta == nil:
			size = max(size, 1)
		case meta.Leader != "":
			size = max(size, meta.Size)
			for _, other := range meta.Replicas {
				if other.Offline || other.Silent == 0 || other.Silent > callLimit {
					down++
				}
			}
		}
	}
	return seen, down, size
}

// checkReports refuses a server that could lose what it has acknowledged.
func checkReports(reports []report) (err error) {
	for _, r := range reports {
		err = cmp.Or(err, checkVersion(r.Version))
		if config := r.JetStream.Config; err == nil && config != nil && !config.SyncAlways {
			err = refusal{fmt.Errorf("the NATS server at %s acknowledges writes before it syncs them, so a power cut would lose rows; "+
				"put `sync_interval: always` in the jetstream block of its configuration, and restart it", r.address)}
		}
	}
	return err
}
