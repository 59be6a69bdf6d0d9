package chart

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// SecretKey is a key in the data or stringData of a rendered Secret.
type SecretKey struct {
	// Secret is one of Rendering.Objects.
	Secret *object.Object
	Key    string
}

// randomKeys renders again with other random values, and returns the keys of Secrets that then differ.
func (r *renderer) randomKeys(ctx context.Context, objects []*object.Object) []SecretKey {
	secrets := slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return !o.Is(object.Secret) })
	if len(r.calls.drawn) == 0 || len(secrets) == 0 {
		return nil
	}
	outputs, err := r.execute(ctx, r.calls.redrawn())
	if err != nil {
		// The real rendering stands, and only a warning is lost.
		return nil
	}
	others, _ := r.parse(outputs)
	var keys []SecretKey
	for _, secret := range secrets {
		i := slices.IndexFunc(others, func(o *object.Object) bool {
			return o.Source == secret.Source && o.Is(object.Secret) && o.Name() == secret.Name()
		})
		if i < 0 {
			continue
		}
		data, otherData := storedData(secret), storedData(others[i])
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if data[key] != otherData[key] {
				keys = append(keys, SecretKey{Secret: secret, Key: key})
			}
		}
	}
	return keys
}

// storedData returns the entries of a Secret or ConfigMap that are not empty, decoded.
func storedData(o *object.Object) map[string]string {
	encoded, plain := "binaryData", "data"
	if o.Is(object.Secret) {
		encoded, plain = "data", "stringData"
	}
	data := object.StringMap(o.Content, encoded)
	for key, text := range data {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			data[key] = string(decoded)
		}
	}
	maps.Copy(data, object.StringMap(o.Content, plain))
	maps.DeleteFunc(data, func(_, value string) bool { return value == "" })
	return data
}

// Replaces reports whether the rendered Secret would give the key another value than a live one has.
func (k SecretKey) Replaces(live *object.Object) bool {
	old := storedData(live)[k.Key]
	return live.Key() == k.Secret.Key() && old != "" && old != storedData(k.Secret)[k.Key]
}
