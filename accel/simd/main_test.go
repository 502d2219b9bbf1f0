package simd_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel/simd"
	"github.com/mercer-go/mercer/internal/dispatch"
)

// TestMain fails where a required backend is missing, whichever tests are chosen.
func TestMain(m *testing.M) {
	if err := dispatch.CheckRequired(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// Features are read as a process starts, so each case is this program, run again without its tests.
func TestEnvironmentDecidesWhatIsRequiredAndPresent(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the cases are those of amd64")
	}
	cases := map[string]string{"MERCER_REQUIRE=neon": "neon is not available", "MERCER_REQUIRE=avx": "unknown backend"}
	if _, err := simd.Open("avx2", 1); err == nil {
		cases["MERCER_REQUIRE=avx2 GODEBUG=cpu.avx512f=off"] = ""
		for _, feature := range []string{"avx", "avx2", "fma", "all"} {
			cases["MERCER_REQUIRE=simd GODEBUG=cpu."+feature+"=off"] = "GODEBUG=cpu." + feature + "=off turns it off"
		}
		for _, feature := range []string{"avx512f", "avx512dq", "avx512vl"} {
			cases["MERCER_REQUIRE=avx512 GODEBUG=cpu."+feature+"=off"] = "turns it off"
		}
	} else {
		cases["MERCER_REQUIRE=avx2"] = err.Error()
	}
	for variables, want := range cases {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
		child.Env = append(os.Environ(), strings.Fields(variables)...)
		if out, err := child.CombinedOutput(); (err == nil) != (want == "") || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v after %q, want %q", variables, err, out, want)
		}
	}
}
