package reference

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// ErrNoToolchain is the kind of an error that says what to install.
var ErrNoToolchain = errors.New("missing toolchain")

// Need returns an ErrNoToolchain unless the program is on the path.
func Need(program, install string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%w: install %s", ErrNoToolchain, install)
	}
	return nil
}

// A Classpath is a built Maven project with its dependencies.
type Classpath string

// Build builds a Maven project into the cache, unless it is there already. Its
// pom.xml may use ${kafka.version}. Maven also gets the arguments, such as "compile".
func Build(ctx context.Context, name string, project fs.FS, arguments ...string) (Classpath, error) {
	if err := Need("java", "Java 17 or later (apt-get install default-jdk-headless)"); err != nil {
		return "", err
	}
	digest, err := fingerprint(project, arguments)
	if err != nil {
		return "", err
	}
	dir, err := CacheDir(fmt.Sprintf("%s-%s-%.4x", name, Version, digest))
	if err != nil {
		return "", err
	}
	classpath := Classpath(filepath.Join(dir, "target", "classes") + string(os.PathListSeparator) + filepath.Join(dir, "lib", "*"))
	if _, err := os.Stat(dir); err == nil {
		return classpath, nil
	}
	if err := Need("mvn", "Maven (apt-get install maven)"); err != nil {
		return "", err
	}
	if err := buildInto(ctx, dir, project, arguments); err != nil {
		return "", fmt.Errorf("cannot install %s with Maven: %w", name, err)
	}
	return classpath, nil
}

// fingerprint changes with all that goes into a build.
func fingerprint(project fs.FS, arguments []string) ([]byte, error) {
	hash := sha256.New()
	for _, argument := range arguments {
		_, _ = fmt.Fprintln(hash, argument)
	}
	err := fs.WalkDir(project, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(project, path)
		_, _ = hash.Write(content)
		return err
	})
	return hash.Sum(nil), err
}

// buildInto fills dir in one rename, so that an interrupted download is never used.
func buildInto(ctx context.Context, dir string, project fs.FS, arguments []string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), "resolving-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	if err := os.CopyFS(temp, project); err != nil {
		return err
	}
	mvn := exec.CommandContext(ctx, "mvn", slices.Concat([]string{"--batch-mode", "--quiet", "-Dkafka.version=" + Version},
		arguments, []string{"dependency:copy-dependencies", "-DoutputDirectory=lib"})...)
	mvn.Dir = temp
	if output, err := mvn.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.Rename(temp, dir); !errors.Is(err, os.ErrExist) { // another run may have won
		return err
	}
	return nil
}

// Command runs a main class in a JVM that starts fast and stays small, with any further flags.
func (c Classpath) Command(ctx context.Context, flags []string, class string, args ...string) *exec.Cmd {
	return c.java(ctx, append([]string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, flags...), class, args)
}

func (c Classpath) java(ctx context.Context, flags []string, class string, args []string) *exec.Cmd {
	common := []string{"-Djava.awt.headless=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", string(c)}
	return exec.CommandContext(ctx, "java", slices.Concat(common, flags, []string{class}, args)...)
}
