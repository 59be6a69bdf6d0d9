package manifest

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// values yields the JSON objects and arrays that follow one another at the
// start of a section, and then whatever is left, as YAML.
func values(section document) iter.Seq[document] {
	return func(yield func(document) bool) {
		for len(section.text) > 0 {
			rest := section.skip(len(section.text) - len(bytes.TrimLeft(section.text, " \t\n"+byteOrderMark)))
			if !hasPrefix(rest.text, "{") && !hasPrefix(rest.text, "[") {
				break
			}
			length, depth := jsonExtent(rest.text)
			if depth > parserDepth {
				yield(rest.refuse(tooDeep(rest.position(1))))
				return
			}
			value := rest.take(length)
			if value.json = json.Valid(value.text); !value.json {
				break
			}
			if !yield(value) {
				return
			}
			section = rest.skip(length)
			section = section.skip(preambleOnLine(section.text))
		}
		if len(section.text) > 0 {
			yield(section)
		}
	}
}

// preambleOnLine is preamble for text that may be one very long line of further values.
func preambleOnLine(text []byte) int {
	if rest := bytes.TrimLeft(text, " \t"); len(rest) > 0 && rest[0] != '#' && rest[0] != '\n' {
		return 0
	}
	return preamble(text)
}

// jsonExtent returns the length and the depth of the value that text starts with, if that is JSON.
func jsonExtent(text []byte) (length, deepest int) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
			continue
		case '}', ']':
			if depth == 0 {
				return i, deepest
			}
			depth--
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case ',', ' ', '\t', '\n':
			if depth == 0 {
				return i, deepest
			}
		default:
			continue
		}
		if depth == 0 {
			return min(i+1, len(text)), deepest
		}
	}
	return len(text), deepest
}

// jsonCursor walks valid JSON. The YAML parser would refuse some of it, such as
// an escaped emoji, and encoding/json tells neither lines nor duplicate keys.
type jsonCursor struct {
	text         []byte
	offset, line int
}

func jsonTree(text []byte) *yaml.Node {
	cursor := jsonCursor{text: text, line: 1}
	return cursor.node()
}

// more moves to the next key or value of a collection, or past its end.
func (c *jsonCursor) more() bool {
	for ; ; c.offset++ {
		switch c.text[c.offset] {
		case '\n':
			c.line++
		case ' ', '\t', ',', ':':
		case '}', ']':
			c.offset++
			return false
		default:
			return true
		}
	}
}

// raw moves past one value and returns its text.
func (c *jsonCursor) raw() []byte {
	length, _ := jsonExtent(c.text[c.offset:])
	text := c.text[c.offset : c.offset+length]
	c.offset += length
	c.line += lineBreaks(text)
	return text
}

func (c *jsonCursor) node() *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: c.line}
	switch c.text[c.offset] {
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
		node.Kind = yaml.SequenceNode
	case '"':
		node.Style, node.Value = yaml.DoubleQuotedStyle, unquote(c.raw())
		return node
	case 't', 'f', 'n':
		node.Value = string(c.raw())
		return node
	default:
		node.Value = string(c.raw())
		// YAML would take a number that is out of range for a string.
		if _, err := strconv.ParseFloat(node.Value, 64); err != nil {
			node.Value = ".inf"
		}
		return node
	}
	for c.offset++; c.more(); {
		node.Content = append(node.Content, c.node())
	}
	return node
}

func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // The whole document is valid.
	return text
}
