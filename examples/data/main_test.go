package main

import (
	"os"
	"strings"
	"testing"
)

func TestCommittedTableIsGenerated(t *testing.T) {
	committed, err := os.ReadFile("flowers.csv")
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(committed), "\r\n", "\n") != table() {
		t.Error("flowers.csv is stale: go run ./examples/data > examples/data/flowers.csv")
	}
}
