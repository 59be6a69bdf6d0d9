package object

import (
	"cmp"
	"crypto/md5" //nolint:gosec // kapp's association label is an MD5; it protects nothing.
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Key identifies an object whatever API version it is read in.
type Key struct {
	Namespace string `json:"namespace,omitempty"`
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// String returns NAMESPACE/GROUP/Kind/NAME, the form kapp stores.
func (k Key) String() string {
	return k.Namespace + "/" + k.Group + "/" + k.Kind + "/" + k.Name
}

// ParseKey is the inverse of Key.String.
func ParseKey(text string) (Key, bool) {
	parts := strings.SplitN(text, "/", 4)
	if len(parts) != 4 {
		return Key{}, false
	}
	return Key{Namespace: parts[0], Group: parts[1], Kind: parts[2], Name: parts[3]}, true
}

// GroupKind returns the key's API group and kind.
func (k Key) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.Group, Kind: k.Kind}
}

// Named returns the key of a sibling with another name.
func (k Key) Named(name string) Key {
	k.Name = name
	return k
}

// Association returns the value of LabelAssociation for the object with this key.
func (k Key) Association() string {
	sum := md5.Sum([]byte(k.String())) //nolint:gosec // See the import.
	return "v1." + hex.EncodeToString(sum[:])
}

// Compare orders keys as tables do: by namespace, name, kind and group.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		strings.Compare(k.Namespace, other.Namespace),
		strings.Compare(k.Name, other.Name),
		strings.Compare(k.Kind, other.Kind),
		strings.Compare(k.Group, other.Group),
	)
}
