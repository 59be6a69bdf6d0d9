package planfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var errMalformed = fmt.Errorf("%w: a part is missing or malformed", ErrDamaged)

// envelope is the same in every version. The checksum finds accidents; it is no signature.
type envelope struct {
	Kind    string          `json:"kind"`
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	Plan    json.RawMessage `json:"plan"`
}

func checksum(body []byte) string { return fmt.Sprintf("%x", sha256.Sum256(body)) }

// format is a kind of file.
type format[T any] struct {
	kind string
	// newest is the version that is written, and lastPlain the last one whose plan is not packed.
	newest, lastPlain int
	// withObjects returns a copy of a plan that has other objects.
	withObjects func(plan *T, replace func(*object.Object) *object.Object) *T
}

func (f format[T]) seal(plan *T) ([]byte, error) {
	packed, err := f.pack(plan)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(packed)
	return wrap(f.kind, f.newest, body), err
}

func wrap(kind string, version int, body []byte) []byte {
	return fmt.Appendf(nil, `{"kind":%q,"version":%d,"sha256":%q,"plan":%s}`+"\n", kind, version, checksum(body), body)
}

func begins(data []byte, kind string) bool {
	return bytes.Contains(data[:min(len(data), 64)], []byte(kind))
}

func (f format[T]) unseal(data []byte) (*T, error) {
	var sealed envelope
	switch err := json.Unmarshal(data, &sealed); {
	case err != nil && begins(data, f.kind):
		return nil, fmt.Errorf("%w: it is cut short or garbled", ErrDamaged)
	case err != nil || sealed.Kind != f.kind:
		return nil, ErrDamaged
	case sealed.Version < 1 || sealed.Version > f.newest:
		return nil, fmt.Errorf("%w, %d, where this release reads %d", ErrUnknownVersion, sealed.Version, f.newest)
	case sealed.SHA256 != checksum(sealed.Plan):
		return nil, fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	var plain T
	var packed []byte
	switch {
	case sealed.Version <= f.lastPlain && json.Unmarshal(sealed.Plan, &plain) == nil:
		return &plain, nil
	case sealed.Version > f.lastPlain && json.Unmarshal(sealed.Plan, &packed) == nil:
		return f.unpack(packed)
	}
	return nil, errMalformed
}
