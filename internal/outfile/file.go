// Package outfile writes results to files so that nothing is lost or exposed: a
// file is replaced in one step, only by one of its kind, and no more readably than
// the data behind it.
package outfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a result and where it goes.
//
// A symbolic link is followed. A device, a pipe or an open descriptor, such as
// /dev/stdout, cannot be replaced and is written to.
type File struct {
	Path    string
	Kind    Kind
	Sources Sources // of a result that holds rows of data; nil for any other
	Content func(io.Writer) error
}

// Write sets the files to their content. Readers see the old content or the new,
// and after an error the old content is still there. Where an open file cannot be
// replaced, as on Windows, Write waits briefly for its readers.
func Write(files ...File) error { return WriteIf(func() error { return nil }, files...) }

// WriteIf is [Write] with a last step, confirm, which runs once every file is safe on
// the disk and before any is put in place. If it fails, none is.
func WriteIf(confirm func() error, files ...File) error {
	if len(files) == 0 {
		return confirm()
	}
	f, rest := files[0], func() error { return WriteIf(confirm, files[1:]...) }
	to, err := f.destination()
	if err != nil {
		return err
	}
	if !to.stream {
		return f.replace(to, rest)
	}
	if err := f.stream(to); err != nil {
		return err
	}
	return rest()
}

// Check says why a file of this kind could not be written at path, where that shows without the content.
func Check(path string, kind Kind) error {
	tried := errors.New("the file could be written")
	f := File{Path: path, Kind: kind, Content: func(io.Writer) error { return tried }}
	to, err := f.destination()
	if err != nil || to.stream {
		return err
	}
	if err := f.replace(to, nil); !errors.Is(err, tried) {
		return err
	}
	return nil
}

// IsStdout reports whether path is the file or pipe that standard output goes to.
func IsStdout(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeCharDevice == 0 && standardStream(info) == os.Stdout
}

// standardStream returns standard output or error if it goes to the given file, or else nil.
func standardStream(file fs.FileInfo) *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && os.SameFile(info, file) {
			return stream
		}
	}
	return nil
}

// destination is what a path leads to.
type destination struct {
	path   string      // with its links followed
	old    fs.FileInfo // nil if nothing is there
	stream bool
}

func (f File) destination() (to destination, err error) {
	err = whenFree(func() error {
		to.old, err = os.Stat(f.Path)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return to, f.failure(err)
	}
	to.path, to.stream = follow(f.Path)
	switch {
	case to.old == nil:
		return to, nil
	case to.old.IsDir():
		return to, fmt.Errorf("cannot write %s: it is a folder", f.Path)
	case to.stream || !to.old.Mode().IsRegular() || standardStream(to.old) != nil:
		to.stream = true
		return to, nil
	case to.old.Mode().Perm()&0o222 == 0: // which a rename would not respect
		return to, fmt.Errorf("cannot write %s: it is read-only", f.Path)
	}
	return to, whenFree(func() error { return f.Kind.mayReplace(f.Path) })
}

// follow returns where the links from path end, even if no file is there yet, or
// else reports that one of them is an open descriptor.
func follow(path string) (end string, descriptor bool) {
	const mostLinks = 255
	for range mostLinks {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			break
		}
		path = filepath.Join(folder, name)
		if inProc, _ := filepath.Match("/proc/*/fd", folder); inProc || folder == "/dev/fd" {
			return path, true
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target
		}
	}
	return path, false
}

// stream adds the content to what has already been sent.
func (f File) stream(to destination) error {
	if standard := standardStream(to.old); standard != nil {
		return f.fill(standard)
	}
	file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return f.failure(err)
	}
	return cmp.Or(f.fill(file), f.failure(file.Close()))
}

// replace writes a temporary file beside the destination, and renames it if confirm succeeds.
func (f File) replace(to destination, confirm func() error) error {
	temporary := filepath.Join(filepath.Dir(to.path), ".mercer-"+rand.Text())
	file, err := f.Sources.create(temporary, to.old)
	if err != nil {
		return f.failure(err)
	}
	defer os.Remove(temporary)
	defer file.Close()

	if err := f.fill(file); err != nil {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return f.failure(err)
	}
	if err := confirm(); err != nil {
		return err
	}
	return f.putInPlace(temporary, to)
}

func (f File) fill(file *os.File) error {
	w := bufio.NewWriter(writer{f, file})
	if err := f.Content(w); err != nil {
		return err
	}
	return w.Flush()
}

// writer writes a File's content. It rewords errors at once, before Content can quote them.
type writer struct {
	File
	to io.Writer
}

func (w writer) Write(b []byte) (int, error) {
	n, err := w.to.Write(b)
	return n, w.failure(err)
}

// failure returns an error of package os, or nil, with the user's path in place of those
// that it names, since a temporary file means nothing to them.
func (f File) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", f.Path, cmp.Or(errors.Unwrap(err), err))
}

// Bytes returns the Content that is b.
func Bytes(b []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(b)
		return err
	}
}
