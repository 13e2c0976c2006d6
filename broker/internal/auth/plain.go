package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"
)

// Applications' tests look for this text, which is Kafka's.
const errWrongPassword = toldError("Authentication failed: Invalid username or password")

// A plainExchange checks the one message of PLAIN (RFC 4616) against passwords by user.
type plainExchange map[string]string

func (passwords plainExchange) step(_ context.Context, message []byte) ([]byte, *proof, error) {
	parts := strings.SplitN(string(message), "\x00", 4)
	if len(parts) != 3 || parts[1] == "" || parts[2] == "" {
		return nil, nil, toldError("Authentication failed: PLAIN needs a user name and a password")
	}
	authorizationID, user := parts[0], parts[1]
	password, known := passwords[user]
	want, got := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(parts[2])) // so that the length shows in no timing
	if subtle.ConstantTimeCompare(want[:], got[:]) == 0 && known {
		return nil, nil, fmt.Errorf("%w (the password of %q)", errWrongPassword, user)
	} else if !known { // unnamed, as it may be a password in the wrong place
		return nil, nil, fmt.Errorf("%w (no such user)", errWrongPassword)
	}
	if err := checkAuthorizationID(authorizationID, user); err != nil {
		return nil, nil, err
	}
	return nil, &proof{user: user}, nil
}
