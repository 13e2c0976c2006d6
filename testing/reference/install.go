// Package reference runs Apache Kafka from its Maven artifacts, on loopback, as
// the broker that Ottla is compared with. It needs Java 17 and Maven. The jars
// are kept in the user's cache directory, never in the project.
package reference

import (
	"context"
	"embed"
	"os"
	"os/exec"
	"path/filepath"
)

// Version is the release of Apache Kafka that Ottla answers as.
const Version = "4.4.0"

//go:embed pom.xml
var pom embed.FS

// CacheDir returns a directory of that name in the cache, which
// OTTLA_CACHE_DIR can move. It may not exist yet.
func CacheDir(name string) (string, error) {
	if dir := os.Getenv("OTTLA_CACHE_DIR"); dir != "" {
		return filepath.Abs(filepath.Join(dir, name))
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "ottla", name), err
}

// Kafka is an installed copy of Apache Kafka.
type Kafka struct {
	jars Classpath
}

// Install resolves Kafka's jars, unless the cache has them.
func Install(ctx context.Context) (*Kafka, error) {
	jars, err := Build(ctx, "kafka", pom)
	if err != nil {
		return nil, err
	}
	return &Kafka{jars}, nil
}

// Tool returns the command for one of Kafka's own tools, by its main class,
// such as "org.apache.kafka.tools.TopicCommand".
func (k *Kafka) Tool(ctx context.Context, class string, args ...string) *exec.Cmd {
	return k.jars.Command(ctx, nil, class, args...)
}

// Classpath has Kafka's broker, clients and tools.
func (k *Kafka) Classpath() Classpath { return k.jars }

// LoadTool is Tool with the flags of Kafka's scripts, for one whose own speed counts.
func (k *Kafka) LoadTool(ctx context.Context, class string, args ...string) *exec.Cmd {
	return k.jars.java(ctx, append([]string{"-Xmx512M"}, performanceFlags...), class, args)
}
