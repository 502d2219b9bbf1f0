// Python times one fit of an SVC with default settings to a LIBSVM file, after one to warm
// up, and prints the seconds. overhead.py sets that beside the same fit from Python.
//
//	python FILE sparse|dense
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func main() {
	ctx := context.Background()
	data, err := dataset.Read(ctx, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	x, y, err := data.XLabels()
	if err == nil && os.Args[2] == "dense" {
		x, err = dataset.Dense(x)
	}
	if err != nil {
		log.Fatal(err)
	}
	var elapsed time.Duration
	for range 2 {
		started := time.Now()
		if _, err := (solvers.SVC{Kernel: kernels.RBF{}}).Fit(ctx, x, y); err != nil {
			log.Fatal(err)
		}
		elapsed = time.Since(started)
	}
	fmt.Println(elapsed.Seconds())
}
