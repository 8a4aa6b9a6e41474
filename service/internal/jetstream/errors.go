package jetstream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	js "github.com/nats-io/nats.go/jetstream"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// These are JetStream's codes.
const (
	accountFull         js.ErrorCode = 10002
	noPeers             js.ErrorCode = 10005
	serverFull          js.ErrorCode = 10023
	tooManyConsumers    js.ErrorCode = 10026
	tooManyStreams      js.ErrorCode = 10027
	notEnabledInAccount js.ErrorCode = 10039
	cannotReserve       js.ErrorCode = 10047
	notClustered        js.ErrorCode = 10074
	storeFailed         js.ErrorCode = 10077
	maxBytesRequired    js.ErrorCode = 10113
	noTier              js.ErrorCode = 10120
	streamTooLarge      js.ErrorCode = 10122
)

// cures has the errors of a set-up that waiting will not mend.
var cures = map[js.ErrorCode]string{
	tooManyStreams:      "the account needs a stream for each partition, and three more",
	notEnabledInAccount: "enable it, or sign in to another account",
	cannotReserve:       "raise NATS's limit on storage, or give a lower --nats-max-bytes",
	notClustered:        "a single NATS server needs --replicas 1",
	maxBytesRequired:    "say with --nats-max-bytes how much the streams may hold together",
	noTier:              "give a number of --replicas that the account allows",
	streamTooLarge:      "give a lower --nats-max-bytes",
}

// refusal is a failure to set up that trying again will not mend.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// asRefusal returns nil for an error that may pass.
func asRefusal(err error) error {
	if _, final := errors.AsType[refusal](err); final {
		return err
	}
	code := codeOf(err)
	if code == noPeers && strings.Contains(err.Error(), "insufficient storage") {
		code = cannotReserve
	}
	if cure, final := cures[code]; final {
		return fmt.Errorf("%w; %s", err, cure)
	}
	return nil
}

func codeOf(err error) js.ErrorCode {
	if refused, ok := errors.AsType[*js.APIError](err); ok {
		return refused.ErrorCode
	}
	return 0
}

func storeFull(cause error) error {
	return fault.New(fault.StoreFull, "nothing was changed, because JetStream's store is full (%w); "+
		"delete summaries, lower a retention, or raise the limit in NATS or --nats-max-bytes", cause)
}

func isFull(err error) bool { return fault.ReasonOf(err) == fault.StoreFull }

// explain gives a reason to an error of the NATS client.
func explain(err error) error {
	switch code := codeOf(err); {
	case err == nil || fault.ReasonOf(err) != "" || errors.Is(err, context.Canceled):
		return err
	case code == serverFull || code == accountFull || (code == storeFailed && strings.Contains(err.Error(), "bytes")):
		return storeFull(err)
	case code == tooManyConsumers:
		return fault.New(fault.LimitExceeded, "%w; each reader of a partition needs a consumer, so raise the account's max_consumers", err)
	default:
		return fault.New(fault.StorageFailed, "NATS does not answer (%w); try again, with the same request id or offset", err)
	}
}
