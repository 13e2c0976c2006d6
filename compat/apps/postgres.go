package apps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ottla/ottla/testing/reference"
)

// postgresName is that of the superuser, and of its database.
const postgresName = "postgres"

// A postgres is a PostgreSQL server of a trial's own.
type postgres struct {
	bin, dir             string
	host, port, password string
	account              *syscall.SysProcAttr
	server               *program
}

// findPostgres returns the directory of the server's programs, which Debian keeps off the path.
func findPostgres() (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	for _, name := range append([]string{"initdb"}, debian...) {
		if path, err := exec.LookPath(name); err == nil {
			path, err = filepath.EvalSymlinks(path)
			return filepath.Dir(path), err
		}
	}
	return "", reference.Need("initdb", "PostgreSQL (apt-get install postgresql)")
}

func (t *trial) startPostgres(ctx context.Context) (db *postgres, err error) {
	db = &postgres{password: rand.Text()}
	if db.bin, err = findPostgres(); err != nil {
		return nil, err
	}
	// The trial's directory is closed to the server's account.
	if db.dir, err = os.MkdirTemp("", "ottla-postgres-"); err != nil {
		return nil, err
	}
	if err = db.initialise(ctx); err == nil {
		err = db.serve(ctx, t)
	}
	if err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (db *postgres) initialise(ctx context.Context) (err error) {
	password := filepath.Join(db.dir, "password")
	if err := os.WriteFile(password, []byte(db.password), 0o600); err != nil {
		return err
	}
	if db.account, err = unprivileged(db.dir, password); err != nil {
		return err
	}
	return finish(db.command(ctx, "initdb", "--pgdata=data", "--username="+postgresName, "--pwfile="+password,
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"))
}

func (db *postgres) serve(ctx context.Context, t *trial) error {
	addresses, err := reference.FreeAddresses(ctx, 1)
	if err != nil {
		return err
	}
	if db.host, db.port, err = net.SplitHostPort(addresses[0]); err != nil {
		return err
	}
	db.server, err = t.start(ctx, "postgres", func(ctx context.Context) *exec.Cmd {
		cmd := db.command(ctx, "postgres", "-D", "data", "-h", db.host, "-p", db.port,
			"--unix_socket_directories=", "--wal_level=logical", "--shared_buffers=16MB", "--fsync=off")
		// After kill -9, its children and its shared memory would stay.
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
		return cmd
	})
	if err != nil {
		return err
	}
	return t.await(ctx, "starting PostgreSQL", func(ctx context.Context) error { return db.execute(ctx, "SELECT 1") })
}

func (db *postgres) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(db.bin, name), args...)
	cmd.Dir, cmd.SysProcAttr = db.dir, db.account
	// The user's own variables could point at another server.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PG") })
	return cmd
}

func (db *postgres) execute(ctx context.Context, script string) error {
	cmd := db.command(ctx, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--host="+db.host, "--port="+db.port, "--username="+postgresName)
	cmd.Env, cmd.Stdin = append(cmd.Env, "PGPASSWORD="+db.password), strings.NewReader(script)
	return finish(cmd)
}

func finish(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("%s: %s", filepath.Base(cmd.Path), output), err)
	}
	return nil
}

func (db *postgres) close() {
	if db.server != nil {
		db.server.kill()
	}
	_ = os.RemoveAll(db.dir)
}
