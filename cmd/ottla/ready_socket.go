package main

import (
	"context"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
)

// answerHealthChecks says "ready" on the Unix socket that OTTLA_READY_SOCKET
// names, until ctx ends. The image's health check asks there, because a
// listener may need a login, and opens early if other nodes use it.
func answerHealthChecks(ctx context.Context, logger *slog.Logger) {
	path := os.Getenv("OTTLA_READY_SOCKET")
	if path == "" {
		return
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(path) // left by a killed process; Listen reports a failure
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		logger.Warn("health checks will fail: cannot listen on OTTLA_READY_SOCKET", "error", err)
		return
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err != nil {
			if ctx.Err() == nil {
				logger.Warn("health checks will fail: cannot accept on OTTLA_READY_SOCKET", "error", err)
			}
			return
		}
		_, _ = io.WriteString(conn, "ready\n") // the caller may have gone
		_ = conn.Close()
	}
}
