package dataset_test

import (
	"fmt"
	"image"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
)

// folderOf writes files, other than those with no content, to a new folder.
func folderOf(tb testing.TB, files map[string]string) string {
	folder := tb.TempDir()
	for name, content := range files {
		if path := filepath.Join(folder, name); content != "" {
			must(0, os.MkdirAll(filepath.Dir(path), 0o700))
			must(0, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return folder
}

func TestGraphFolder(t *testing.T) {
	const graphs = "[{[5 6 5] [[0 1] [1 2]]} {[7] []}]"
	for _, c := range []struct{ file, content, want string }{
		{"G_README.txt", "Two graphs", graphs + ` ["+1" "-1"]`},
		{"G_A.txt", "\ufeff2 1\r\n\r\n2\t3", graphs + ` ["+1" "-1"]`},
		{"G_graph_labels.txt", "", graphs + ` ["" ""]`},
		{"G_graph_labels.txt", "\"a b\"\nNA\n", graphs + ` ["a b" ""]`},
		{"G_node_labels.txt", "", "[{[0 0 0] "},
		{"G_node_labels.txt", "", "all nodes count as alike"},
		{"G_node_labels.txt", "1\n2\n", "2 labels for 4 nodes"},
		{"G_node_labels.txt", "1\nC\n", `line 2: "C" is not a node's label`},
		{"G_graph_labels.txt", "1\n2\n3\n", "3 labels for 2 graphs"},
		{"G_A.txt", "1, 2\n1, 5\n", `G_A.txt: line 2, column 2: "5" is not a node`},
		{"G_A.txt", "3, 4\n", "joins graph 1 to graph 2"},
		{"G_A.txt", "", "G_A.txt"},
		{"G_graph_indicator.txt", "1\n2000000000\n", "line 2: "},
		{"H_graph_indicator.txt", "1\n", "this has 2"},
	} {
		files := map[string]string{
			"G_A.txt":               "1, 2\n2, 1\n2, 3\n3, 2\n",
			"G_graph_indicator.txt": "1\n1\n1\n2\n",
			"G_node_labels.txt":     "5\n6\n5\n7\n",
			"G_graph_labels.txt":    "+1\n-1\n",
		}
		files[c.file] = c.content
		d, err := dataset.Read(t.Context(), folderOf(t, files))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%v %q %v", d.Points, must(d.Text(0)), d.Notes)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s of %q\n got %s\nwant %s", c.file, c.content, got, c.want)
		}
	}
}

func greyPNG(width int, levels ...uint8) string {
	var b strings.Builder
	must(0, png.Encode(&b, &image.Gray{Pix: levels, Stride: width, Rect: image.Rect(0, 0, width, len(levels)/width)}))
	return b.String()
}

func TestImageFolder(t *testing.T) {
	files := map[string]string{
		"dog/1.PNG": greyPNG(2, 255, 51), "cat/1.png": greyPNG(2, 0, 255),
		"cat/._1.png": "resource fork", "cat/Thumbs.db": "thumbnails",
	}
	d := must(dataset.Read(t.Context(), folderOf(t, files)))
	if !mat.Equal(d.Points.(*mat.Dense), mat.NewDense(2, 2, []float64{0, 1, 1, 0.2})) || !slices.Equal(must(d.Text(0)), []string{"cat", "dog"}) {
		t.Errorf("got %v labelled %q", d.Points, must(d.Text(0)))
	}
	if d.ImageWidth != 2 || d.ImageHeight != 1 || len(d.Notes) != 1 || !strings.HasSuffix(d.Where(1), "1.PNG") {
		t.Errorf("got %d × %d, notes %q, row 1 from %s", d.ImageWidth, d.ImageHeight, d.Notes, d.Where(1))
	}
	for content, want := range map[string]string{
		greyPNG(1, 51):                       "--image-size",
		"text":                               "unknown format",
		"GIF89a\xff\xff\xff\xff\x00\x00\x00": "65535 × 65535",
	} {
		more := maps.Clone(files)
		more["dog/2.png"] = content
		if _, err := dataset.Read(t.Context(), folderOf(t, more)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "2.png") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	files["dog/2.png"] = greyPNG(1, 51)
	d = must(options{ImageWidth: 3, ImageHeight: 1}.Read(t.Context(), folderOf(t, files)))
	if got := d.Points.(*mat.Dense).RawRowView(2); !slices.Equal(got, []float64{0.2, 0.2, 0.2}) {
		t.Errorf("resampled to %v", got)
	}
}
