package outfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

var errBusy = errors.New("the file is being used by another process")

// busyFor refuses to open any file for the first of two spans of time, and to rename any for the second.
func busyFor(t *testing.T, opening, renaming time.Duration) {
	t.Cleanup(func() { open, rename, inUse = os.Open, os.Rename, mayBeInUse })
	start := time.Now()
	inUse = func(err error) bool { return errors.Is(err, errBusy) }
	open = func(path string) (*os.File, error) {
		if time.Since(start) < opening {
			return nil, &fs.PathError{Op: "open", Path: path, Err: errBusy}
		}
		return os.Open(path)
	}
	rename = func(from, to string) error {
		if time.Since(start) < renaming {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: errBusy}
		}
		return os.Rename(from, to)
	}
}

func TestAFileInUseIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock runs only while the test sleeps
		dir := t.TempDir()
		path := filepath.Join(dir, "model")
		must(t, save(path, text("old")))

		busyFor(t, 0, time.Second)
		must(t, save(path, text("new")))
		wantContent(t, path, "new")

		busyFor(t, 0, time.Hour)
		start := time.Now()
		wantNamed(t, save(path, text("newer")), path, errBusy)
		wantContent(t, path, "new")
		if entries, _ := os.ReadDir(dir); len(entries) != 1 || time.Since(start).Round(time.Second) != patience {
			t.Errorf("gave up after %v, leaving %v", time.Since(start), entries)
		}

		busyFor(t, time.Second, 0)
		file, err := Open(path)
		must(t, err)
		must(t, file.Close())

		start = time.Now()
		if _, err := Open(path + "x"); !errors.Is(err, fs.ErrNotExist) || time.Since(start) != 0 {
			t.Errorf("a missing file gives %v after %v", err, time.Since(start))
		}
	})
}
