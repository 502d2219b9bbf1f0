// Package tour checks an example against what docs/tour.md shows of it.
package tour

import (
	"context"
	"image"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Check runs the example of the given name, from whose folder it is called, and
// compares its output and its figure with the tour's. Backends round differently,
// so a number may be one off in its last digit, and a few pixels may differ.
func Check(t *testing.T, name string, run func(context.Context, io.Writer) error) {
	const docs, mostChanged = "../../docs", 0.002
	page, err := os.ReadFile(filepath.Join(docs, "tour.md"))
	if err != nil {
		t.Fatal(err)
	}
	shown := regexp.MustCompile(`\$ go run \./examples/` + name + "(?: \\S+)?\r?\n([^`]+)```").FindSubmatch(page)
	if shown == nil {
		t.Fatal("the tour does not run this example")
	}
	figure := readPNG(t, filepath.Join(docs, "figures", name+".png"))

	t.Chdir(t.TempDir())
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	if !alike(out.String(), string(shown[1])) {
		t.Errorf("the example prints\n%s\nand the tour shows\n%s", &out, shown[1])
	}
	if share := changed(readPNG(t, name+".png"), figure); share > mostChanged {
		t.Errorf("%.1f%% of the figure differs from the tour's: to redraw that, run the example in docs/figures", 100*share)
	}
}

var number = regexp.MustCompile(`-?\d+(?:\.(\d+))?`)

func alike(got, want string) bool {
	words := func(s string) string { return strings.Join(strings.Fields(number.ReplaceAllString(s, "0")), " ") }
	if words(got) != words(want) {
		return false
	}
	gotNumbers := number.FindAllString(got, -1)
	for i, match := range number.FindAllStringSubmatch(want, -1) {
		a, _ := strconv.ParseFloat(gotNumbers[i], 64)
		b, _ := strconv.ParseFloat(match[0], 64)
		if math.Abs(a-b) > 1.5*math.Pow10(-len(match[1])) {
			return false
		}
	}
	return true
}

// changed returns the share of pixels whose colours a reader could tell apart.
func changed(a, b image.Image) float64 {
	const visible = 0xffff / 16
	size := a.Bounds().Size()
	if size != b.Bounds().Size() {
		return 1
	}
	apart := func(u, v uint32) bool { return max(u, v)-min(u, v) > visible }
	count := 0
	for y := range size.Y {
		for x := range size.X {
			ra, ga, ba, _ := a.At(x, y).RGBA()
			rb, gb, bb, _ := b.At(x, y).RGBA()
			if apart(ra, rb) || apart(ga, gb) || apart(ba, bb) {
				count++
			}
		}
	}
	return float64(count) / float64(size.X*size.Y)
}

func readPNG(t *testing.T, path string) image.Image {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	picture, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	return picture
}
