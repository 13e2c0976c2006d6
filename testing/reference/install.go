// Package reference runs Apache Kafka from its Maven artifacts, on loopback, as
// the broker that Ottla is compared with. It needs Java 17 and Maven. The jars
// are kept in the user's cache directory, never in the project.
package reference

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Version is the release of Apache Kafka that Ottla answers as.
const Version = "4.4.0"

//go:embed pom.xml
var pom []byte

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
	classpath string
}

// Install resolves Kafka's jars, unless the cache has them.
func Install(ctx context.Context) (*Kafka, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return nil, fmt.Errorf("running Apache Kafka needs Java 17 or later: %w", err)
	}
	dir, err := CacheDir(fmt.Sprintf("kafka-%s-%.4x", Version, sha256.Sum256(pom)))
	if err != nil {
		return nil, err
	}
	kafka := &Kafka{filepath.Join(dir, "lib", "*")}
	if _, err := os.Stat(dir); err == nil {
		return kafka, nil
	}
	if _, err := exec.LookPath("mvn"); err != nil {
		return nil, fmt.Errorf("installing Apache Kafka needs Maven: %w", err)
	}
	return kafka, resolve(ctx, dir)
}

// resolve fills dir in one rename, so that an interrupted download is never used.
func resolve(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), "resolving-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	if err := os.WriteFile(filepath.Join(temp, "pom.xml"), pom, 0o600); err != nil {
		return err
	}
	mvn := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "-Dkafka.version="+Version,
		"dependency:copy-dependencies", "-DoutputDirectory=lib")
	mvn.Dir = temp
	if output, err := mvn.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot resolve Apache Kafka %s with Maven: %w\n%s", Version, err, output)
	}
	if err := os.Rename(temp, dir); !errors.Is(err, os.ErrExist) { // another run may have won
		return err
	}
	return nil
}

// Tool returns the command for one of Kafka's own tools, by its main class,
// such as "org.apache.kafka.tools.TopicCommand".
func (k *Kafka) Tool(ctx context.Context, class string, args ...string) *exec.Cmd {
	return k.java(ctx, []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, class, args)
}

func (k *Kafka) java(ctx context.Context, flags []string, class string, args []string) *exec.Cmd {
	flags = append(flags, "-Djava.awt.headless=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", k.classpath, class)
	return exec.CommandContext(ctx, "java", append(flags, args...)...)
}
