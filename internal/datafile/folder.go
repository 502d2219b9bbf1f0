package datafile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Files returns the files that reading the paths would open: the [Set] of each, or a folder's graphs or images.
// An empty path is none.
func Files(paths ...string) (files []string) {
	for _, path := range paths {
		set, err := Set(path)
		if err != nil { // which the reader will report
			continue
		}
		for _, path := range set {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				files = append(files, filesIn(path)...)
			} else if path != "" {
				files = append(files, path)
			}
		}
	}
	return files
}

// filesIn returns the data files of a folder. Whatever is wrong with it, the reader will report.
func filesIn(folder string) (files []string) {
	entries, _ := os.ReadDir(folder)
	if len(GraphSets(entries)) == 0 {
		images, _ := ListImages(folder, entries)
		return images.Files
	}
	for _, e := range entries {
		if slices.ContainsFunc(graphSuffixes, func(suffix string) bool { return strings.HasSuffix(e.Name(), suffix) }) {
			files = append(files, filepath.Join(folder, e.Name()))
		}
	}
	return files
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

// The files of a set of graphs are its name with these.
const (
	IndicatorSuffix   = "_graph_indicator.txt"
	EdgesSuffix       = "_A.txt"
	NodeLabelsSuffix  = "_node_labels.txt"
	GraphLabelsSuffix = "_graph_labels.txt"
)

var graphSuffixes = []string{IndicatorSuffix, EdgesSuffix, NodeLabelsSuffix, GraphLabelsSuffix}

// GraphSets returns the name of each set of graphs in the TU format among a folder's entries.
func GraphSets(entries []fs.DirEntry) []string {
	var names []string
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), IndicatorSuffix); ok && !isHidden(name) {
			names = append(names, name)
		}
	}
	return names
}

// imageSuffixes names the formats that the reader of images has a decoder for.
var imageSuffixes = []string{".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".tif", ".tiff", ".webp"}

func isImage(path string) bool {
	return slices.Contains(imageSuffixes, strings.ToLower(filepath.Ext(path)))
}

// otherImage matches the name of an image in a format that is not read.
var otherImage = regexp.MustCompile(`(?i)\.(p[bgpna]m|hei[cf]|avif|jp2|jxl|svg|ico|tga|pcx|psd|exr|dcm|fits|raw|dng|cr2|nef|(png|jpe?g|bmp|tiff?)\.(gz|bz2))$`)

// ImageList is the content of a folder of images, in order of name.
type ImageList struct {
	Files  []string
	Labels []string // the subfolder of each file, or "" for one in the folder itself
	Others []string // the files that are not images
}

// ListImages finds the images among a folder's entries. With an error, it returns those found so far.
func ListImages(folder string, entries []fs.DirEntry) (l ImageList, err error) {
	if err = l.add(folder, entries, ""); err == nil && l.Files == nil {
		err = fmt.Errorf("%s: the folder holds neither graphs (NAME%s) nor images (%s) nor Parquet files: name other files by a pattern, such as '%s'",
			folder, IndicatorSuffix, strings.Join(imageSuffixes, " "), filepath.Join(folder, "*.csv"))
	}
	return l, err
}

// add lists the images of one folder under the given label, and those of its subfolders under their names.
func (l *ImageList) add(folder string, entries []fs.DirEntry, label string) error {
	for _, e := range entries {
		if isHidden(e.Name()) {
			continue
		}
		path := filepath.Join(folder, e.Name())
		info, err := os.Stat(path) // follows links
		switch {
		case err != nil:
			return err
		case info.IsDir():
			if err := l.addClass(path, label); err != nil {
				return err
			}
		case info.Mode().IsRegular() && isImage(path):
			l.Files, l.Labels = append(l.Files, path), append(l.Labels, label)
		case otherImage.MatchString(path):
			return fmt.Errorf("%s: this is no readable image: convert it to one of %s", path, strings.Join(imageSuffixes, " "))
		default:
			l.Others = append(l.Others, path)
		}
	}
	return nil
}

// addClass is add for a subfolder. outer is the class that it lies in, if any.
func (l *ImageList) addClass(folder, outer string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	files, others := len(l.Files), len(l.Others)
	err = l.add(folder, entries, filepath.Base(folder))
	switch found := len(l.Files) > files; {
	case err != nil:
		return err
	case found && outer != "":
		return fmt.Errorf("%s: these images lie in a folder within the class %q: move them up, or name the folder that holds the classes", folder, outer)
	case !found && outer == "" && len(l.Others) > others:
		return fmt.Errorf("%s: the class has no readable image (%s): convert its files, or move the folder away", folder, strings.Join(imageSuffixes, " "))
	}
	return nil
}
