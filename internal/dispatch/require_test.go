package dispatch

import (
	"runtime"
	"strings"
	"testing"
)

func TestThisMachineHasTheRequiredBackends(t *testing.T) {
	if err := CheckRequired(); err != nil {
		t.Fatal(err)
	}
}

func TestARequirementCanFail(t *testing.T) {
	foreign := map[bool]string{true: "avx2", false: "neon"}[runtime.GOARCH == "arm64"]
	for value, want := range map[string]string{
		"":                    "",
		"generic":             "",
		"genric":              `unknown backend "genric"`,
		"generic2":            `unknown backend "generic2"`,
		"generic, " + foreign: "backend " + foreign + " is not available",
	} {
		t.Setenv(RequireVariable, value)
		if err := CheckRequired(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", value, err, want)
		}
	}
}
