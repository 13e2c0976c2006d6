package quorum

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
)

// routine are the starts of raft's warnings and errors that every election and
// every node's coming or going brings. A missing quorum is reported by its effects.
var routine = []string{
	"heartbeat timeout reached", "Election timeout reached", "no known peers", "not part of stable configuration",
	"rejecting vote request", "rejecting pre-vote request", "failed to make requestVote RPC", "pre-vote campaign denied",
	"failed to contact", "failed to heartbeat to", "failed to appendEntries to", "appendEntries rejected",
	"failed to get previous log", "clearing log suffix", "failed to accept connection",
	"failed to decode incoming command", "failed to flush response", "skipping application of old log",
}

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
	case slices.ContainsFunc(routine, func(start string) bool { return strings.HasPrefix(message, start) }):
	case raftLevel == hclog.Error:
		level = slog.LevelError
	case raftLevel == hclog.Warn:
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
