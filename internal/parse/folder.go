package parse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// DataFiles returns the files that reading the paths would open: each path itself, or a folder's graphs or images.
// An empty path is none.
func DataFiles(paths ...string) (files []string) {
	for _, path := range paths {
		if path != "" {
			files = append(files, dataFiles(path)...)
		}
	}
	return files
}

func dataFiles(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	if len(GraphSets(entries)) == 0 {
		f := &Frame{Texts: make([]Cells, 1)}
		_, _ = f.listImages(path, entries, "") // the reader will report what is wrong
		return f.files
	}
	var files []string
	for _, e := range entries {
		if slices.ContainsFunc(graphSuffixes, func(suffix string) bool { return strings.HasSuffix(e.Name(), suffix) }) {
			files = append(files, filepath.Join(path, e.Name()))
		}
	}
	return files
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }
