package outfile

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/windows"
)

func TestSavingWaitsForAReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "model")
		must(t, save(path, text("old")))
		reader, err := os.Open(path)
		must(t, err)
		defer reader.Close()
		time.AfterFunc(time.Second, func() { reader.Close() })
		must(t, save(path, text("new")))
		wantContent(t, path, "new")
	})
}

func TestOpenWaitsForAWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "model")
		must(t, save(path, text("old")))
		const unshared = 0
		writer, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_WRITE, unshared, nil, windows.OPEN_EXISTING, 0, 0)
		must(t, err)
		time.AfterFunc(time.Second, func() { _ = windows.CloseHandle(writer) })
		file, err := Open(path)
		must(t, err)
		must(t, file.Close())
	})
}
