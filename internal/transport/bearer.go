package transport

import "context"

// Bearer sends a token with every call of a connection.
type Bearer string

// GetRequestMetadata is part of credentials.PerRPCCredentials.
func (b Bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// RequireTransportSecurity is false, since loopback needs none. Whoever dials must guard the rest.
func (Bearer) RequireTransportSecurity() bool { return false }
