package object

// SuffixLength is how many characters the API server adds to a generateName.
const SuffixLength = 5

// KeptPrefix returns as much of a generateName as the API server keeps before that suffix.
func KeptPrefix(generateName string) string {
	const longestName = 63
	return generateName[:min(len(generateName), longestName-SuffixLength)]
}
