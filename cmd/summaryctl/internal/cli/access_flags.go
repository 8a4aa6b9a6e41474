package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/transport"
)

// tokenVariable has no flag, since other users can see a command line.
const tokenVariable = "SUMMARYD_TOKEN"

// accessFlags say how to reach a server safely.
type accessFlags struct {
	tls        bool
	files      transport.Files
	serverName string
}

func (f *accessFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.tls, "tls", false, "use TLS, which each --tls- flag implies; a token goes in $"+tokenVariable)
	flags.StringVar(&f.files.CA, "tls-ca", "", "trust the authorities in `FILE` (default $SUMMARYD_TLS_CA, else the system's)")
	flags.StringVar(&f.files.Cert, "tls-cert", "", "show the client certificate in `FILE` (default $SUMMARYD_TLS_CERT)")
	flags.StringVar(&f.files.Key, "tls-key", "", "take its key from `FILE` (default $SUMMARYD_TLS_KEY)")
	flags.StringVar(&f.serverName, "tls-server-name", "", "expect certificates for `NAME`, not for the host dialed")
}

// resolve fills in the flags' defaults from the environment.
func (f *accessFlags) resolve() error {
	f.files.CA = cmp.Or(f.files.CA, os.Getenv("SUMMARYD_TLS_CA"))
	f.files.Cert = cmp.Or(f.files.Cert, os.Getenv("SUMMARYD_TLS_CERT"))
	f.files.Key = cmp.Or(f.files.Key, os.Getenv("SUMMARYD_TLS_KEY"))
	f.tls = f.tls || f.files != (transport.Files{}) || f.serverName != ""
	if (f.files.Cert == "") != (f.files.Key == "") {
		return usagef("give --tls-cert and --tls-key together")
	}
	return nil
}

// dialOptions are for one address: the server's, or that of a node which the server has named.
func (f *accessFlags) dialOptions(addr string) ([]grpc.DialOption, error) {
	if err := f.resolve(); err != nil {
		return nil, err
	}
	channel := insecure.NewCredentials()
	if f.tls {
		config, err := f.files.Client()
		if err != nil {
			return nil, fmt.Errorf("set up TLS: %w", err)
		}
		config.ServerName = f.serverName
		channel = credentials.NewTLS(config)
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(channel)}
	// $(cat FILE) keeps a byte order mark and a carriage return.
	switch token := strings.Trim(os.Getenv(tokenVariable), "\uFEFF \t\r\n"); {
	case token == "":
		return options, nil
	case strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }):
		return nil, usagef("%s holds a space or a character that no token has; set it to the token alone", tokenVariable)
	case !f.tls && !transport.IsLoopback(addr):
		return nil, usagef("%s is set, and a token is not sent in plaintext beyond loopback; add --tls or --tls-ca FILE, or unset it", tokenVariable)
	default:
		return append(options, grpc.WithPerRPCCredentials(transport.Bearer(token))), nil
	}
}

// explain returns plain words for a call that failed over a token or TLS, and otherwise "".
func (f *accessFlags) explain(call callError) string {
	message := call.GRPCStatus().Message()
	switch transport.ErrorInfo(call).GetReason() {
	case "TOKEN_MISSING":
		return "the server needs a token; put yours in " + tokenVariable
	case "TOKEN_INVALID":
		return "the server does not know the token in " + tokenVariable
	case "ROLE_TOO_LOW":
		return message + "; put another in " + tokenVariable
	case "":
		if call.GRPCStatus().Code() == codes.Unavailable {
			return f.explainHandshake(message)
		}
	}
	return ""
}

// explainHandshake goes by the text, which is all that gRPC keeps of a failed connection.
func (f *accessFlags) explainHandshake(message string) string {
	says := func(phrase string) bool { return strings.Contains(message, phrase) }
	cause := printable.Escape(transport.InnermostCause(message))
	// Under TLS 1.3 a client learns of a refusal only after its handshake, and may see just the hang-up.
	hungUp := (says("preface") || says("write tcp")) && (says("EOF") || says("reset") || says("broken pipe") || says("forcibly closed"))
	switch {
	case says("certificate is valid for") || says("certificate is not valid for") || says("cannot validate certificate for"):
		return fmt.Sprintf("the server's certificate is for another host (%s); dial that, or name it with --tls-server-name", cause)
	case says("failed to verify certificate"):
		return fmt.Sprintf("the server's certificate is not trusted (%s); name its authority with --tls-ca FILE, or have it renewed", cause)
	case says("does not look like a TLS handshake"):
		return "the server does not use TLS; leave out the --tls flags, and unset any SUMMARYD_TLS_ variable"
	case f.tls && (hungUp || says("remote error: tls")):
		return fmt.Sprintf("the server hung up (%s); it may need a client certificate from its authority: give --tls-cert and --tls-key", cause)
	case hungUp:
		return fmt.Sprintf("the server did not answer in plaintext gRPC (%s); if it uses TLS, add --tls or --tls-ca FILE", cause)
	default:
		return ""
	}
}
