package kube

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// longestShared is the length above which a string is unlikely to come again.
const longestShared = 64

var errNotAnObject = errors.New("expected an object")

// decodeObjects returns the options for decoding one response. Its objects get the
// values that apimachinery's decoder gives them, but sooner and in less memory, since they share what repeats.
func decodeObjects() json.Options {
	shared := &sharedValues{known: map[string]any{}}
	return json.JoinOptions(
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
		json.WithUnmarshalers(json.UnmarshalFromFunc(shared.content)),
	)
}

// sharedValues decodes only once what nothing modifies: short strings, and the field sets of managedFields.
type sharedValues struct {
	// known is indexed by JSON.
	known    map[string]any
	unquoted []byte
}

func (s *sharedValues) content(d *jsontext.Decoder, into *map[string]any) error {
	value, err := s.value(d)
	content, isMap := value.(map[string]any)
	if err == nil && !isMap && value != nil {
		return errNotAnObject
	}
	*into = content
	return err
}

func (s *sharedValues) value(d *jsontext.Decoder) (any, error) {
	switch d.PeekKind() {
	case '{':
		return s.fields(d)
	case '[':
		return s.items(d)
	}
	raw, err := d.ReadValue()
	if err != nil {
		return nil, err
	}
	switch raw[0] {
	case 'n':
		return nil, nil
	case 't', 'f':
		return raw[0] == 't', nil
	case '"':
		return s.text(raw), nil
	}
	if whole, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return whole, nil
	}
	return strconv.ParseFloat(string(raw), 64)
}

func (s *sharedValues) fields(d *jsontext.Decoder) (any, error) {
	fields := map[string]any{}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var name any
		if name, err = s.value(d); err != nil {
			break
		}
		// The decoder allows no other type here.
		if key := name.(string); key == "fieldsV1" {
			fields[key], err = s.fieldSet(d)
		} else {
			fields[key], err = s.value(d)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return fields, err
}

func (s *sharedValues) items(d *jsontext.Decoder) (any, error) {
	items := []any{}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' {
		var item any
		item, err = s.value(d)
		items = append(items, item)
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return items, err
}

func (s *sharedValues) text(quoted []byte) any {
	if known, found := s.known[string(quoted)]; found {
		return known
	}
	// The only error left is invalid UTF-8, which it replaces.
	s.unquoted, _ = jsontext.AppendUnquote(s.unquoted[:0], quoted)
	var text any = string(s.unquoted)
	if len(quoted) <= longestShared {
		s.known[string(quoted)] = text
	}
	return text
}

// fieldSet reads a value that is most of an object's maps, and often the same for a whole kind.
func (s *sharedValues) fieldSet(d *jsontext.Decoder) (any, error) {
	raw, err := d.ReadValue()
	if known, found := s.known[string(raw)]; found || err != nil {
		return known, err
	}
	set, err := s.value(jsontext.NewDecoder(bytes.NewBuffer(raw), d.Options()))
	s.known[string(raw)] = set
	return set, err
}
