package projectfile

// Key is a key of an app that stands for a flag of deploy.
type Key struct {
	Name, Flag string
	Type       Type
	// Choices holds the allowed values, if there is a fixed set.
	Choices []string
	Path    PathKind
	// Appends says that an environment adds to the app's values instead of replacing them.
	Appends bool
	// CommandLine marks a flag that describes a run, not an app. The file may not have it.
	CommandLine bool
}

// Type says what a key takes.
type Type int

// The types. Those from List on take a list of strings, or one string.
const (
	String Type = iota
	StringOrInt
	StringOrBool
	Int
	Bool
	List
	// Pairs also takes a map of strings, whose entries become key=value.
	Pairs
	// HelmPairs is Pairs for Helm's parser, to which commas, backslashes and braces are syntax.
	HelmPairs
	// TypedHelmPairs is HelmPairs whose map may also hold whole numbers, booleans and null.
	TypedHelmPairs
)

func (t Type) isList() bool  { return t >= List }
func (t Type) isPairs() bool { return t >= Pairs }

// PathKind says whether a key's values are paths, which are relative to the project file.
type PathKind int

// The kinds of path.
const (
	NoPath PathKind = iota
	// PathOrURL is a path unless it has "://". Of a pair, it is the value.
	PathOrURL
	// PathOrChart may also be the name of a chart in a repository.
	PathOrChart
)

// The keys that the reader itself gives a meaning.
const (
	filesKey     = "files"
	kustomizeKey = "kustomize"
	chartKey     = "chart"
	repoKey      = "repo"
)
