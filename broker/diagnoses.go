package broker

import "github.com/ottla/ottla/broker/internal/diagnose"

// A Diagnosis says in plain words why a client is stuck, and what would help.
type Diagnosis = diagnose.Diagnosis

// Diagnoses returns the broker's recent ones, the latest first.
func (b *Broker) Diagnoses() []Diagnosis { return b.diagnoses.List() }
