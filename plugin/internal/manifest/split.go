package manifest

import (
	"bytes"
	"slices"
)

// A large List is cut into its items before it is parsed, so that the limit on an object's
// size can be checked on the text. The parser needs up to 100 bytes of memory for each byte:
// refusing 8 MiB of "1,1,1" takes 830 MiB if it is parsed whole, and 32 MiB this way.
//
// A document that is too long for one object is parsed whole only up to
// this length, and with this many marks that may start a node.
const (
	maxWholeSize = 32 << 20
	maxMarks     = 500_000
)

// splitIfLarge yields a document whole if that is safe to parse, else item by
// item if it is a List, else as a refusal. It reports whether to go on.
func splitIfLarge(d document, yield func(document) bool) bool {
	if d.refusal != nil || parsable(d.text) {
		return yield(d)
	}
	find, eachItem := blockItems, eachBlockItem
	if d.json {
		find, eachItem = jsonItems, eachJSONItem
	}
	start, end := find(d.text)
	items := d.take(end).skip(start)
	tooLarge := d.refuse(objectTooLarge(d.position(1)))
	if start == end {
		return yield(tooLarge)
	}
	if start > 0 {
		emptyList := refuseIfLarge(d.without(start, end))
		root, finding := emptyList.parse()
		if finding != nil {
			return yield(emptyList.refuse(*finding))
		}
		if !isList(root) {
			return yield(tooLarge)
		}
		if !yield(emptyList) {
			return false
		}
		items.itemType = typeOfItems(root)
	}
	return eachItem(items, func(item document) bool { return yield(refuseIfLarge(item)) })
}

func refuseIfLarge(d document) document {
	if parsable(d.text) {
		return d
	}
	return d.refuse(objectTooLarge(d.position(1)))
}

// without leaves a List with no items, and every other field on its line.
func (d document) without(start, end int) document {
	filler := bytes.Repeat([]byte("\n"), lineBreaks(d.text[start:end]))
	d.text = slices.Concat(d.text[:start], []byte(" []"), filler, d.text[end:])
	return d
}

// parsable reports whether text might be one object within the limit, or else is cheap to parse.
func parsable(text []byte) bool {
	if len(text) <= maxObject {
		return true
	}
	content := 0
	for line := range bytes.Lines(text) {
		if hasContent(line) {
			content += len(line) - bytes.Count(line, []byte(" ")) - bytes.Count(line, []byte("\t")) - 1
		} else {
			// What looks like a comment may be the end of a string, with values after it.
			content += 2 * bytes.Count(line, []byte(","))
		}
		if content > maxObject {
			return hasFewNodes(text)
		}
	}
	return true
}

func hasFewNodes(text []byte) bool {
	if len(text) > maxWholeSize {
		return false
	}
	marks := 0
	for _, mark := range []string{",", ":", "- ", "-\n", "?", "[", "{"} {
		marks += bytes.Count(text, []byte(mark))
	}
	return marks <= maxMarks
}

// blockItems finds the lines of a block sequence that is the document, or is under its key "items".
func blockItems(text []byte) (start, end int) {
	if !startsItem(text, indentation(text)) {
		if !hasPrefix(text, "items:") {
			if start = bytes.Index(text, []byte("\nitems:")) + 1; start == 0 {
				return 0, 0
			}
		}
		start += len("items:")
		start += preamble(text[start:])
	}
	indent := indentation(text[start:])
	if !startsItem(text[start:], indent) {
		return 0, 0
	}
	if start == 0 {
		return 0, len(text)
	}
	end = start
	for line := range bytes.Lines(text[start:]) {
		if line[0] != ' ' && hasContent(line) && !startsItem(line, indent) {
			break
		}
		end += len(line)
	}
	return start, end
}

// eachBlockItem yields each item as a sequence of one.
func eachBlockItem(items document, yield func(document) bool) bool {
	indent, length := indentation(items.text), 0
	for line := range bytes.Lines(items.text) {
		if length > 0 && startsItem(line, indent) {
			if !yield(items.take(length)) {
				return false
			}
			items, length = items.skip(length), 0
		}
		length += len(line)
	}
	return yield(items)
}

func indentation(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

func startsItem(line []byte, indent int) bool {
	return indentation(line) == indent && len(line) > indent+1 && line[indent] == '-' && isSpace(line[indent+1])
}

// jsonItems finds the array that is the document, or is under its key "items".
func jsonItems(text []byte) (start, end int) {
	if text[0] == '[' {
		return 0, len(text)
	}
	for cursor := (jsonCursor{text: text, offset: 1}); cursor.more(); {
		key := cursor.raw()
		cursor.more()
		if value := cursor.raw(); string(key) == `"items"` && value[0] == '[' {
			return cursor.offset - len(value), cursor.offset
		}
	}
	return 0, 0
}

func eachJSONItem(items document, yield func(document) bool) bool {
	for cursor := (jsonCursor{text: items.text, offset: 1, line: items.line}); cursor.more(); {
		item := items
		item.line = cursor.line
		item.text = cursor.raw()
		if !yield(item) {
			return false
		}
	}
	return true
}
