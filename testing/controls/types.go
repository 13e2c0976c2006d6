package controls

import (
	"encoding/json"
	"errors"
	"fmt"
)

// State is the brokers of this process, and the faults in force.
type State struct {
	Brokers []Broker `json:"brokers"`
	Links   []Link   `json:"links"`
	Rules   []Rule   `json:"rules"`
	Fsync   bool     `json:"fsync"`
}

// A Broker is one broker's part of the State.
type Broker struct {
	ID         int32  `json:"id"`
	Address    string `json:"address"`
	Status     Status `json:"status"`
	Controller bool   `json:"controller"`
	Error      string `json:"error,omitempty"`
}

// A Status says whether a broker runs, and if not, how it ended.
type Status string

// The statuses of a broker.
const (
	Running    Status = "running"
	Starting   Status = "starting"
	Stopped    Status = "stopped"
	Crashed    Status = "crashed"
	PoweredOff Status = "powered-off"
	Failed     Status = "failed"
)

// A Link joins a broker to another or, with no Peer, to all clients.
type Link struct {
	Broker  int32  `json:"broker"`
	Peer    *int32 `json:"peer,omitempty"`
	Cut     bool   `json:"cut,omitempty"`
	DelayMs int64  `json:"delayMs,omitempty"`
}

// A Move gives a partition another leader: To, or else the next in-sync replica.
type Move struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	To        *int32 `json:"to,omitempty"`
}

// A Rule acts on the next Count requests that match it. Empty fields match all.
type Rule struct {
	ID       int    `json:"id,omitempty"`
	API      string `json:"api"`
	Broker   *int32 `json:"broker,omitempty"`
	ClientID string `json:"clientId,omitempty"`
	Topic    string `json:"topic,omitempty"`
	Group    string `json:"group,omitempty"`
	// Count is 1 if it is left out. With Always, the rule is never used up.
	Count   int       `json:"count,omitempty"`
	Action  Action    `json:"action"`
	Error   ErrorName `json:"error,omitempty"`
	DelayMs int64     `json:"delayMs,omitempty"`
	Fired   int       `json:"fired"`
}

// Always is the Count of a rule that lasts until it is removed.
const Always = -1

// An Action is what a rule does to a request.
type Action string

// The actions of a rule.
const (
	Fail      Action = "error"
	Delay     Action = "delay"
	DropReply Action = "drop-reply"
)

// An ErrorName is Kafka's name for an error, or its code in decimal.
type ErrorName string

// UnmarshalJSON takes a string or a number.
func (e *ErrorName) UnmarshalJSON(text []byte) error {
	var code json.Number
	if json.Unmarshal(text, (*string)(e)) == nil {
		return nil
	} else if json.Unmarshal(text, &code) != nil {
		return errors.New("error must be a name, such as NOT_LEADER_OR_FOLLOWER, or a code")
	}
	*e = ErrorName(code)
	return nil
}

// A Wait is for a group to reach a condition, with exactly Members members unless that is 0.
type Wait struct {
	Group     string    `json:"group"`
	Until     Condition `json:"until"`
	Members   int       `json:"members,omitempty"`
	TimeoutMs int64     `json:"timeoutMs,omitempty"`
}

// A Condition is what a Wait is for.
type Condition string

// The conditions of a group.
const (
	Stable Condition = "stable"
	NoLag  Condition = "no-lag"
)

// A Group is what a Wait last saw.
type Group struct {
	Group   string `json:"group"`
	Type    string `json:"type"`
	State   string `json:"state"`
	Members int    `json:"members"`
}

// An Error is a refusal, and the body of every answer but 200.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

func refuse(status int, format string, args ...any) error {
	return &Error{status, fmt.Sprintf(format, args...)}
}
