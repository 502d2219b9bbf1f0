//go:build unix

package outfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestWriteErrorsNameTheFile(t *testing.T) {
	// A write fails in the content or, if that is short, only when it is flushed.
	for _, size := range []int{100, 1 << 16} {
		content := func(w io.Writer) error {
			if err := text(strings.Repeat("x", size))(w); err != nil {
				return fmt.Errorf("in row 1: %w", err)
			}
			return nil
		}
		path := filepath.Join(t.TempDir(), "model")
		var limit syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 10, Max: limit.Max}))
		err := save(path, content)
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		wantNamed(t, err, path, syscall.EFBIG)

		if _, err := os.Stat("/dev/full"); err == nil {
			wantNamed(t, save("/dev/full", content), "/dev/full", syscall.ENOSPC)
		}
	}
}

func TestReadOnlyFolderIsNamed(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write in any folder")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "model")
	defer func() { must(t, os.Chmod(dir, 0o700)) }()
	wantNamed(t, WriteIf(func() error { return os.Chmod(dir, 0o500) }, File{Path: path, Kind: CSV, Content: text("a")}), path, fs.ErrPermission)
	wantNamed(t, save(path, text("a")), path, fs.ErrPermission)
	wantNamed(t, Check(path, CSV), path, fs.ErrPermission)
}
