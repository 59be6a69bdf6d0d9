package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

func (d document) checkEncoding() *check.Finding {
	if utf8.Valid(d.text) {
		return nil
	}
	line := d.firstLine(func(line []byte) bool { return !utf8.Valid(line) })
	return new(failure(CodeEncoding, d.position(line), "the text is not valid UTF-8", "save the file as UTF-8"))
}

// firstLine returns the number of the first line that matches, or 1.
func (d document) firstLine(matches func([]byte) bool) int {
	number := 0
	for line := range bytes.Lines(d.text) {
		if number++; matches(line) {
			return number
		}
	}
	return 1
}

func (d document) yamlTree() (*yaml.Node, *check.Finding) {
	// YAML may well accept a comment of this kind, as a part of the key or value beside it.
	if upToComment := jsonComment().Find(d.text); upToComment != nil {
		at := d.position(1 + lineBreaks(upToComment))
		return nil, new(failure(CodeSyntax, at, "invalid JSON: a comment, which JSON does not allow", "remove it, or write the file as YAML"))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(d.text))
	var tree, extra yaml.Node
	err := decoder.Decode(&tree)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	// The parser stops at the end of a value. What follows must not be dropped without an error.
	if err == nil {
		if err = decoder.Decode(&extra); errors.Is(err, io.EOF) {
			return tree.Content[0], nil
		}
	}
	if err != nil {
		return nil, new(d.explain(err))
	}
	return nil, new(failure(CodeSyntax, d.position(extra.Line), "a document starts in the middle of a line", "put --- on a line of its own"))
}

// explain turns the parser's error, which has no type, into a finding that quotes nothing from the file.
func (d document) explain(err error) check.Finding {
	if hasPrefix(d.text, ",") {
		return failure(CodeSyntax, d.position(1), "invalid JSON: a comma after a whole object", "remove it, or put the objects in an array")
	}
	line, problem := splitError(err)
	remedy := "check the indentation, quotes and brackets here"
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"):
		return tooDeep(d.position(1))
	case strings.HasPrefix(problem, "control characters"):
		line = d.firstLine(func(line []byte) bool { return bytes.ContainsFunc(line, isForbidden) })
		return failure(CodeEncoding, d.position(line), "the text has a control character",
			"save the file as UTF-8, and write such a character as an escape in double quotes")
	case strings.HasPrefix(problem, "unknown anchor"):
		_, name, _ := strings.Cut(strings.TrimSuffix(problem, "' referenced"), "'")
		line = d.firstLine(func(line []byte) bool { return hasContent(line) && bytes.Contains(line, []byte("*"+name)) })
		return failure(CodeSyntax, d.position(line), "invalid YAML: an alias has no anchor before it",
			"quote a value that starts with *, or define the anchor in the same document")
	case problem == "found unexpected end of stream":
		problem, remedy = "a quoted string is never closed", "close it, or check whether the input was cut short"
	case problem == "could not find expected ':'":
	default:
		line = cmp.Or(d.problemLine(), line)
	}
	lines := bytes.SplitN(bytes.TrimSuffix(d.text, []byte("\n")), []byte("\n"), line+1)
	line = min(max(line, 1), len(lines))
	// The parser often notices only on the next line.
	for _, suspect := range []int{line, max(line-1, 1)} {
		if cause, fix := d.commonMistake(lines[suspect-1]); cause != "" {
			line, problem, remedy = suspect, cause, fix
			break
		}
	}
	format := "YAML"
	if d.isFlow() {
		format = "JSON or YAML"
	}
	return failure(CodeSyntax, d.position(line), fmt.Sprintf("invalid %s: %s", format, problem), remedy)
}

// commonMistake names what is wrong with a line where the parser's words would not.
func (d document) commonMistake(line []byte) (cause, remedy string) {
	content := bytes.TrimLeft(line, " \t")
	switch {
	case bytes.ContainsRune(line[:len(line)-len(content)], '\t') && !d.isFlow():
		return "a tab is used for indentation", "indent with spaces"
	case hasPrefix(content, "\u00a0") || bytes.Contains(content, []byte(":\u00a0")):
		return "a no-break space is used as a space", "replace it with an ordinary one"
	case hasPrefix(content, "```"):
		return "a Markdown code fence", "remove it"
	case hasPrefix(content, "//") || hasPrefix(content, "/*"):
		return "a comment that does not start with #", "remove it"
	case hasPrefix(content, "{{"):
		return "a template's directive", "render the template first"
	}
	return "", ""
}

// jsonComment matches a comment that follows nothing but JSON's tokens, and so is neither in a string nor in YAML.
var jsonComment = sync.OnceValue(func() *regexp.Regexp {
	const token = `"(?:[^"\\]|\\.)*"|true|false|null|[-+.eE\d\s{}\[\]:,]`
	return regexp.MustCompile(`\A\s*(?:[{\[](?:` + token + `)*)?/[/*]`)
})

func (d document) isFlow() bool {
	text := bytes.TrimSpace(d.text)
	return hasPrefix(text, "{") || hasPrefix(text, "[")
}

// problemLine asks yaml/v2, which gives the line of the problem where
// yaml/v3 gives the start of the enclosing block. It returns 0 if it finds none.
func (d document) problemLine() int {
	decoder := yamlv2.NewDecoder(bytes.NewReader(d.text))
	var err error
	for err == nil {
		err = decoder.Decode(&undecoded{})
	}
	line, problem := splitError(err)
	// These come from its second stage, which counts lines from 0.
	switch strings.TrimPrefix(problem, "did not find expected ") {
	case "key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>", "found undefined tag handle":
		line++
	}
	return line
}

// undecoded keeps yaml/v2 from expanding aliases.
type undecoded struct{}

// UnmarshalYAML ignores the document.
func (*undecoded) UnmarshalYAML(func(any) error) error { return nil }

// splitError takes "yaml: line N: problem" apart. The line is 0 if none is given.
func splitError(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, found := strings.CutPrefix(problem, "line "); found {
		var number string
		number, problem, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	return line, problem
}

// isForbidden reports whether YAML allows a character only as an escape.
func isForbidden(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' || r >= 0x7f && r < 0xa0 && r != 0x85 || r == 0xfffe || r == 0xffff
}
