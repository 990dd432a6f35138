package yamlfile

import "strings"

// Closest returns the candidate that word is most likely a misspelling of, if any is near enough.
func Closest(word string, candidates []string) (string, bool) {
	word = fold(word)
	best, least := "", min(len(word)/3, 3)+1
	for _, candidate := range candidates {
		folded := fold(candidate)
		if len(word) >= len(folded)+least || len(folded) >= len(word)+least {
			continue
		}
		if d := distance(word, folded); d < least {
			best, least = candidate, d
		}
	}
	return best, best != ""
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// fold makes pod_cidrs, pod-cidrs and podCIDRs the same.
func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// distance counts the bytes to insert, delete, replace or swap with a neighbour to turn a into b.
func distance(a, b string) int {
	table := make([][]int, len(a)+1)
	for i := range table {
		table[i] = make([]int, len(b)+1)
		for j := range table[i] {
			if i == 0 || j == 0 {
				table[i][j] = i + j
				continue
			}
			replace := table[i-1][j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			table[i][j] = min(replace, table[i-1][j]+1, table[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				table[i][j] = min(table[i][j], table[i-2][j-2]+1)
			}
		}
	}
	return table[len(a)][len(b)]
}
