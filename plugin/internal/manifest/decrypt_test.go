package manifest

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// sealed stands for a file that SOPS encrypted, in which each <word> is a value that unseal gives back.
func sealed(checksum, text string) string {
	return regexp.MustCompile(`<(\w+)>`).ReplaceAllString(text+"\nsops: {mac: '<"+checksum+">'}\n", CiphertextPrefix+"data:${1},iv:aXY=,tag:dGFn,type:str]")
}

func unseal(ciphertext []byte, _ string) ([]byte, error) {
	text := regexp.MustCompile(`(?m)^sops: .*\n`).ReplaceAll(ciphertext, nil)
	return regexp.MustCompile(`ENC\[AES256_GCM,data:(\w+),[^\]]*\]`).ReplaceAll(text, []byte("$1")), nil
}

func TestDecryptRunsOnceForEachFileOfAStream(t *testing.T) {
	forOperator := sealed("three", "kind: SopsSecret\nd: <d>")
	stream := []string{sealed("one", "a: <a>"), sealed("one", "b: <b>"), "plain: 1\n", sealed("two", "c: <c>"), forOperator}
	var runs atomic.Int32
	file, findings := Decrypt(File{Data: []byte(strings.Join(stream, "---\n"))}, func(ciphertext []byte, format string) ([]byte, error) {
		runs.Add(1)
		return unseal(ciphertext, format)
	})
	if len(findings) > 0 || runs.Load() != 2 {
		t.Errorf("got %d runs and %v", runs.Load(), findings)
	}
	if diff := cmp.Diff("a: a\n---\nb: b\n---\nplain: 1\n---\nc: c\n---\n"+forOperator, string(file.Data)); diff != "" {
		t.Error(diff)
	}
}

func TestDecryptedFieldsAreMarked(t *testing.T) {
	const thing = "apiVersion: x.io/v1\nkind: Thing\nmetadata: {name: a}\n"
	var many strings.Builder
	for i := range maxDecryptedText / 8 {
		fmt.Fprintf(&many, "  key%d: <v>\n", i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"one field":       {thing + "spec: {a: '<x>', b: x}", "v1;spec/a"},
		"a whole map":     {thing + "spec: {a: '<x>', b: {c: '<z>'}, d: ''}", "v1;spec"},
		"in items":        {thing + "env: [{name: a, value: '<x>'}, {name: b, value: c}]", "v1;env/*/value"},
		"names of items":  {thing + "env: [{name: '<a>', value: b}]", "v1;env"},
		"a copy":          {thing + "spec: {a: '<longpassword>', url: 'db:longpassword@host', b: c}", "v1;spec/a;spec/url"},
		"odd keys":        {thing + "spec: {'a/b;c': '<x>', d: e}", "v1;spec/a%2Fb%3Bc"},
		"too many fields": {thing + "spec:\n  public: a\n" + many.String(), "v1;spec"},
		"a Secret":        {head + "stringData: {a: '<x>'}", ""},
		"metadata":        {head + "  labels: {a: '<x>'}\n  annotations: {b: '<z>', kapp.k14s.io/nonce: '<w>'}", "v1;metadata/annotations/b"},
	} {
		t.Run(name, func(t *testing.T) {
			file, failures := Decrypt(File{Data: []byte(sealed("mac", c.text))}, unseal)
			objects, findings := Parse([]File{file})
			if len(objects) != 1 {
				t.Fatal(failures, findings)
			}
			if got, _ := objects[0].Annotation(object.AnnotationDecrypted); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
