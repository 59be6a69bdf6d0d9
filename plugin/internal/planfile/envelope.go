package planfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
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

func seal[T File | Project](kind string, version int, plan *T) ([]byte, error) {
	body, err := json.Marshal(plan)
	return wrap(kind, version, body), err
}

func wrap(kind string, version int, body []byte) []byte {
	return fmt.Appendf(nil, `{"kind":%q,"version":%d,"sha256":%q,"plan":%s}`+"\n", kind, version, checksum(body), body)
}

func begins(data []byte, kind string) bool {
	return bytes.Contains(data[:min(len(data), 64)], []byte(kind))
}

func unseal[T File | Project](data []byte, kind string, newest int, into *T) error {
	var sealed envelope
	switch err := json.Unmarshal(data, &sealed); {
	case err != nil && begins(data, kind):
		return fmt.Errorf("%w: it is cut short or garbled", ErrDamaged)
	case err != nil || sealed.Kind != kind:
		return ErrDamaged
	case sealed.Version < 1 || sealed.Version > newest:
		return fmt.Errorf("%w, %d, where this release reads %d", ErrUnknownVersion, sealed.Version, newest)
	case sealed.SHA256 != checksum(sealed.Plan):
		return fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	case json.Unmarshal(sealed.Plan, into) != nil:
		return errMalformed
	}
	return nil
}
