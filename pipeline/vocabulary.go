package pipeline

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// vocabulary numbers the categories of a column, or the classes of a target.
// Spellings of one number, such as 1, +1 and 1.0, are one word, as are those of an accent.
type vocabulary struct {
	words    []string
	byText   map[string]int
	byNumber map[float64]int
}

// learnVocabulary returns the words among the cells, each as first spelt: the
// numbers in ascending order, and then the others in Unicode order.
func learnVocabulary(cells []string) vocabulary {
	seen, numbers := map[string]bool{"": true}, map[float64]string{}
	var others []string
	for _, cell := range cells {
		key := canonical(cell)
		if seen[key] {
			continue
		}
		seen[key] = true
		if v, ok := wordValue(cell); ok {
			numbers[v] = cmp.Or(numbers[v], cell)
		} else {
			others = append(others, cell)
		}
	}
	var words []string
	for _, v := range slices.Sorted(maps.Keys(numbers)) {
		words = append(words, numbers[v])
	}
	slices.Sort(others)
	return newVocabulary(append(words, others...))
}

func newVocabulary(words []string) vocabulary {
	if len(words) == 0 {
		return vocabulary{}
	}
	v := vocabulary{words: words, byText: indexOf(words), byNumber: map[float64]int{}}
	for i, word := range words {
		if value, ok := wordValue(word); ok {
			v.byNumber[value] = i
		}
	}
	return v
}

// plainNumber has a point wherever it has an exponent, as NumPy writes labels.
var plainNumber = regexp.MustCompile(`^[-+]?(0|[1-9]\d*)(\.\d*([eE][-+]?\d+)?)?$`)

// wordValue returns the number that a word spells. Codes such as 007, 1E5 or
// twenty digits are not numbers: by value, different ones could become equal.
func wordValue(word string) (float64, bool) {
	if !plainNumber.MatchString(word) {
		return 0, false
	}
	v, err := strconv.ParseFloat(word, 64)
	return v, err == nil && math.Abs(v) < 1<<53
}

// find returns the number of a word, or −1.
func (v vocabulary) find(word string) int {
	if i, ok := v.byText[canonical(word)]; ok {
		return i
	}
	if value, ok := wordValue(word); ok {
		if i, ok := v.byNumber[value]; ok {
			return i
		}
	}
	// Python writes True, spreadsheets and R write TRUE, and JSON has true.
	if strings.EqualFold(word, "true") || strings.EqualFold(word, "false") {
		return slices.IndexFunc(v.words, func(w string) bool { return strings.EqualFold(w, word) })
	}
	return -1
}

// codes returns the labels that a solver gets for these classes: their own values
// if those are whole and ascend, so that LIBSVM's format can hold them, or else 0, 1, ….
func (v vocabulary) codes() (codes []int, own bool) {
	own = true
	for i, word := range v.words {
		value, ok := wordValue(word)
		codes = append(codes, int(value))
		own = own && ok && value == float64(int32(value)) && (i == 0 || codes[i] > codes[i-1])
	}
	if !own {
		for i := range codes {
			codes[i] = i
		}
	}
	return codes, own
}
