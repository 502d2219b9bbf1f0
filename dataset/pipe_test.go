//go:build linux

package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/mercer-go/mercer/dataset"
)

func TestCancelEndsAWaitOnAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	must(0, err)
	defer r.Close()
	defer w.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := dataset.Read(ctx, fmt.Sprint("/dev/fd/", r.Fd())); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}
