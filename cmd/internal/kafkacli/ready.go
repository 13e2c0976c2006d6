package kafkacli

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// readyTool is Confluent's "cub kafka-ready".
func readyTool() tool {
	return tool{
		name: "kafka-ready", summary: "Wait until a cluster has that many brokers", run: runReady, operands: []string{"BROKERS", "SECONDS"},
		example: "  ottla kafka-ready -b localhost:9092 3 40",
		flags: withConnection(
			flag{"b HOST:PORT", "=bootstrap-server"}, flag{"bootstrap_broker_list HOST:PORT", "=bootstrap-server"},
			flag{"z HOST:PORT", "=zookeeper"}, flag{"zookeeper_connect HOST:PORT", "=zookeeper"},
			flag{"c FILE", "=command-config"}, flag{"config FILE", "=command-config"},
			flag{"s NAME", "=security-protocol"}, flag{"security-protocol NAME", "the % of the listener's protocol"}),
	}
}

func runReady(c *call) error {
	wanted, countErr := strconv.ParseUint(c.operands[0], 10, 16)
	seconds, timeErr := strconv.ParseUint(c.operands[1], 10, 31)
	if countErr != nil || timeErr != nil {
		return usagef("BROKERS and SECONDS must be whole numbers")
	}
	p, err := c.properties("command-config", "")
	if err != nil {
		return err
	}
	p.override(c.options, map[string]string{"security-protocol": "security.protocol"})
	if err := c.open(p); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	state := "no broker answered"
	for {
		err := c.client.Ping(ctx) // which, unlike a request, does not back off
		if err == nil {
			brokers, listErr := c.brokers(ctx)
			if err = listErr; err == nil && len(brokers) >= int(wanted) {
				return nil
			} else if err == nil {
				state = fmt.Sprintf("found only %d", len(brokers))
			}
		}
		if err != nil && ctx.Err() == nil {
			state = err.Error()
		}
		if !pause(ctx) {
			return rejectf("Expected %d brokers at %s within %d seconds: %s", wanted, c.bootstrap(p), seconds, state)
		}
	}
}
