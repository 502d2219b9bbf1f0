package parse

import (
	"context"
	"fmt"
	"image"
	_ "image/gif"  // a format that datafile.ListImages finds
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"io"
	"io/fs"
	"os"

	_ "golang.org/x/image/bmp" // likewise
	"golang.org/x/image/draw"
	_ "golang.org/x/image/tiff" // likewise
	_ "golang.org/x/image/webp" // likewise

	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
)

// maxPixels bounds an image, as read and as resampled.
const maxPixels = 1 << 26

// NewImageRows returns a matrix with a row for each of n images.
func NewImageRows(n int, size image.Point) (*points.Dense, error) {
	if err := checkImageSize(size); err != nil {
		return nil, err
	}
	if need := 8 * float64(n) * float64(size.X*size.Y); need > float64(memory.Available()) {
		return nil, fmt.Errorf("%d images of %d × %d pixels need %s, more than the free memory: choose a smaller size", n, size.X, size.Y, memory.Format(need))
	}
	return points.NewDense(n, size.X*size.Y), nil
}

func checkImageSize(size image.Point) error {
	if size.X < 1 || size.Y < 1 || size.X > maxPixels/size.Y {
		return fmt.Errorf("an image of %d × %d pixels: the size must be positive, and at most %d pixels in all", size.X, size.Y, maxPixels)
	}
	return nil
}

// GreyLevels fills row with img at the given size, on white, from 0 for black to 1.
func GreyLevels(row []float64, img image.Image, size image.Point) {
	grey := image.NewGray16(image.Rectangle{Max: size})
	draw.Draw(grey, grey.Rect, image.White, image.Point{}, draw.Src)
	if from := img.Bounds(); from.Size() == size {
		draw.Draw(grey, grey.Rect, img, from.Min, draw.Over)
	} else {
		draw.BiLinear.Scale(grey, grey.Rect, img, from, draw.Over, nil)
	}
	for i := range row {
		row[i] = float64(grey.Gray16At(i%size.X, i/size.X).Y) / 0xffff
	}
}

// Images reads the images in a folder, which have no label, and in its
// subfolders, which label them. They come in order of name, at the given size
// or, if that is zero, at the one size that they all have.
func Images(ctx context.Context, folder string, entries []fs.DirEntry, size image.Point) (*Frame, error) {
	list, err := datafile.ListImages(folder, entries)
	if err != nil {
		return nil, err
	}
	f := &Frame{Schema: labelSchema(folder), Rows: len(list.Files), Texts: make([]Cells, 1), files: list.Files}
	if others := list.Others; len(others) > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("passed over what is not an image, such as %s (%d in all)", others[0], len(others)))
	}
	var x *points.Dense
	f.ImageSize = size
	for i, path := range f.files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		img, err := decodeImage(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if own := img.Bounds().Size(); f.ImageSize == (image.Point{}) {
			f.ImageSize = own
		} else if size == (image.Point{}) && own != f.ImageSize {
			return nil, fmt.Errorf("%s: the image is %d × %d but %s is %d × %d: give a size to resample them to (--image-size)",
				path, own.X, own.Y, f.files[0], f.ImageSize.X, f.ImageSize.Y)
		}
		if x == nil {
			if x, err = NewImageRows(f.Rows, f.ImageSize); err != nil {
				return nil, fmt.Errorf("%s: %w (--image-size)", folder, err)
			}
		}
		GreyLevels(x.Row(i), img, f.ImageSize)
		f.Texts[0].Add([]byte(list.Labels[i]))
	}
	f.Points = x
	return f, nil
}

// decodeImage checks the size that a file claims before it allocates the pixels.
func decodeImage(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	config, _, err := image.DecodeConfig(file)
	if err != nil {
		return nil, err
	}
	if err := checkImageSize(image.Pt(config.Width, config.Height)); err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	img, _, err := image.Decode(file)
	return img, err
}
