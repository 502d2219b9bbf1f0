package datafile

import (
	"regexp"
	"strconv"
	"strings"
)

// ItemName returns the name of the column that holds item k of a list or an array, counted from 0.
func ItemName(list string, k int) string { return list + "[" + strconv.Itoa(k) + "]" }

// Item undoes [ItemName]. ok is false for any other name.
func Item(name string) (list string, k int, ok bool) {
	open := strings.LastIndexByte(name, '[')
	if open <= 0 || !strings.HasSuffix(name, "]") {
		return "", 0, false
	}
	k, err := strconv.Atoi(name[open+1 : len(name)-1])
	return name[:open], k, err == nil && k >= 0
}

// Lists returns the places of each list's items among the names of some columns.
func Lists(names []string) map[string][]int {
	lists := map[string][]int{}
	for j, name := range names {
		if list, _, ok := Item(name); ok {
			lists[list] = append(lists[list], j)
		}
	}
	return lists
}

var targetName = regexp.MustCompile(`^(?i)((train|test|val)_)?(y|labels?|targets?|class|arr_1)(_(train|test|val))?(\[\d+\])?$`)

// IsTargetName reports whether a name is one that programs give to the targets that they save beside an array of features.
func IsTargetName(name string) bool { return targetName.MatchString(name) }
