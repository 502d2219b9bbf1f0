package features

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

func histograms(p Pyramid, pixels []float64) []float64 {
	h := make([]float64, p.Len())
	p.Histograms(context.Background(), h, pixels)
	return h
}

func TestPyramidOfRamps(t *testing.T) {
	p := Pyramid{Width: 2, Height: 2, Levels: 1, Bins: 4}
	for _, c := range []struct{ pixels, want []float64 }{
		{[]float64{0, 1, 0, 1}, []float64{1, 0, 0, 0}},
		{[]float64{0, 0, 1, 1}, []float64{0, 1, 0, 0}},
		{[]float64{1, 0, 1, 0}, []float64{0, 0, 1, 0}},
		{[]float64{1, 2, 0, 1}, []float64{0.5, 0, 0, 0.5}},
		{[]float64{-math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64, math.MaxFloat64}, []float64{1, 0, 0, 0}},
		{[]float64{7, 7, 7, 7}, []float64{0, 0, 0, 0}},
	} {
		if got := histograms(p, c.pixels); !floats.EqualApprox(got, c.want, 1e-14) {
			t.Errorf("the histogram of %v is %v, want %v", c.pixels, got, c.want)
		}
	}
}

func drawImages(t *rapid.T) (p Pyramid, a, b []float64) {
	size := func(name string, most int) int { return rapid.IntRange(1, most).Draw(t, name) }
	p = Pyramid{size("width", 9), size("height", 9), size("levels", 4), size("bins", 9)}
	image := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 2, 5, 255}), p.Width*p.Height, p.Width*p.Height)
	return p, image.Draw(t, "a"), image.Draw(t, "b")
}

// The match is I_L + Σ (I_l − I_l+1)/2^(L−l), where I_l intersects the histograms of level l.
func TestPyramidIsThePyramidMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, a, b := drawImages(t)
		last := p.Levels - 1
		pool := func(pixels []float64, level int) map[[3]int]float64 {
			votes, pooled := make([]float64, p.Bins<<(2*last)), map[[3]int]float64{}
			p.vote(context.Background(), votes, pixels)
			total := floats.Sum(votes)
			for i, v := range votes {
				if row, col := i/p.Bins>>last, i/p.Bins%(1<<last); v > 0 {
					pooled[[3]int{row >> (last - level), col >> (last - level), i % p.Bins}] += v / total
				}
			}
			return pooled
		}
		var got, want, finer float64
		for level := last; level >= 0; level-- {
			matched, theirs := 0.0, pool(b, level)
			for bin, v := range pool(a, level) {
				matched += min(v, theirs[bin])
			}
			want, finer = want+math.Ldexp(matched-finer, level-last), matched
		}
		theirs := histograms(p, b)
		for i, v := range histograms(p, a) {
			got += min(v, theirs[i])
		}
		if math.Abs(got-want) > 1e-12 {
			t.Fatalf("the intersection is %v, and the pyramid match %v", got, want)
		}
	})
}

func TestPyramidIgnoresBrightnessAndContrast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, pixels, _ := drawImages(t)
		want := histograms(p, pixels)
		floats.Scale(3, pixels)
		floats.AddConst(-40, pixels)
		if got := histograms(p, pixels); !floats.EqualApprox(got, want, 1e-12) {
			t.Fatalf("the histograms changed from %v to %v", want, got)
		}
	})
}

func TestPyramidPlacesAnEdge(t *testing.T) {
	p, pixels := Pyramid{Width: 8, Height: 4, Levels: 2, Bins: 1}, make([]float64, 32)
	pixels[7] = 1 // at the top right
	if cells := p.level(histograms(p, pixels), 1); floats.MaxIdx(cells) != 1 || cells[0] != 0 || cells[2] != 0 {
		t.Errorf("the four cells hold %v", cells)
	}
}
