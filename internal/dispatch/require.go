package dispatch

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// RequireVariable is the environment variable in which CI lists the backends that a machine must have.
// Tests and `kbench check` skip any other that is missing.
const RequireVariable = "MERCER_REQUIRE"

// Required returns the names in [RequireVariable], which commas or blanks separate.
func Required() []string {
	return strings.Fields(strings.ReplaceAll(os.Getenv(RequireVariable), ",", " "))
}

// CheckRequired returns an error unless every required name is that of a backend that opens.
func CheckRequired() error {
	var missing []error
	for _, name := range Required() {
		if _, err := Open(name, 0); err != nil {
			missing = append(missing, fmt.Errorf("%s: %w", RequireVariable, err))
		}
	}
	return errors.Join(missing...)
}
