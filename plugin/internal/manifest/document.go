package manifest

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const byteOrderMark = "\uFEFF"

// document is a piece of a file that can be parsed by itself.
type document struct {
	file    string
	dialect Dialect
	// builtFrom is the file's BuiltFrom.
	builtFrom []File
	// number counts the file's documents from 1, as kapp does.
	number int
	// line is the line of the file on which text starts.
	line int
	text []byte
	// stored is the document in the file, if text is its plaintext.
	stored *document
	// json is set if text is exactly one valid JSON value.
	json bool
	// itemType is set for items that were cut out of a typed List.
	itemType typeMeta
	// refusal, if set, is reported instead of parsing the text.
	refusal *check.Finding
}

// position turns a line of the document into a place in the file.
func (d document) position(line int) object.Position {
	return object.Position{File: d.file, Line: d.line + line - 1}
}

// Describe names a file in kapp's words.
func Describe(file string) string {
	switch {
	case file == Stdin:
		return Stdin
	case strings.Contains(file, "://"):
		return "HTTP URL '" + file + "'"
	}
	return "file '" + file + "'"
}

// skip drops the first n bytes.
func (d document) skip(n int) document {
	d.line += lineBreaks(d.text[:n])
	d.text = d.text[n:]
	return d
}

// take keeps the first n bytes.
func (d document) take(n int) document {
	d.text = d.text[:n]
	return d
}

func (d document) refuse(finding check.Finding) document {
	d.refusal = &finding
	return d
}

// parse returns the document's tree, or why there is none. An empty document has neither.
func (d document) parse() (*yaml.Node, *check.Finding) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	if finding := d.checkEncoding(); finding != nil {
		return nil, finding
	}
	if d.stored != nil {
		return d.decryptedTree()
	}
	if d.json {
		return jsonTree(d.text), nil
	}
	return d.yamlTree()
}

// documents yields the documents of a file that hold more than comments, with large Lists in pieces.
func documents(file File) iter.Seq[document] {
	return func(yield func(document) bool) {
		stored := file.stored
		for d := range wholeDocuments(file) {
			if len(stored) > 0 {
				d, stored = d.storedAs(stored[0]), stored[1:]
			}
			if !splitIfLarge(d, yield) {
				return
			}
		}
	}
}

func wholeDocuments(file File) iter.Seq[document] {
	return func(yield func(document) bool) {
		rest := document{file: file.Name, dialect: file.Dialect, builtFrom: file.BuiltFrom, line: 1}
		text, err := asUTF8(file.Data)
		if err != nil {
			yield(rest.refuse(failure(CodeEncoding, rest.position(1), err.Error(), "save the file as UTF-8")))
			return
		}
		rest.text = plainLines(text)
		for afterMarker := false; len(rest.text) > 0; afterMarker = true {
			end, next := rest.nextMarker(afterMarker)
			section := rest.take(end)
			rest = rest.skip(next)
			// kapp counts a document of comments, but not one without a line.
			_, lines, _ := bytes.Cut(section.text, []byte("\n"))
			if file.Dialect == FromTemplate {
				section = section.skip(len(section.text) - len(bytes.TrimLeft(section.text, " \t\n")))
			}
			if section = section.skip(preamble(section.text)); len(section.text) == 0 {
				if len(lines) > 0 || !afterMarker && end > 0 {
					rest.number++
				}
				continue
			}
			for d := range values(section) {
				rest.number++
				d.number = rest.number
				if !yield(d) {
					return
				}
			}
		}
	}
}

// asUTF8 copies only a text that may start with a byte order mark, since objects keep their text alive.
func asUTF8(data []byte) ([]byte, error) {
	if len(data) > 0 && data[0] < utf8.RuneSelf {
		return data, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// plainLines ends every line with LF, as YAML reads them anyway, and drops the
// byte order marks that joining files leaves at the start of a line.
func plainLines(text []byte) []byte {
	for _, ending := range []string{"\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(text, []byte(ending)) {
			text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
		}
	}
	return text
}

// nextMarker returns where the next "---", "..." or directive starts and ends.
// YAML forbids them at the start of a line inside any value, so no parsing is needed.
func (d document) nextMarker(midLine bool) (start, end int) {
	text := d.text
	for start, c := range text {
		if !midLine && (c == '-' || c == '.' || c == '%') {
			if d.dialect == FromTemplate && hasPrefix(text[start:], "---") {
				return start, start + len("---")
			}
			if length := markerLength(text[start:]); length > 0 {
				return start, start + length
			}
		}
		midLine = c != '\n'
	}
	return len(text), len(text)
}

// markerLength returns the length of the marker that text starts with, or 0.
func markerLength(text []byte) int {
	switch {
	case hasPrefix(text, "---"), hasPrefix(text, "..."):
		if len(text) == 3 || isSpace(text[3]) || text[3] == '#' {
			return 3
		}
	case hasPrefix(text, "%YAML "), hasPrefix(text, "%TAG "):
		directive, _, _ := bytes.Cut(text, []byte("\n"))
		return len(directive)
	}
	return 0
}

// preamble returns the length of the blank and comment lines that text starts with.
func preamble(text []byte) int {
	length := 0
	for line := range bytes.Lines(text) {
		if hasContent(line) {
			break
		}
		length += len(line)
	}
	return length
}

func hasContent(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\n")
	return len(line) > 0 && line[0] != '#'
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' }

func lineBreaks(text []byte) int { return bytes.Count(text, []byte("\n")) }
