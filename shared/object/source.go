package object

import "strconv"

// Position is a place in the input. The zero value means that there is none.
type Position struct {
	File string `json:"file,omitempty"`
	// Line counts from the top of the file, starting at 1. Zero means unknown.
	Line int `json:"line,omitempty"`
}

// String returns "file:line", as editors and compilers write it.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Locator finds the line of a field. It may parse the document again, so ask
// only when there is something to report.
type Locator interface {
	// Line returns the line of the deepest part of path that exists.
	// List indexes are written in decimal.
	Line(path ...string) int
}

// Source is where a manifest came from.
type Source struct {
	Position
	// Document counts the file's documents from 1, as kapp's messages do.
	Document int `json:"document,omitempty"`
	// Fields may be nil, and then every field is at Position.
	Fields Locator `json:"-"`
}

// Locate returns the position of a field, or of the object if that is not known.
func (o *Object) Locate(path ...string) Position {
	position := o.Source.Position
	if o.Source.Fields != nil {
		if line := o.Source.Fields.Line(path...); line > 0 {
			position.Line = line
		}
	}
	return position
}

// LocateAnnotation returns the position of an annotation.
func (o *Object) LocateAnnotation(key string) Position {
	return o.Locate("metadata", "annotations", key)
}
