//go:build !mpi

package mpi

import (
	"errors"

	"github.com/mercer-go/mercer/internal/cluster"
)

const linked = false

func open() (cluster.Transport, func() error, error) { return nil, nil, errors.ErrUnsupported }
