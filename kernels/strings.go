package kernels

import (
	"context"

	"github.com/mercer-go/mercer/internal/features"
	"github.com/mercer-go/mercer/internal/features/sequence"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
)

// maxWord bounds the words that string kernels compare.
const maxWord = 100

// Spectrum is the string kernel Σᵤ φᵤ(s)·φᵤ(t), where φᵤ counts the occurrences
// of the word u of p symbols (Leslie, Eskin and Noble 2002). In all string
// kernels a symbol is a Unicode code point, and case matters.
type Spectrum struct {
	Length int // p, at most 100; 3 by default
}

func (k Spectrum) String() string { return format(k) }

func (k Spectrum) form() form {
	return form{name: "spectrum", kernel: &k, settings: []setting{count("length", &k.Length, 3, maxWord)}}
}

func (k Spectrum) at(s, t string) float64 {
	return pairProduct(features.Spectrum(context.Background(), points.Strings{s, t}, k.Length))
}

// GapWeighted is the string kernel Σᵤ φᵤ(s)·φᵤ(t), where φᵤ sums λ^span over the
// occurrences of the word u of p symbols as a subsequence. A span runs from the
// first symbol of an occurrence to its last, both included (Lodhi et al. 2002).
type GapWeighted struct {
	Length int     // p, at most 100; 3 by default
	Lambda float64 // λ, at most 1; 0.5 by default
}

func (k GapWeighted) String() string { return format(k) }

func (k GapWeighted) form() form {
	lambda := setting{key: "lambda", kind: param.Decay, number: &k.Lambda, fallback: 0.5, limit: 1}
	return form{name: "gapweight", kernel: &k, settings: []setting{count("length", &k.Length, 3, maxWord), lambda}}
}

func (k GapWeighted) at(s, t string) float64 {
	return pairEntry(sequence.NewGapped(encodePair(s, t), k.Length, k.Lambda).Block)
}

// WeightedDegree is the kernel for aligned strings, where position matters
// (Rätsch and Sonnenburg 2004). For q from 1 to D, each position at which s and
// t have the same word of q symbols adds 2(D − q + 1)/(D(D + 1)). Strings of
// unequal length are aligned at their starts.
type WeightedDegree struct {
	Degree int // D, at most 100; 8 by default
}

func (k WeightedDegree) String() string { return format(k) }

func (k WeightedDegree) form() form {
	return form{name: "weighted_degree", kernel: &k, settings: []setting{count("degree", &k.Degree, 8, maxWord)}}
}

func (k WeightedDegree) at(s, t string) float64 {
	a, _ := sequence.NewAligned(context.Background(), encodePair(s, t), k.Degree) // never cancelled
	return pairEntry(a.Block)
}

// pairProduct returns the inner product of the features of two points.
func pairProduct[S points.Set](x points.Vectors, _ features.Map[S], _ error) float64 {
	pair := points.ToDense(x)
	return Linear{}.at(pair.Row(0), pair.Row(1))
}

// pairEntry returns the off-diagonal entry of the kernel matrix of two points.
func pairEntry(block func(ctx context.Context, dst *points.Dense, rows, cols []int)) float64 {
	entry := points.NewDense(1, 1)
	block(context.Background(), entry, []int{0}, []int{1})
	return entry.Data[0]
}

func encodePair(s, t string) *sequence.Set {
	set, _ := sequence.Encode(context.Background(), []string{s, t}) // never cancelled
	return set
}
