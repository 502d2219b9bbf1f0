package features

import (
	"context"
	"unicode/utf8"

	"github.com/mercer-go/mercer/internal/points"
)

// Spectrum counts the words of the given length, in symbols, in each string.
func Spectrum(ctx context.Context, x points.Strings, length int) (points.Vectors, Map[points.Strings], error) {
	return counts(ctx, x, func(ctx context.Context, c *counter[string], s string) {
		start, symbols := 0, 0
		for end := 0; end < len(s); {
			if symbols%keysPerPoll == 0 && ctx.Err() != nil {
				return
			}
			end += width(s[end:])
			if symbols++; symbols >= length {
				c.add(s[start:end])
				start += width(s[start:])
			}
		}
	})
}

// width returns the bytes in the first symbol of s.
func width(s string) int {
	_, size := utf8.DecodeRuneInString(s)
	return size
}
