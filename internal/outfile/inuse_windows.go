package outfile

import (
	"errors"

	"golang.org/x/sys/windows"
)

// mayBeInUse reports whether err may pass once another process lets go of a file.
// Windows denies access, just as for a lack of permission, to a rename over an
// open file and to the opening of one that is being replaced.
func mayBeInUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}
