package modelfile

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func encoded(t *testing.T, put func(*File)) []byte {
	t.Helper()
	f := New()
	put(f)
	var b bytes.Buffer
	if err := f.Write(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func reread(t *testing.T, put func(*File)) *File {
	t.Helper()
	f, err := Read(bytes.NewReader(encoded(t, put)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func sample(f *File) {
	f.PutText("kind", "gp")
	f.PutFloats("α", []float64{1, -2})
	f.PutInt("n", -1)
}

func wantFormatError(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want ErrFormat with %q", err, cause)
	}
}

// The bytes are spelled out from docs/model-file.md.
func TestLayout(t *testing.T) {
	want := []byte("MERCER\r\n" + "\x01\x00\x00\x00" + "\x03\x00\x00\x00" +
		"b\x04" + "\x02\x00\x00\x00\x00\x00\x00\x00" + "kind" + "gp" +
		"d\x02" + "\x10\x00\x00\x00\x00\x00\x00\x00" + "α" + "\x00\x00\x00\x00\x00\x00\xf0\x3f" + "\x00\x00\x00\x00\x00\x00\x00\xc0" +
		"l\x01" + "\x08\x00\x00\x00\x00\x00\x00\x00" + "n" + "\xff\xff\xff\xff\xff\xff\xff\xff")
	want = order.AppendUint32(want, crc32.Checksum(want, crc32.MakeTable(crc32.Castagnoli)))
	if got := encoded(t, sample); !bytes.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestEveryTruncation(t *testing.T) {
	file := encoded(t, sample)
	for n := range file {
		_, err := Read(bytes.NewReader(file[:n]))
		wantFormatError(t, err, "ends early")
	}
}

func TestEveryFlippedBit(t *testing.T) {
	file := encoded(t, sample)
	for bit := range 8 * len(file) {
		damaged := slices.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, err := Read(bytes.NewReader(damaged))
		wantFormatError(t, err, "")
	}
}

func TestOtherFiles(t *testing.T) {
	file := encoded(t, sample)
	newer := slices.Clone(file)
	newer[len(Magic)] = Version + 1
	for cause, b := range map[string][]byte{
		"use a newer Mercer": newer,
		"does not start as":  bytes.Replace(file, []byte("\r\n"), []byte("\n"), 1),
		"a Mercer model":     []byte("svm_type c_svc\n"),
		"comes twice":        bytes.Replace(encoded(t, func(f *File) { f.PutInt("one", 1); f.PutInt("two", 2) }), []byte("two"), []byte("one"), 1),
	} {
		_, err := Read(bytes.NewReader(b))
		wantFormatError(t, err, cause)
	}
}

func TestClaimedSizesAllocateNothing(t *testing.T) {
	const countAt, payloadBytesAt = len(Magic) + 4, len(Magic) + 8 + 2
	for _, claim := range []uint64{1 << 30, 1 << 40, math.MaxInt64, math.MaxUint64} {
		file := encoded(t, sample)
		order.PutUint32(file[countAt:], math.MaxUint32)
		order.PutUint64(file[payloadBytesAt:], claim)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(bytes.NewReader(file))
		runtime.ReadMemStats(&after)
		wantFormatError(t, err, "ends early")
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
			t.Errorf("a claim of %d bytes allocated %d", claim, used)
		}
	}
}

func TestReadTakesOneFileFromAnyReader(t *testing.T) {
	rest := bytes.NewReader(append(encoded(t, sample), "rest"...))
	if f, err := Read(iotest.OneByteReader(rest)); err != nil || f.Text("kind") != "gp" {
		t.Fatal(f, err)
	}
	if left, _ := io.ReadAll(rest); string(left) != "rest" {
		t.Errorf("left %q unread", left)
	}
}

func TestReaderErrorIsNotBlamedOnTheFile(t *testing.T) {
	file, broken := encoded(t, sample), errors.New("broken")
	for n := range file {
		_, err := Read(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(broken)))
		if !errors.Is(err, broken) || errors.Is(err, ErrFormat) {
			t.Errorf("after %d bytes: %v", n, err)
		}
	}
}
