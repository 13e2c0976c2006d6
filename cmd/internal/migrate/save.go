package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Save replaces a file's content in one step, after writing the old content to a backup whose
// name it returns. It follows a symbolic link, and keeps the mode and, where it may, the owner.
func Save(name, before, after string) (backup string, err error) {
	if name, err = filepath.EvalSymlinks(name); err != nil {
		return "", err
	}
	info, err := os.Stat(name)
	if err != nil {
		return "", err
	}
	temporary, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".*")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(temporary.Name()) }() // gone already, if all went well
	if err := fill(temporary, after, info); err != nil {
		return "", err
	}
	if now, err := os.ReadFile(name); err != nil || string(now) != before {
		return "", errors.Join(err, fmt.Errorf("%s has changed since it was read; run the command again", name))
	}
	if backup, err = writeBackup(name, before, info); err != nil {
		return "", err
	}
	return backup, os.Rename(temporary.Name(), name)
}

func writeBackup(name, content string, like fs.FileInfo) (string, error) {
	backup := name + ".bak"
	for n := 2; ; n++ {
		file, err := os.OpenFile(backup, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			backup = fmt.Sprint(name, ".bak", n)
			continue
		}
		if err != nil {
			return "", err
		}
		if err := fill(file, content, like); err != nil {
			return "", errors.Join(err, os.Remove(backup))
		}
		return backup, nil
	}
}

func fill(file *os.File, content string, like fs.FileInfo) error {
	_, err := file.WriteString(content)
	copyOwner(file, like)
	return errors.Join(err, file.Chmod(like.Mode().Perm()), file.Sync(), file.Close())
}
