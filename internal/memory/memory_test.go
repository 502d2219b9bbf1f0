package memory

import "testing"

func TestAvailable(t *testing.T) {
	if got := Available(); got < 1<<20 {
		t.Errorf("%d bytes are said to be available, yet this test runs", got)
	}
}

func TestFormat(t *testing.T) {
	for bytes, want := range map[float64]string{
		0: "0 B", 999: "999 B", 1000: "0.977 KiB", 999.9 * 1024: "0.976 MiB", 1.5 * (1 << 30): "1.5 GiB", 1 << 70: "1.05e+06 PiB",
	} {
		if got := Format(bytes); got != want {
			t.Errorf("Format(%v) = %q, want %q", bytes, got, want)
		}
	}
}
