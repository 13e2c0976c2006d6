package metadata

import "github.com/ottla/ottla/protocol"

// A Credential is what proves a SCRAM user's password (RFC 5802).
type Credential struct {
	User       string         `json:"user"`
	Mechanism  protocol.SCRAM `json:"mechanism"`
	Iterations int32          `json:"iterations,omitempty"`
	Salt       []byte         `json:"salt,omitempty"`
	StoredKey  []byte         `json:"storedKey,omitempty"`
	ServerKey  []byte         `json:"serverKey,omitempty"`
}

func credentialKey(user string, mechanism protocol.SCRAM) string {
	return user + string(rune(mechanism))
}

// Credential returns a user's for one mechanism.
func (m *Image) Credential(user string, mechanism protocol.SCRAM) (Credential, bool) {
	return m.credentials.Get(credentialKey(user, mechanism))
}

// Credentials returns those of all users.
func (m *Image) Credentials() []Credential { return m.credentials.Values() }

// CredentialCount is the length of Credentials.
func (m *Image) CredentialCount() int { return m.credentials.Len() }

func (d *draft) setCredentials(credentials []Credential) {
	for _, c := range credentials {
		if key := credentialKey(c.User, c.Mechanism); c.Iterations == 0 {
			d.credentials.Delete(key)
		} else {
			d.credentials.Set(key, c)
		}
	}
}
