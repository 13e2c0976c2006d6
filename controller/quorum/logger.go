package quorum

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/hashicorp/go-hclog"
)

// electionWarning is how raft announces every start of a sole voter.
const electionWarning = "heartbeat timeout reached, starting election"

// RaftLogger returns a logger for hashicorp/raft and its stores that writes to
// logger. Their routine messages become debug messages.
func RaftLogger(logger *slog.Logger) hclog.Logger {
	raftLogger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	raftLogger.RegisterSink(slogSink{logger})
	return raftLogger
}

type slogSink struct{ logger *slog.Logger }

func (s slogSink) Accept(_ string, raftLevel hclog.Level, message string, args ...any) {
	level := slog.LevelDebug
	switch {
	case raftLevel == hclog.Error:
		level = slog.LevelError
	case raftLevel == hclog.Warn && message != electionWarning:
		level = slog.LevelWarn
	}
	ctx := context.Background()
	if !s.logger.Enabled(ctx, level) {
		return
	}
	args = slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case hclog.Format:
			args[i] = fmt.Sprintf(fmt.Sprint(arg[0]), arg[1:]...)
		case fmt.Stringer: // raft passes itself, which no handler should look into
			args[i] = arg.String()
		}
	}
	s.logger.Log(ctx, level, "raft: "+message, args...)
}
