package kernels

import (
	"context"
	"fmt"
	"math"

	"github.com/mercer-go/mercer/internal/features"
)

// Pyramid is the spatial pyramid match (Lazebnik, Schmid and Ponce 2006) between
// histograms of oriented gradients. A point is an image's grey levels, line by
// line, as dataset.Images gives them.
//
// Level l divides the image into 2ˡ×2ˡ cells, and the kernel is the weighted sum
// of the intersections of the cells' histograms. Brightness and contrast do not
// matter: k(x,x) is 1, or 0 for an image of one colour.
type Pyramid struct {
	// Width and Height are in pixels. Either follows from the other and the
	// number of features, and without both the image is square.
	Width, Height int
	Levels        int // at most 6; 4 by default
	Bins          int // directions in the full circle, at most 64; 12 by default
}

func (k Pyramid) String() string { return format(k) }

func (k Pyramid) form() form {
	const maxSide = 1 << 15
	return form{name: "pyramid", kernel: &k, settings: []setting{
		count("width", &k.Width, 0, maxSide), count("height", &k.Height, 0, maxSide),
		count("levels", &k.Levels, 4, 6), count("bins", &k.Bins, 12, 64),
	}}
}

// fit fills in the size of an image of d pixels.
func (k *Pyramid) fit(d int) error {
	switch {
	case k.Width == 0 && k.Height == 0:
		k.Width = int(math.Sqrt(float64(d)))
		k.Height = k.Width
	case k.Width == 0:
		k.Width = d / k.Height
	case k.Height == 0:
		k.Height = d / k.Width
	}
	if d == 0 || k.Width*k.Height != d {
		return fmt.Errorf("points have %d features, which is not an image of %d × %d pixels: give its width and height", d, k.Width, k.Height)
	}
	return Validate(k) // a side that was worked out has the same limit
}

func (k Pyramid) at(x, y []float64) float64 {
	p := features.Pyramid(k)
	a, b := make([]float64, p.Len()), make([]float64, p.Len())
	p.Histograms(context.Background(), a, x)
	p.Histograms(context.Background(), b, y)
	return Intersection{}.at(a, b)
}
