package dataset

import (
	"fmt"
	"image"

	"golang.org/x/image/draw"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
)

// maxPixels bounds an image, as read and as resampled.
const maxPixels = 1 << 26

// Images returns a row for each image: its grey levels, from 0 for black to 1
// for white, line by line from the top. Images of another size are resampled
// to width × height. Transparent parts count as white.
func Images(images []image.Image, width, height int) (*mat.Dense, error) {
	if err := checkImageSize(len(images), width, height); err != nil {
		return nil, err
	}
	x := points.NewDense(len(images), width*height)
	for i, img := range images {
		if img == nil || img.Bounds().Empty() {
			return nil, fmt.Errorf("image %d is empty", i)
		}
		greyLevels(x.Row(i), img, width, height)
	}
	return matrix(x), nil
}

func checkImageSize(n, width, height int) error {
	if width < 1 || height < 1 || width > maxPixels/height {
		return fmt.Errorf("an image of %d × %d pixels: the size must be positive, and at most %d pixels in all", width, height, maxPixels)
	}
	if n > maxDense/(width*height) {
		return fmt.Errorf("%d images of %d × %d pixels are too many values: choose a smaller size", n, width, height)
	}
	return nil
}

func greyLevels(row []float64, img image.Image, width, height int) {
	grey := image.NewGray16(image.Rect(0, 0, width, height))
	draw.Draw(grey, grey.Rect, image.White, image.Point{}, draw.Src)
	if from := img.Bounds(); from.Size() == grey.Rect.Size() {
		draw.Draw(grey, grey.Rect, img, from.Min, draw.Over)
	} else {
		draw.BiLinear.Scale(grey, grey.Rect, img, from, draw.Over, nil)
	}
	for i := range row {
		row[i] = float64(grey.Gray16At(i%width, i/width).Y) / 0xffff
	}
}
