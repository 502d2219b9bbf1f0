//go:build !unix

package outfile

import "io/fs"

func groupOf(fs.FileInfo) int { return noGroup }
