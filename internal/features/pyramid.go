package features

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Pyramid describes histograms of oriented gradients over ever finer grids of an image.
type Pyramid struct{ Width, Height, Levels, Bins int }

// Len returns the number of features.
func (p Pyramid) Len() int { return p.offset(p.Levels) }

// offset returns where a level starts: after 1 + 4 + … + 4^(level−1) cells.
func (p Pyramid) offset(level int) int { return p.Bins * ((1<<(2*level) - 1) / 3) }

func (p Pyramid) level(features []float64, level int) []float64 {
	return features[p.offset(level):p.offset(level+1)]
}

// Histograms sets dst to an image's histograms, coarsest first, weighted so that
// their intersection is the pyramid match. They sum to 1, or are all 0. After ctx ends they may be anything.
func (p Pyramid) Histograms(ctx context.Context, dst, pixels []float64) {
	clear(dst)
	finest := p.level(dst, p.Levels-1)
	p.vote(ctx, finest, pixels)
	total := floats.Sum(finest)
	if total == 0 {
		return
	}
	for i := range finest {
		finest[i] /= total
	}
	// A match first made one level up counts half as much. Summed over the levels,
	// that halves each one's weight, but for the coarsest, which keeps the next one's.
	for level := p.Levels - 1; level > 0; level-- {
		fine, coarse, side := p.level(dst, level), p.level(dst, level-1), 1<<level
		floats.Scale(0.5, fine)
		for cell := range side * side {
			parent := cell/side/2*(side/2) + cell%side/2
			floats.Add(coarse[parent*p.Bins:][:p.Bins], fine[cell*p.Bins:][:p.Bins])
		}
	}
}

// vote shares the size of each pixel's gradient among the two nearest directions
// and the four nearest cells, so that a small shift changes little.
func (p Pyramid) vote(ctx context.Context, cells, pixels []float64) {
	side := 1 << (p.Levels - 1)
	at := func(x, y int) float64 { return pixels[min(max(y, 0), p.Height-1)*p.Width+min(max(x, 0), p.Width-1)] }
	for y := 0; y < p.Height && ctx.Err() == nil; y++ {
		rows := nearestCells(y, p.Height, side)
		for x := range p.Width {
			// Quartered, so that no difference overflows.
			dx, dy := at(x+1, y)/4-at(x-1, y)/4, at(x, y+1)/4-at(x, y-1)/4
			if dx == 0 && dy == 0 {
				continue
			}
			size := math.Hypot(dx, dy) / float64(len(pixels))
			directions := nearest((math.Atan2(dy, dx)/(2*math.Pi) + 1) * float64(p.Bins))
			for _, col := range nearestCells(x, p.Width, side) {
				for _, row := range rows {
					cell := cells[(row.index*side+col.index)*p.Bins:]
					for _, d := range directions {
						cell[d.index%p.Bins] += size * row.weight * col.weight * d.weight
					}
				}
			}
		}
	}
}

// share is one side of a linear interpolation.
type share struct {
	index  int
	weight float64
}

func nearest(position float64) [2]share {
	whole, part := math.Modf(position)
	return [2]share{{int(whole), 1 - part}, {int(whole) + 1, part}}
}

// nearestCells interpolates a pixel between the centres of the cells along one side.
func nearestCells(pixel, pixels, cells int) [2]share {
	position := (float64(pixel)+0.5)*float64(cells)/float64(pixels) - 0.5
	s := nearest(min(max(position, 0), float64(cells-1)))
	s[1].index = min(s[1].index, cells-1)
	return s
}
