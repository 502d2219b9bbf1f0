package kernel

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
)

// all returns the first group of each match.
func all(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func only(t *testing.T, pattern, text string) string {
	t.Helper()
	found := all(pattern, text)
	if len(found) != 1 {
		t.Fatalf("%s matches %d times", pattern, len(found))
	}
	return found[0]
}

// source returns the CUDA sources without their comments.
func source(t *testing.T) string {
	files, _ := filepath.Glob("*.cu*")
	var text []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, content...)
	}
	return regexp.MustCompile(`//.*`).ReplaceAllString(string(text), "")
}

func TestArgumentsMatchThePTX(t *testing.T) {
	ptxType := map[reflect.Kind]string{reflect.Uint64: "u64", reflect.Int: "u64", reflect.Float64: "f64"}
	for _, m := range Modules() {
		p := m.Precision
		ptx, err := m.PTX()
		if inPTX := all(`\.entry (\w+)\(`, ptx); err != nil || len(inPTX) != len(m.Entries) {
			t.Errorf("the PTX has %v (%v), and Go has %v", inPTX, err, m.Entries)
		}
		for _, entry := range m.Entries {
			var got []string
			for field := range entry.Fields() {
				got = append(got, ptxType[field.Type.Kind()])
			}
			want := all(`\.param \.(\w+)`, only(t, `\.entry `+Name(entry, p)+`\(([^)]*)\)`, ptx))
			if !slices.Equal(got, want) {
				t.Errorf("%s is launched with %v and takes %v", Name(entry, p), got, want)
			}
		}
		version := only(t, `\.version (\S+)\n\.target sm_`+strconv.Itoa(MinCapability)+`\n`, ptx)
		if driver := map[string]int{"8.0": 12000}[version]; driver != MinDriver {
			t.Errorf("PTX %s does not go with MinDriver %d", version, MinDriver)
		}
	}
}

// goMembers and cMembers describe parameters or fields in one form, such as "i64 firstrow".
func goMembers(structure reflect.Type) (members []string) {
	for field := range structure.Fields() {
		kind := map[reflect.Kind]string{reflect.Uint64: "pointer", reflect.Int: "i64", reflect.Float64: "double"}[field.Type.Kind()]
		if field.Type.Kind() == reflect.Array {
			kind = field.Type.Elem().Name()
		}
		members = append(members, kind+" "+strings.ToLower(field.Name))
	}
	return members
}

func cMembers(list string) (members []string) {
	for _, match := range regexp.MustCompile(`(\w+)(\*?)\s+(\w+)(?:\[\w+\])?\s*(?:[,;]|$)`).FindAllStringSubmatch(list, -1) {
		kind := match[1]
		if match[2] != "" {
			kind = "pointer"
		}
		members = append(members, kind+" "+strings.ReplaceAll(match[3], "_", ""))
	}
	return members
}

// The PTX cannot tell a pointer from a count, or one count from another. The names can.
func TestNamesMatchTheSources(t *testing.T) {
	text := source(t)
	compare := func(structure reflect.Type, pattern string) {
		if got, want := goMembers(structure), cMembers(only(t, pattern, text)); !slices.Equal(got, want) {
			t.Errorf("%s has\n%q in Go and\n%q in CUDA", structure.Name(), got, want)
		}
	}
	for _, m := range Modules() {
		for _, entry := range m.Entries {
			compare(entry, `KERNEL\(`+entry.Name()+`\)\(([^)]*)\)`)
		}
	}
	for _, value := range []any{Factor{}, Term{}, Program{}, Set{}, Problem{}} {
		structure := reflect.TypeOf(value)
		compare(structure, `struct `+structure.Name()+` \{([^}]*)\}`)
	}
}

func TestConstantsMatchTheSources(t *testing.T) {
	text := source(t)
	number := func(name string) int {
		n, _ := strconv.Atoi(only(t, `\b`+name+` = (\d+)`, text))
		return n
	}
	for name, want := range map[string]int{
		"THREADS": Threads, "WARP": Warp, "OWNED": Owned, "SIDE": Tile / number("SPAN"),
		"MAX_TERMS": compute.MaxTerms, "MAX_FACTORS": compute.MaxFactors, "Lower": Lower, "Products": Products, "Wide": Wide, "Mirror": Mirror,
	} {
		if got := number(name); got != want {
			t.Errorf("%s is %d in CUDA and %d in Go", name, got, want)
		}
	}
}
