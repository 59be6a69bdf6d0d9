package revision

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var testApp = object.AppLabel{Key: object.LabelApp, Value: "1"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample returns Secrets that the first release wrote. They are never to be regenerated.
func sample(t testing.TB) (secrets []*object.Object) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("testdata/v1.json")), &secrets); err != nil {
		t.Fatal(err)
	}
	return secrets
}

func contentOf(values ...string) *Content {
	var content Content
	for _, pair := range values {
		name, value, _ := strings.Cut(pair, "=")
		manifest := object.New(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "value": value})
		manifest.SetName(name)
		content.Items = append(content.Items, Item{Manifest: manifest})
	}
	return &content
}

func TestVersion1StillOpens(t *testing.T) {
	history := Group(sample(t))
	if len(history) != 1 || !history[0].Restorable() || history[0].Number != 1 || history[0].User != "admin" || history[0].FinishedAt.IsZero() {
		t.Fatalf("got %+v", history)
	}
	content := must(Join(sample(t)))
	if len(content.Items) != 4 || len(content.Configs) != 1 || !content.Settings.DefaultScoping || content.Partial {
		t.Fatalf("got %+v", content)
	}
	if item := content.Items[0]; item.Version != "settings-ver-1" || item.Nonce == "" {
		t.Errorf("got %+v", item)
	}
	if login := content.Manifests()[1]; login.Text("stringData", "password") != "first-example" || login.Source.String() != "one.yml:12" {
		t.Errorf("got %v from %v", login.Content, login.Source)
	}
}

func TestLargeContentIsSplitAndChecked(t *testing.T) {
	noise := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	value := base64.StdEncoding.EncodeToString(noise)
	secrets := Split("shop", testApp, Header{Number: 7}, must(contentOf("big="+value).Compress()))
	for _, secret := range secrets {
		if size := len(must(base64.StdEncoding.DecodeString(secret.Text("data", dataKey)))); size > 1<<20 || secret.HasLabel(testApp.Key) {
			t.Errorf("%s has %d bytes and the labels %v", secret, size, secret.Labels())
		}
	}
	slices.Reverse(secrets)
	if must(Join(secrets)).Items[0].Manifest.Text("value") != value {
		t.Error("the content changed")
	}
	for i := range secrets {
		if _, err := Join(slices.Delete(slices.Clone(secrets), i, i+1)); !errors.Is(err, ErrIncomplete) {
			t.Errorf("without Secret %d: got %v", i, err)
		}
	}
	object.Set(secrets[1].Content, "AAAA"+secrets[1].Text("data", dataKey)[4:], "data", dataKey)
	if _, err := Join(secrets); err == nil {
		t.Error("damage went unnoticed")
	}
}

func TestALaterVersionKeepsItsNumber(t *testing.T) {
	secrets := sample(t)
	secrets[0].SetAnnotation(annotationHeader, `{"version":3,"number":4,"outcome":"succeeded","parts":"new"}`)
	history := Group(secrets)
	if history.Next() != 5 || history[0].Restorable() || !strings.Contains(history[0].Err.Error(), "upgrade") {
		t.Errorf("got %+v", history)
	}
}

func TestTrim(t *testing.T) {
	// Each letter is a revision, newest first: succeeded, failed, incomplete or the target of a rollback. Capitals are to go.
	for _, c := range []struct {
		keep    int
		history string
	}{{3, "ss"}, {3, "sssSS"}, {3, "ffFFsS"}, {3, "sIsIfF"}, {2, "ffF"}, {1, "fFsS"}, {1, "sFS"}, {3, "fsStS"}, {1, "fst"}} {
		var history History
		var want []*object.Object
		target := 0
		for i, letter := range c.history {
			r := Revision{Header: Header{Number: 100 - i, Outcome: Failed}, Secrets: []*object.Object{{}}}
			switch letter {
			case 's', 'S':
				r.Outcome = Succeeded
			case 't':
				r.Outcome, target = Succeeded, r.Number
			case 'I':
				r.Err = ErrIncomplete
			}
			if history = append(history, r); letter < 'a' {
				want = append(want, r.Secrets...)
			}
		}
		if _, got := history.Trim(c.keep, target); !slices.Equal(got, want) {
			t.Errorf("keeping %d of %s: got %p, want %p", c.keep, c.history, got, want)
		}
	}
}

func TestOver(t *testing.T) {
	base := contentOf("a=1", "b=1", "c=1")
	base.Configs = []json.RawMessage{[]byte("{}")}
	merged := contentOf("d=2", "a=2").Over(base, map[object.Key]bool{base.Items[1].Manifest.Key(): true})
	var got []string
	for _, manifest := range merged.Manifests() {
		got = append(got, manifest.Name()+"="+manifest.Text("value"))
	}
	if want := []string{"c=1", "d=2", "a=2"}; !slices.Equal(got, want) || len(merged.Configs) != 1 {
		t.Errorf("got %q and %d Configs, want %q and one", got, len(merged.Configs), want)
	}
}

// FuzzJoin tries its content both as it is and compressed, to get past gzip's checksum.
func FuzzJoin(f *testing.F) {
	header, _ := sample(f)[0].Annotation(annotationHeader)
	f.Add(header, must(json.Marshal(must(Join(sample(f))))))
	f.Add(header, must(contentOf("a=1").Compress()).Data)
	f.Fuzz(func(t *testing.T, header string, data []byte) {
		var compressed bytes.Buffer
		writer := must(gzip.NewWriterLevel(&compressed, gzip.NoCompression))
		if _, err := writer.Write(data); errors.Join(err, writer.Close()) != nil {
			t.Fatal("compressing failed")
		}
		for _, stored := range [][]byte{data, compressed.Bytes()} {
			secrets := Split("shop", testApp, Header{}, Compressed{1, stored})
			secrets[0].SetAnnotation(annotationHeader, header)
			if content, err := Join(secrets); err == nil {
				if _, err := decompress(must(content.Over(content, nil).Compress()).Data); err != nil {
					t.Errorf("what was read cannot be read again: %v", err)
				}
			}
		}
	})
}

func BenchmarkCompress1000(b *testing.B) {
	values := make([]string, 1000)
	for i := range values {
		values[i] = fmt.Sprintf("item-%d=%s", i, strings.Repeat(fmt.Sprint(i), 100))
	}
	content := contentOf(values...)
	for b.Loop() {
		must(content.Compress())
	}
}
