package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"strings"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// Header is the metadata key that carries "Bearer TOKEN".
const Header = "authorization"

// Tokens are those that a server accepts. Only digests are kept, so that a comparison takes the same
// time whatever a token's length, and no token can reach a log.
type Tokens struct{ grants []grant }

type grant struct {
	digest [sha256.Size]byte
	role   Role
}

func (t *Tokens) add(token string, role Role) {
	t.grants = append(t.grants, grant{sha256.Sum256([]byte(token)), role})
}

// roleOf returns Anyone for an unknown token. It looks at every grant, even after a match.
func (t *Tokens) roleOf(token string) Role {
	digest, role := sha256.Sum256([]byte(token)), int(Anyone)
	for i := range t.grants {
		matches := subtle.ConstantTimeCompare(digest[:], t.grants[i].digest[:])
		role = subtle.ConstantTimeSelect(matches, int(t.grants[i].role), role)
	}
	return Role(role)
}

// Check returns an error unless a call whose Header has the given values may use a method.
func (t *Tokens) Check(method string, header []string) error {
	needed, listed := needs[method]
	if listed && needed == Anyone {
		return nil
	}
	role, err := t.authenticate(header)
	switch {
	case err != nil:
		return err
	case !listed:
		return fault.New(fault.RoleTooLow, "no role may call this method; the server may be older than the client")
	case role < needed:
		return fault.New(fault.RoleTooLow, "%s needs the role %s, and the token has the role %s", method[strings.LastIndex(method, "/")+1:], needed, role)
	}
	return nil
}

func (t *Tokens) authenticate(header []string) (Role, error) {
	if len(header) == 0 || (len(header) == 1 && header[0] == "") {
		return Anyone, fault.New(fault.TokenMissing, `the server needs a token; send the header "authorization: Bearer TOKEN"`)
	}
	scheme, token, _ := strings.Cut(header[0], " ")
	if len(header) > 1 || !strings.EqualFold(scheme, "Bearer") {
		return Anyone, fault.New(fault.TokenInvalid, `send one authorization header, of the form "Bearer TOKEN"`)
	}
	role := t.roleOf(strings.TrimSpace(token))
	if role == Anyone {
		return Anyone, fault.New(fault.TokenInvalid, "the token is not in the server's token file")
	}
	return role, nil
}
