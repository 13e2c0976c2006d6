package reference

// GroupSettings make consumer and share groups answer alike on every run, on Kafka
// and on Ottla, and let a group choose timeouts that a check can wait for.
// A benchmark must not use them.
func GroupSettings() map[string]string {
	settings := map[string]string{
		"group.initial.rebalance.delay.ms":             "0",
		"group.share.min.record.lock.duration.ms":      "1000",
		"share.coordinator.state.topic.num.partitions": "3",
	}
	for _, prefix := range []string{"group.consumer.", "group.share."} {
		settings[prefix+"heartbeat.interval.ms"] = "5000"
		settings[prefix+"min.heartbeat.interval.ms"] = "50"
		settings[prefix+"min.session.timeout.ms"] = "100"
		// The heartbeat that changes a group then also brings its new assignment.
		settings[prefix+"assignment.interval.ms"] = "0"
		settings[prefix+"assignor.offload.enable"] = "false"
	}
	return settings
}
