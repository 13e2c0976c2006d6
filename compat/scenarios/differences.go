package scenarios

import "slices"

// A Difference is a way in which Ottla answers otherwise than Kafka on purpose.
// Each of its scenarios has a second transcript, Ottla's, which must differ from
// Kafka's. Any other difference is a bug.
type Difference struct {
	What, Why string
	// Scenarios show it. There are none if no request to one broker can.
	Scenarios []string
}

// Difference returns the declared difference that the scenario shows, or nil.
func (sc Scenario) Difference() *Difference {
	for _, d := range Differences() {
		if slices.Contains(d.Scenarios, sc.Name) {
			return &d
		}
	}
	return nil
}

// Differences returns every declared difference.
func Differences() []Difference {
	return []Difference{
		{
			What: "An `acks=all` write or an offset commit is on the disk before it is acknowledged, and no consumer sees a record before that. " +
				"So an `acks=1` record appears a moment after its reply. `ottla.fsync=false` gives Kafka's behaviour",
			Why: "A development cluster shares one machine, so its replicas lose power together",
		},
		{
			What: "Unset, `group.initial.rebalance.delay.ms` is 0, and internal topics take no more replicas than there are brokers",
			Why:  "Tests wait less, and Kafka's default hangs a single broker",
		},
		{
			What: "With no listener setting, only loopback is bound",
			Why:  "Nobody is let in by accident",
		},
	}
}
