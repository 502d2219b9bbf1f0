package outfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func save(path string, content func(io.Writer) error) error {
	return Write(File{Path: path, Kind: CSV, Content: content})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if string(got) != want {
		t.Errorf("the file holds %.20q, want %.20q", got, want)
	}
}

func TestOldContentStaysUntilTheEnd(t *testing.T) {
	dir := t.TempDir()
	path, long, full := filepath.Join(dir, "model"), strings.Repeat("new", 1<<16), errors.New("disk full")
	must(t, save(path, text("old")))
	for _, failure := range []error{full, nil} {
		err := save(path, func(w io.Writer) error {
			must(t, text(long)(w))
			wantContent(t, path, "old")
			return failure
		})
		if !errors.Is(err, failure) {
			t.Errorf("got error %v, want %v", err, failure)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the folder holds %v", entries)
		}
	}
	wantContent(t, path, long)
}

func TestLinksAndPermissionsAreKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions and links")
	}
	path, link := filepath.Join(t.TempDir(), "model"), filepath.Join(t.TempDir(), "link")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	must(t, os.Symlink(path, link))
	must(t, save(link, text("new")))
	wantContent(t, path, "new")
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestKindsWithAByteOrderMark(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old")
	for _, e := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		for content, kind := range map[string]Kind{"\"a\",b\n1,2\n": CSV, "svm_type c_svc\n": LIBSVMModel, "x\n-1 1\n": Ranges, "1 1:2\n": ""} {
			saved, err := e.NewEncoder().Bytes([]byte(content))
			must(t, err)
			must(t, os.WriteFile(path, saved, 0o600))
			for _, k := range []Kind{CSV, LIBSVMModel, Ranges} {
				if err := Check(path, k); (err == nil) != (k == kind) {
					t.Errorf("writing %s over %q in %v: %v", k, content, e, err)
				}
			}
		}
	}
}

func TestPredictionsReplaceOnlyPredictions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old")
	for content, replaced := range map[string]bool{
		"1\n-1\n": true, "0.5\r\n1e-05\r\n": true, strings.Repeat("-1\n", 1<<16): true,
		"labels 1 -1\n1 0.75 0.25\n": true, "label normal outlier\n1 0.8 0.2\n": true,
		"1 1:2\n": false, "1\n1 1:2\n": false, "1,2\n": false, "price\n1\n": false, "labels to check\n": false, "svm_type c_svc\n": false,
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if err := Check(path, Predictions); (err == nil) != replaced {
			t.Errorf("writing over %.30q: %v", content, err)
		}
	}
}

// wantNamed requires an error that names path and no temporary file. Its cause may be nil for any.
func wantNamed(t *testing.T, err error, path string, cause error) {
	t.Helper()
	if err == nil || cause != nil && !errors.Is(err, cause) || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), ".mercer-") {
		t.Errorf("got error %v, want %v for %s alone", err, cause, path)
	}
}

func TestBadPathsAreNamed(t *testing.T) {
	dir := t.TempDir()
	absent := filepath.Join(dir, "absent", "model")
	wantNamed(t, save(absent, text("")), absent, fs.ErrNotExist)
	wantNamed(t, Check(absent, CSV), absent, fs.ErrNotExist)
	wantNamed(t, save(dir, text("")), dir, nil)
	long := filepath.Join(dir, strings.Repeat("n", 300))
	wantNamed(t, save(long, text("")), long, nil)

	// The last step fails if a folder has taken the name meanwhile.
	taken := filepath.Join(dir, "model")
	synctest.Test(t, func(t *testing.T) {
		wantNamed(t, WriteIf(func() error { return os.Mkdir(taken, 0o700) }, File{Path: taken, Kind: CSV, Content: text("a")}), taken, nil)
	})
}
