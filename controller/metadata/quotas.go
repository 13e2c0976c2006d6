package metadata

import (
	"encoding/binary"
	"iter"
)

// The types of a quota's entity, and the keys of its values (KIP-546).
const (
	QuotaUser     = "user"
	QuotaClientID = "client-id"
	QuotaIP       = "ip"

	ProducerByteRate       = "producer_byte_rate"
	ConsumerByteRate       = "consumer_byte_rate"
	RequestPercentage      = "request_percentage"
	ControllerMutationRate = "controller_mutation_rate"
	ConnectionCreationRate = "connection_creation_rate"
)

// A QuotaEntity is whom quotas are set on. A part is nil if it has none of that
// type, and empty for the type's default.
type QuotaEntity struct {
	User     *string `json:"user,omitempty"`
	ClientID *string `json:"clientId,omitempty"`
	IP       *string `json:"ip,omitempty"`
}

// Parts yields each type with its part.
func (e *QuotaEntity) Parts() iter.Seq2[string, **string] {
	return func(yield func(string, **string) bool) {
		_ = yield(QuotaClientID, &e.ClientID) && yield(QuotaIP, &e.IP) && yield(QuotaUser, &e.User)
	}
}

// Key is equal for equal entities.
func (e QuotaEntity) Key() string {
	key := make([]byte, 0, 64)
	for _, part := range [...]*string{e.User, e.ClientID, e.IP} {
		if part == nil {
			key = append(key, 0)
		} else {
			key = append(binary.AppendUvarint(key, uint64(len(*part))+1), *part...)
		}
	}
	return string(key)
}

// Quotas are all that are set on one entity.
type Quotas struct {
	Entity QuotaEntity        `json:"entity"`
	Values map[string]float64 `json:"values,omitempty"`
}

// Quotas returns what is set on that very entity.
func (m *Image) Quotas(entity QuotaEntity) map[string]float64 {
	quotas, _ := m.quotas.Get(entity.Key())
	return quotas.Values
}

// AllQuotas returns those of every entity that has any.
func (m *Image) AllQuotas() []Quotas { return m.quotas.Values() }

// QuotaCount is the length of AllQuotas.
func (m *Image) QuotaCount() int { return m.quotas.Len() }

func (d *draft) setQuotas(all []Quotas) {
	for _, quotas := range all {
		if len(quotas.Values) == 0 {
			d.quotas.Delete(quotas.Entity.Key())
		} else {
			d.quotas.Set(quotas.Entity.Key(), quotas)
		}
	}
}
