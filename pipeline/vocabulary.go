package pipeline

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mercer-go/mercer/internal/cluster"
)

// vocabulary numbers the categories of a column, or the classes of a target. Unless it is
// verbatim, spellings of one number, such as 1, +1 and 1.0, are one word, as are those that
// differ only in case, width, blanks or a final stop. Unicode's two ways to write an accent always are.
type vocabulary struct {
	words    []string
	verbatim bool
	byText   map[string]int
	byNumber map[float64]int
	byFold   map[string]int
}

// learnVocabulary returns the words among a column's cells: the numbers in ascending order, each
// as first spelt, and then the others in Unicode order, each as most often spelt.
func learnVocabulary(cells cluster.Census, verbatim bool) vocabulary {
	spellings, counts := cells.Spellings, cells.Counts
	fold := !verbatim && !caseMatters(spellings)
	chosen := map[any]string{}
	for _, spelling := range spellings {
		var key any = canonical(spelling)
		value, isNumber := wordValue(spelling)
		if isNumber && !verbatim {
			key = value
		} else if fold {
			key = folded(spelling)
		}
		if other, ok := chosen[key]; !ok || !isNumber && counts[spelling] > counts[other] {
			chosen[key] = spelling
		}
	}
	rank := func(word string) float64 {
		if value, ok := wordValue(word); ok {
			return value
		}
		return math.Inf(1)
	}
	return newVocabulary(slices.SortedFunc(maps.Values(chosen), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
	}), verbatim)
}

func newVocabulary(words []string, verbatim bool) vocabulary {
	if len(words) == 0 {
		return vocabulary{}
	}
	v := vocabulary{words: words, verbatim: verbatim, byText: indexOf(words), byNumber: map[float64]int{}}
	for i, word := range words {
		if value, ok := wordValue(word); ok {
			v.byNumber[value] = i
		}
	}
	if !verbatim && !caseMatters(words) {
		v.byFold = uniqueIndex(words, folded)
	}
	return v
}

// canonical gives one spelling to the ways in which Unicode can write an accent.
func canonical(text string) string { return norm.NFC.String(text) }

// folded gives one spelling to the ways in which people type a word.
func folded(text string) string {
	if prefixedUnit.MatchString(text) {
		return text
	}
	plain := strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(text)), " "))
	return cmp.Or(strings.TrimSuffix(plain, "."), text)
}

var (
	prefixedUnit = regexp.MustCompile(`^[mp][A-Z][a-z]?$`) // mW is not MW
	mixedPair    = regexp.MustCompile(`^([A-Za-z]{2})*([A-Z][a-z]|[a-z][A-Z])([A-Za-z]{2})*$`)
)

// caseMatters reports whether the words are an alphabet in both cases, or genotypes such as AA, Aa and aa.
func caseMatters(words []string) bool {
	const fewestLetters = 7 // more than the grades, which people type in either case
	letters, genotypes, mixed := 0, 0, false
	for _, word := range words {
		if upper := strings.ToUpper(word); utf8.RuneCountInString(word) == 1 && upper != word && slices.Contains(words, upper) {
			letters++
		}
		doubled := len(word)%2 == 0
		for i := 0; doubled && i < len(word); i += 2 {
			doubled = unicode.ToLower(rune(word[i])) == unicode.ToLower(rune(word[i+1]))
		}
		if doubled {
			genotypes, mixed = genotypes+1, mixed || mixedPair.MatchString(word)
		}
	}
	return letters >= fewestLetters || mixed && genotypes == len(words)
}

// indexOf returns the place of each name, by its canonical spelling.
func indexOf(names []string) map[string]int {
	index := make(map[string]int, len(names))
	for j, name := range names {
		index[canonical(name)] = j
	}
	return index
}

// uniqueIndex returns the place of each name by its key, but for keys that are empty or shared.
func uniqueIndex(names []string, key func(string) string) map[string]int {
	index := map[string]int{"": -1}
	for j, name := range names {
		k := key(name)
		if _, shared := index[k]; shared {
			j = -1
		}
		index[k] = j
	}
	maps.DeleteFunc(index, func(_ string, j int) bool { return j < 0 })
	return index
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
	if word == "" {
		return -1
	}
	if value, ok := wordValue(word); ok && !v.verbatim {
		if i, ok := v.byNumber[value]; ok {
			return i
		}
	}
	if i, ok := v.byFold[folded(word)]; ok {
		return i
	}
	// Python writes True, spreadsheets and R write TRUE, and JSON has true.
	if strings.EqualFold(word, "true") || strings.EqualFold(word, "false") {
		return slices.IndexFunc(v.words, func(w string) bool { return strings.EqualFold(w, word) })
	}
	return -1
}

// has reports whether word is one of the words, as it is spelt.
func (v vocabulary) has(word string) bool {
	_, ok := v.byText[canonical(word)]
	return ok
}

// isWordy reports whether there are words and none is a number, even one such as 007.
func (v vocabulary) isWordy() bool {
	return len(v.words) > 0 && !slices.ContainsFunc(v.words, func(word string) bool {
		_, err := strconv.ParseFloat(strings.Replace(word, ",", ".", 1), 64)
		return err == nil
	})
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
