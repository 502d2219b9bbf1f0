package generic

import (
	"testing"

	"github.com/mercer-go/mercer/internal/compute/conformance"
)

func TestConformance(t *testing.T) { conformance.Run(t, Open) }
