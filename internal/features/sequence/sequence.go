// Package sequence evaluates the string kernels that compare two strings directly.
//
// Once its context has ended, a function that has no error to return stops early, and its values may be anything.
package sequence

import (
	"context"
	"maps"
)

// rowsPerPoll is how many rows of a dynamic programme are filled between looks at the context, each of which costs as much as a short row.
const rowsPerPoll = 32

// Set is strings whose symbols are numbered from 1.
type Set struct {
	strings  [][]int32
	alphabet map[rune]int32
	longest  int
}

// Encode numbers the symbols of the training strings x.
func Encode(ctx context.Context, x []string) (*Set, error) { return new(Set).encode(ctx, x) }

// encode numbers the symbols of z as s does, and new ones after those.
func (s *Set) encode(ctx context.Context, z []string) (*Set, error) {
	out := &Set{strings: make([][]int32, len(z)), alphabet: map[rune]int32{}}
	maps.Copy(out.alphabet, s.alphabet)
	for i, text := range z {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		symbols := []rune(text)
		for j, r := range symbols {
			if out.alphabet[r] == 0 {
				out.alphabet[r] = int32(len(out.alphabet) + 1)
			}
			symbols[j] = out.alphabet[r]
		}
		out.strings[i], out.longest = symbols, max(out.longest, len(symbols))
	}
	return out, nil
}

// statistics returns the mean length of a string, and the chance that two symbols are equal.
func (s *Set) statistics() (length, match float64) {
	counts, total := make([]float64, len(s.alphabet)+1), 0.0
	for _, symbols := range s.strings {
		for _, c := range symbols {
			counts[c]++
		}
		total += float64(len(symbols))
	}
	for _, count := range counts {
		match += count * count
	}
	return total / float64(max(len(s.strings), 1)), match / max(total*total, 1)
}
