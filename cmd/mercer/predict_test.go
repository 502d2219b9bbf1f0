package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestMarks(t *testing.T) {
	f := newFolder(t)
	f.write("data", "x,z,soil,kind\n1,1,clay,a\n2,3,clay,a\n5,2,sand,b\n6,4,sand,b\n")
	f.run("fit svc data -o model")
	f.stdin = "x,z,soil\n1,1,clay\n,,sand\n1,1,peat\n"
	if got, want := f.run("predict model - --marks").out, "prediction,filled,unseen\na,,\nb,x;z,\na,,soil\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestImagesAreNamedBesideTheirPredictions(t *testing.T) {
	f := newFolder(t)
	for i, name := range []string{"loose", "dark/a", "dark/b", "light/c", "light/d"} {
		var file bytes.Buffer
		must(0, png.Encode(&file, &image.Gray{Pix: []byte{byte(i/3*200 + i)}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)}))
		must(0, os.MkdirAll(filepath.Dir(f.path("images/"+name)), 0o777))
		f.write(fmt.Sprintf("images/%s.png", name), file.String())
	}
	f.run("fit svc images -o model")
	f.run("cv svc images --folds 2 -o held-out")
	for text, count := range map[string]int{f.run("predict model images").out: 5, f.read("held-out"): 4} {
		rows := table(text)
		file := slices.Index(rows[0], "file")
		if file < 0 || len(rows) != count+1 {
			t.Fatalf("got %q", text)
		}
		for _, row := range rows[1:] {
			if name := row[file]; name != filepath.Join("images", "loose.png") && filepath.Dir(name) != filepath.Join("images", row[0]) {
				t.Errorf("%s is %s", name, row[0])
			}
		}
	}
}
