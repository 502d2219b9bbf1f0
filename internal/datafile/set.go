package datafile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Set returns the files that a path stands for, in the byte order of their names: those that a pattern
// matches, or the Parquet files of a folder. Any other path, and one that really exists, stands for itself.
func Set(path string) ([]string, error) {
	if _, err := os.Lstat(path); err == nil || !strings.ContainsAny(path, "*?[") {
		return partsOf(path)
	}
	pattern := filepath.Clean(path)
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: no file has this name, and it is not a valid pattern: close each [ with a ]", path)
	}
	var files []string
	for _, match := range matches {
		if isMatchedByAccident(pattern, match) {
			continue
		}
		parts, err := partsOf(match)
		if err != nil {
			return nil, err
		}
		files = append(files, parts...)
	}
	if slices.Sort(files); files == nil {
		return nil, fmt.Errorf("%s: no file matches this pattern: check the folder and the names", path)
	}
	return files, nil
}

// bookkeeping matches what Spark, Hadoop and Arrow leave beside the parts of a table, and a fit's own checkpoints.
var bookkeeping = regexp.MustCompile(`^_(SUCCESS|(common_)?metadata|temporary|(started|committed)_.*)$|\.(crc|checkpoint)$`)

func isAside(name string) bool { return isHidden(name) || bookkeeping.MatchString(name) }

// isMatchedByAccident reports whether a wildcard has matched a hidden name, as it would not in a shell, or one that holds no data.
func isMatchedByAccident(pattern, match string) bool {
	for ; pattern != match && filepath.Dir(pattern) != pattern; pattern, match = filepath.Dir(pattern), filepath.Dir(match) {
		if isAside(filepath.Base(match)) && !isAside(filepath.Base(pattern)) {
			return true
		}
	}
	return false
}

// partsOf returns the Parquet files of a folder that holds no graphs or images, or else the path itself.
func partsOf(path string) (parts []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // whatever is wrong with it, the reader will report
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var inner string
	for _, e := range entries {
		file := filepath.Join(path, e.Name())
		if isAside(e.Name()) || isImage(file) {
			continue
		}
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			inner = file
		} else if strings.EqualFold(filepath.Ext(file), ".parquet") || err == nil && info.Mode().IsRegular() && beginsAsParquet(file) {
			parts = append(parts, file)
		}
	}
	if parts == nil || filesIn(path) != nil {
		return []string{path}, nil
	}
	if inner != "" {
		return nil, fmt.Errorf("%s: this folder lies among Parquet files, and may hold more of the table: name the files to read by a pattern, such as '%s'", inner, filepath.Join(path, "*.parquet"))
	}
	return parts, nil
}

func beginsAsParquet(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, len("PAR1")+1)
	n, _ := io.ReadFull(file, magic) // a shorter file is not one
	return IsParquet(magic[:n])
}
