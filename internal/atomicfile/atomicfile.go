// Package atomicfile replaces a file's content in one step.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write sets the file at path to what write produces. Readers see the old
// content or the new, and after an error the old content is still there.
//
// A file that exists keeps its permissions, and a symbolic link is followed.
// A device or pipe, such as /dev/stdout, cannot be replaced and is written to.
func Write(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return replace(path, nil, write)
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(f, write), f.Close())
	}
	if old.Mode().Perm()&0o222 == 0 { // which a rename would not respect
		return fmt.Errorf("cannot write %s: it is read-only", path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return replace(path, old, write)
}

// Check says why Write would fail at path, where that shows without the content.
func Check(path string) error {
	old, err := os.Stat(path)
	switch {
	case err == nil && old.IsDir():
		return fmt.Errorf("cannot write %s: it is a folder", path)
	case err == nil && !old.Mode().IsRegular():
		return nil
	}
	tried := errors.New("the file could be written")
	if err := Write(path, func(io.Writer) error { return tried }); !errors.Is(err, tried) {
		return err
	}
	return nil
}

// replace writes a temporary file beside path and renames it. old may be nil.
func replace(path string, old fs.FileInfo, write func(io.Writer) error) error {
	// os.CreateTemp would make the result private whatever the umask says.
	temporary := filepath.Join(filepath.Dir(path), ".mercer-"+rand.Text())
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(temporary)
	defer f.Close()

	if old != nil {
		if err := f.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(f, write); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func fill(f *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriter(f)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}
