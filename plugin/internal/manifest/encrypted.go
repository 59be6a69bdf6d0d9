package manifest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// CiphertextPrefix starts every value that SOPS encrypted.
	CiphertextPrefix = "ENC[AES256_GCM,"
	sopsValue        = `ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:[\w+/=]+,type:\w+\]`
)

var (
	// encryptedValue matches a whole value, so that text about the format passes.
	encryptedValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(` + sopsValue + `)\s*$`) })
	// encryptedFile matches the checksum that SOPS adds to a YAML, JSON, INI or env file.
	encryptedFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`mac"?\s*[:=]\s*["']?(` + sopsValue + `)`) })
)

// ciphertext is a value that SOPS encrypted, and its place in an object.
type ciphertext struct {
	path []string
	text string
	// inFile is set if the field holds a whole encrypted file.
	inFile bool
}

// checkEncryption reports ciphertext that would be deployed in place of values, and whether the object may go on.
func (r *reader) checkEncryption(o *object.Object) bool {
	found := findCiphertext(o)
	if found == nil {
		return true
	}
	finding := failure(CodeEncrypted, o.Locate(found.path...),
		fmt.Sprintf("%.317q is encrypted by SOPS, so the cluster would get ciphertext", strings.Join(found.path, ".")),
		"decrypt the file with sops --decrypt, or add the annotation "+object.AnnotationAllowCiphertext+" if something in the cluster decrypts it")
	for _, input := range r.document.builtFrom {
		if before, _, holds := bytes.Cut(input.Data, []byte(found.text)); holds {
			finding.Position = object.Position{File: input.Name, Line: 1 + lineBreaks(before)}
			break
		}
	}
	// A ConfigMap is the usual way to hand an encrypted file to a program that has the key.
	if found.inFile && o.Is(object.ConfigMap) {
		finding.Severity = check.Warning
	}
	r.report(finding)
	return finding.Severity != check.Error
}

// findCiphertext returns one encrypted field of an object that is not meant to have it, or nil.
func findCiphertext(o *object.Object) *ciphertext {
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		if found := encryptedIn(o.Content[key]); found != nil {
			return found.under(key)
		}
	}
	if isDecryptedInCluster(o) {
		return nil
	}
	var found *ciphertext
	for key, value := range o.Content {
		if key != "sops" {
			found = first(found, encryptedIn(value).under(key))
		}
	}
	if mac := o.Text("sops", "mac"); found == nil && strings.HasPrefix(mac, "ENC[") {
		return &ciphertext{path: []string{"sops", "mac"}, text: mac}
	}
	if found == nil && o.Is(object.Secret, object.ConfigMap) {
		return encryptedData(o)
	}
	return found
}

// isDecryptedInCluster reports whether an object is meant to hold ciphertext, as a SopsSecret is for its operator.
func isDecryptedInCluster(o *object.Object) bool {
	kind := o.APIVersion() + " " + o.Kind()
	if strings.Contains(kind, CiphertextPrefix) {
		// Ciphertext may spell any word.
		kind = ""
	}
	kind = strings.ToLower(kind)
	return o.HasAnnotation(object.AnnotationAllowCiphertext) || strings.Contains(kind, "sops") || strings.Contains(kind, "encrypted")
}

func encryptedIn(value any) (found *ciphertext) {
	switch value := value.(type) {
	case string:
		return matchCiphertext(encryptedValue, value)
	case map[string]any:
		for key, item := range value {
			found = first(found, encryptedIn(item).under(key))
		}
	case []any:
		for i, item := range value {
			if found := encryptedIn(item); found != nil {
				return found.under(strconv.Itoa(i))
			}
		}
	}
	return found
}

// encryptedData looks inside the values of a Secret or ConfigMap, where kustomize's generators put files.
func encryptedData(o *object.Object) (found *ciphertext) {
	for _, field := range []string{"data", "stringData", "binaryData"} {
		for key, value := range object.StringMap(o.Content, field) {
			if field == "binaryData" || field == "data" && o.Is(object.Secret) {
				decoded, _ := base64.StdEncoding.DecodeString(value) // The server reports what is not base64.
				value = string(decoded)
			}
			inValue := matchCiphertext(encryptedValue, value)
			if inValue == nil {
				if inValue = matchCiphertext(encryptedFile, value); inValue != nil {
					inValue.inFile = true
				}
			}
			found = first(found, inValue.under(key).under(field))
		}
	}
	return found
}

func matchCiphertext(pattern func() *regexp.Regexp, text string) *ciphertext {
	if !strings.Contains(text, CiphertextPrefix) {
		return nil
	}
	if match := pattern().FindStringSubmatch(text); match != nil {
		return &ciphertext{text: match[1]}
	}
	return nil
}

func (c *ciphertext) under(key string) *ciphertext {
	if c != nil {
		c.path = slices.Insert(c.path, 0, key)
	}
	return c
}

// first chooses by path, so that every run names the same field.
func first(a, b *ciphertext) *ciphertext {
	if a == nil || b != nil && slices.Compare(b.path, a.path) < 0 {
		return b
	}
	return a
}
