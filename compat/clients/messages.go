package clients

// A request is one line of JSON on a program's input. The program answers with
// events, ending with Done, and then reads the next. On an error it exits.
//
//	produce  writes Batches to Topic, each once the one before has been sent
//	transact runs Transactions on Topic in turn, as one producer with TransactionalID
//	consume  reports partition 0 of Topic, from the start or from Time, up to Until
//	join     reports Topic as a member of Group up to Until, then commits and leaves
//	share    reports Topic as a member of the share group Group, while Stay exists
//	create   makes Topic with Partitions, Replicas and Configs
//	list     reports every topic
//	delete   removes Topic
//
// A share member does with a record what the nth word of its key says on its nth
// delivery, and accepts it if there is none. The words are accept, release, reject,
// hold and renew. The last two accept it once Hold is gone, and renew keeps its lock meanwhile.
type request struct {
	Verb      string `json:"verb"`
	Bootstrap string `json:"bootstrap"`
	// Login is only for produce and consume.
	Login *login `json:"login,omitempty"`
	Topic string `json:"topic,omitempty"`
	// Group is a new one for consume, since some libraries always need one.
	Group string `json:"group,omitempty"`
	// Protocol is Kafka's group.protocol. Under "consumer", transact sends its offsets as a member of Group.
	Protocol Protocol `json:"protocol,omitempty"`
	// Pattern is an expression for the broker to resolve, in place of Topic.
	Pattern string `json:"pattern,omitempty"`
	// Instance is a static member's id.
	Instance string `json:"instance,omitempty"`
	// Stay and Hold name files.
	Stay string `json:"stay,omitempty"`
	Hold string `json:"hold,omitempty"`

	Batches    [][]record `json:"batches,omitempty"`
	Codec      string     `json:"codec,omitempty"`
	Idempotent bool       `json:"idempotent,omitempty"`
	// Brake names a file. While it exists, a producer waits 200 ms before each
	// batch. It also asks for acks=all, and of a member too for retries that outlast an election.
	Brake string `json:"brake,omitempty"`

	TransactionalID string        `json:"transactionalId,omitempty"`
	Transactions    []transaction `json:"transactions,omitempty"`
	// Committed asks consume for read_committed.
	Committed bool `json:"committed,omitempty"`

	// Time is in milliseconds since 1970, like a record's.
	Time int64 `json:"time,omitempty"`
	// Until is the value of the record to stop after. With the signal in the
	// topic, a program needs no second thread to watch its input.
	Until string `json:"until,omitempty"`

	Partitions int32             `json:"partitions,omitempty"`
	Replicas   int16             `json:"replicas,omitempty"`
	Configs    map[string]string `json:"configs,omitempty"`
}

// A login is how to reach a secured listener, in Kafka's names. What does not apply is left out.
type login struct {
	Protocol  string `json:"protocol"`
	Mechanism string `json:"mechanism,omitempty"`
	User      string `json:"user,omitempty"`
	// Secret is a password or a token.
	Secret string `json:"secret,omitempty"`

	// These name PEM files.
	Authority   string `json:"authority,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	Key         string `json:"key,omitempty"`
	// These name the same as PKCS12 files, since old Java clients read no PEM.
	TrustStore    string `json:"trustStore,omitempty"`
	KeyStore      string `json:"keyStore,omitempty"`
	StorePassword string `json:"storePassword,omitempty"`
}

// A transaction writes its records, sends its offset, waits while the file
// named by Hold exists, and then commits or aborts.
type transaction struct {
	Records []record `json:"records"`
	// Offset, unless it is 0, is Group's for partition 0 of Topic.
	Offset int64  `json:"offset"`
	Hold   string `json:"hold"`
	Commit bool   `json:"commit"`
}

// An event is one line of JSON on a program's output, with one field set.
type event struct {
	Record *record `json:"record"`
	Topic  string  `json:"topic"`
	Done   bool    `json:"done"`
	// A share member reports a record when it arrives, and again if the broker confirms that it is accepted.
	Delivered *delivery `json:"delivered"`
	Accepted  *delivery `json:"accepted"`
}

// A delivery is a record of partition 0 in the hands of a share member.
type delivery struct {
	Offset int64  `json:"offset"`
	Count  int    `json:"count"`
	Value  string `json:"value"`
}

// A record's bytes are UTF-8. Produce ignores its partition, offset and timestamp.
type record struct {
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	Timestamp int64    `json:"timestamp"`
	Key       *string  `json:"key"`
	Value     *string  `json:"value"`
	Headers   []header `json:"headers,omitempty"`
}

type header struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// A reply is all that a program has reported for one request.
type reply struct {
	records []record
	topics  []string
	done    bool

	delivered, accepted []delivery
}
