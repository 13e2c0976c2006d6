package clients

import "github.com/ottla/ottla/broker/config"

// All returns every client. The versions are those that the manifests pin.
func All() []Client {
	doubledNonce := refusal{"it sends its SCRAM nonce twice", "invalid credentials"}
	const asksOnce = "it asks the way only at its start, as an idle producer does"
	return []Client{
		{
			Name: "franz-go", Version: "1.22.5", Language: "Go", program: goProgram("franz-go", "go.mod"), fenced: "PRODUCER_FENCED",
			protocols: []Protocol{Consumer, Share},
		},
		sarama(),
		{
			Name: "sarama", Version: "1.38.1", Language: "Go", program: goProgram("sarama", "old.mod"), fenced: "old epoch",
			turnedAway: afterHandshakeV0(`(?i)authenticat.*: EOF`),
			refusals: map[string]refusal{
				"resume": {"it sends OffsetCommit v1", "committed offset is -1"},
				"admin":  {"it lists topics with DescribeConfigs v0", "list: EOF"},
			},
		},
		kafkaGo(),
		{
			Name: "kafka-go", Version: "0.4.47", Language: "Go", program: goProgram("kafka-go", "old.mod"),
			lacks: kafkaGo().lacks, undiagnosed: kafkaGo().undiagnosed,
			refusals: map[string]refusal{"admin": {"it sends CreateTopics v0", "create: EOF"}},
		},
		{
			Name: "kafka-clients", Version: "4.4.0", Language: "Java", Quick: true, program: javaProgram(), fenced: "ProducerFencedException",
			protocols: []Protocol{Consumer, Share},
		},
		{
			Name: "kafka-clients", Version: "2.0.0", Language: "Java", program: javaProgram("-Pold"),
			lacks: []string{"zstd", "reauth"}, fenced: "ProducerFencedException", undiagnosed: asksOnce,
		},
		{
			Name: "kcat", Version: kcatVersion, Language: "C", Quick: true, program: kcatProgram(),
			lacks: []string{"admin", "send-offsets", "reauth"}, fenced: "fenced by a newer instance", makesOwnToken: true,
			refusals: map[string]refusal{"scram-256": doubledNonce, "scram-512": doubledNonce},
		},
		{
			Name: "confluent-kafka", Version: "2.16.2", Language: "Python", program: pythonProgram("confluent-kafka", "requirements.txt"),
			fenced: "code=_FENCED", protocols: []Protocol{Consumer},
		},
		{
			Name: "kafka-python", Version: "3.0.12", Language: "Python", Quick: true, program: pythonProgram("kafka-python", "requirements.txt"),
			fenced: "ProducerFencedError", undiagnosed: asksOnce,
			// It drops the reason if the end of the connection comes in the same read, as it may from Kafka.
			turnedAway: everyMechanism("SaslAuthenticationFailed|socket disconnected"),
		},
		{
			Name: "kafka-python", Version: "2.0.2", Language: "Python", program: oldKafkaPythonProgram(),
			lacks: append(withoutProducerIDs(), "reauth"), turnedAway: afterHandshakeV0(`<authenticating>.*Error receiving reply`),
			undiagnosed: asksOnce,
		},
		{
			Name: "aiokafka", Version: "0.15.0", Language: "Python", program: pythonProgram("aiokafka", "requirements.txt"),
			lacks: []string{"reauth"}, fenced: "ProducerFenced", turnedAway: ignoresChallenge(`Connection at \S+ closed|Unable to update metadata`),
			undiagnosed: asksOnce,
		},
		{
			Name: "kafkajs", Version: "2.2.4", Language: "Node.js", Quick: true, program: nodeProgram("kafkajs"),
			lacks: []string{"snappy", "lz4", "zstd"}, fenced: "INVALID_PRODUCER_EPOCH", turnedAway: ignoresChallenge("Closed connection|current SASL state"),
		},
	}
}

// withoutProducerIDs is what a library lacks if its producer never sends an id.
func withoutProducerIDs() []string {
	return []string{"idempotence", "commit", "abort", "send-offsets", "fencing"}
}

func everyMechanism(symptom string) map[string]string {
	return map[string]string{config.Plain: symptom, config.SCRAMSHA512: symptom, config.OAuthBearer: symptom}
}

// afterHandshakeV0 is for a library that is given no reason: the broker just hangs up.
func afterHandshakeV0(symptom string) map[string]string {
	return map[string]string{config.Plain: symptom, config.SCRAMSHA512: symptom}
}

// ignoresChallenge is for a library that takes a token's refusal for success, and whose next request fails.
func ignoresChallenge(symptom string) map[string]string {
	return map[string]string{config.OAuthBearer: symptom}
}

func sarama() Client {
	return Client{Name: "sarama", Version: "1.62.0", Language: "Go", Quick: true, program: goProgram("sarama", "go.mod"), fenced: "newer producer"}
}

func kafkaGo() Client {
	return Client{
		Name: "kafka-go", Version: "0.4.51", Language: "Go", program: goProgram("kafka-go", "go.mod"),
		lacks: append(withoutProducerIDs(), "oauth", "reauth"), undiagnosed: "it lists all topics every few seconds, stuck or not",
	}
}

// partner returns another library to exchange records with. It is a Go one, so
// that it needs no further toolchain, and not franz-go, which every check uses.
func (c Client) partner() Client {
	if c.Name == "sarama" {
		return kafkaGo()
	}
	return sarama()
}
