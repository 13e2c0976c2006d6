package controls

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/logdir/vfs"
)

func TestAPowerCutFollowsFilesThroughRenamesAndTruncations(t *testing.T) {
	d, life := &disk{path: t.TempDir(), pretend: true}, new(fuse)
	defer func() { must(0, d.close()) }()
	fs := must(d.mount(life))
	write := func(name, synced, unsynced string) vfs.File {
		f := must(fs.Create(name))
		t.Cleanup(func() { _ = f.Close() })
		must(f.WriteAt([]byte(synced), 0))
		must(0, f.Sync())
		must(f.WriteAt([]byte(unsynced), int64(len(synced))))
		return f
	}
	write("replaced", "", "lost")
	write("temp", "new", "lost")
	must(0, fs.Rename("temp", "replaced"))
	cut := write("cut", "kept and cut", "")
	must(0, cut.Truncate(4))
	must(cut.WriteAt([]byte("lost"), 4))

	life.blow()
	_, writeErr := cut.WriteAt([]byte("late"), 0)
	_, createErr := fs.Create("late")
	for _, err := range []error{writeErr, createErr, cut.Sync(), cut.Truncate(0), fs.Remove("cut"), fs.Rename("cut", "late"), fs.Mkdir("late")} {
		if !errors.Is(err, errDead) {
			t.Errorf("a change after the crash gives %v", err)
		}
	}
	must(0, d.cutPower())
	for name, want := range map[string]string{"replaced": "new", "cut": "kept"} {
		if got := string(must(os.ReadFile(filepath.Join(d.path, name)))); got != want {
			t.Errorf("%s holds %q, and should %q", name, got, want)
		}
	}
}

func TestFilesAndSocketsKeepSendfile(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("this system has none")
	}
	d := &disk{path: t.TempDir(), pretend: true}
	defer func() { must(0, d.close()) }()
	f := must(must(d.mount(new(fuse))).Create("segment"))
	defer func() { must(0, f.Close()) }()
	must(f.WriteAt([]byte("records"), 0))

	h := newNetwork(broker.OSNetwork{}, nil).host(1)
	defer h.kill()
	l := must(h.Listen(t.Context(), "127.0.0.1:0"))
	client := must(net.Dial("tcp", l.Addr().String()))
	defer func() { _ = client.Close() }()
	raw := must(must(l.Accept()).(syscall.Conn).SyscallConn())
	must(0, f.(vfs.Sender).Send(raw, 2, 4))
	got := make([]byte, 4)
	if must(client.Read(got)); string(got) != "cord" {
		t.Errorf("the client read %q", got)
	}
	if h.dead.Store(true); f.(vfs.Sender).Send(raw, 0, 1) == nil {
		t.Error("a crashed broker can still send")
	}
}
