//go:build purego || noasm

package simd

import (
	"strings"
	"testing"
)

func TestATagIsBlamedForTheAssemblyThatItLeavesOut(t *testing.T) {
	if _, err := Open("avx2", 1); err == nil || !strings.Contains(err.Error(), "purego nor the noasm tag") {
		t.Errorf("got %v", err)
	}
}
