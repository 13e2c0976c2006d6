package diagnose

import "fmt"

// TooManyReplicas says that a topic was not made. The setting is the broker's that
// gave the number, or empty if the client did.
func (b *Board) TooManyReplicas(c Client, topic string, replicas, brokers int, setting string) {
	subject := c.subject()
	subject.Topic = topic
	cluster := fmt.Sprintf("the cluster has only %d brokers", brokers)
	if brokers == 1 {
		cluster = "the cluster has only one broker"
	}
	text := fmt.Sprintf("%s asked for topic %s with %d replicas, and %s.", c.named(), quote(topic), replicas, cluster)
	remedy := fmt.Sprintf("Ask for a replication factor of at most %d, or of -1 for the broker's default", brokers)
	if setting != "" {
		text = fmt.Sprintf("%s needs topic %s, which cannot be made: %s is %d, and %s.", c.named(), quote(topic), setting, replicas, cluster)
		remedy = fmt.Sprintf("Restart the broker with %s=%d", setting, brokers)
	}
	b.raise(finding{kind: TooManyReplicas, key: key{Subject: subject}, text: text, remedy: fmt.Sprintf("%s, or run %d brokers.", remedy, replicas)})
}
