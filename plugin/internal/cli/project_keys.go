package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
)

// newAppFlagSet returns a deploy's flags, for one app of a project.
func newAppFlagSet() (*pflag.FlagSet, *changeFlags) {
	fs, flags := pflag.NewFlagSet("app", pflag.ContinueOnError), newChangeFlags()
	flags.addAppAndFiles(fs)
	flags.addDeployFlags(fs)
	return fs, flags
}

// projectKeys returns a key for each flag of a deploy, so that a new flag needs nothing more.
func projectKeys() []projectfile.Key {
	var keys []projectfile.Key
	fs, _ := newAppFlagSet()
	fs.VisitAll(func(flag *pflag.Flag) {
		keys = append(keys, projectfile.Key{
			Name:        keyName(flag.Name),
			Flag:        flag.Name,
			Type:        keyType(flag),
			Choices:     keyChoices(flag),
			Path:        keyPath(flag.Name),
			Appends:     slices.Contains([]string{"file", "values", "set"}, flag.Name),
			CommandLine: describesRun(flag.Name),
		})
	})
	return keys
}

func keyName(flag string) string {
	if flag == "file" {
		return "files"
	}
	words := strings.Split(flag, "-")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

func keyType(flag *pflag.Flag) projectfile.Type {
	switch flag.Name {
	case "set":
		return projectfile.TypedHelmPairs
	case "set-string", "set-file":
		return projectfile.HelmPairs
	case "set-literal", "labels", "map-ns":
		return projectfile.Pairs
	case "max-deletes":
		return projectfile.StringOrInt
	case "validate":
		return projectfile.StringOrBool
	}
	switch flag.Value.Type() {
	case "bool":
		return projectfile.Bool
	case "int":
		return projectfile.Int
	case "stringSlice", "stringArray":
		return projectfile.List
	}
	return projectfile.String
}

func keyChoices(flag *pflag.Flag) []string {
	other, _ := flag.Value.(synonyms)
	return slices.Concat(flag.Annotations[choicesAnnotation], slices.Sorted(maps.Keys(other.meanings)))
}

func keyPath(flag string) projectfile.PathKind {
	switch flag {
	case "file", "kustomize", "values", "set-file", "chart-ca-file":
		return projectfile.PathOrURL
	case "chart":
		return projectfile.PathOrChart
	}
	return projectfile.NoPath
}

// describesRun reports a flag that says how one run is shown or approved, and not what an app is.
func describesRun(flag string) bool {
	switch flag {
	case "app", "interrupt", "app-metadata-file-output", "apply-exit-status":
		return true
	case "diff-filter", "diff-against-last-applied":
		return false
	}
	return strings.HasPrefix(flag, "diff-")
}
