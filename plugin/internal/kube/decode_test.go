package kube

import (
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func FuzzManyObjectsDecodesAsApimachineryDoes(f *testing.F) {
	for _, item := range []string{
		`{}`, `null`, `1`, `[]`, `{"a":`, `{"a":[1,}`, `{1:2}`, `{{}:2}`, `{"a":1,"a":{}}`, `{"a":[],"b":[null,true,false]}`,
		`{"a":[0,-0,1.0,1e3,9223372036854775807,9223372036854775808]}`, `{"a":1e999}`,
		`{"a\n":"\ud83d\ude00 \ud83d \u0000 \/"}`, "{\"\xff\":\"\xc3\"}",
		`{"fieldsV1":{"f:a":{},"f:a":{"fieldsV1":"x"}}}`, `{"fieldsV1":null}`, `{"fieldsV1":[1e999]}`,
	} {
		f.Add(item)
	}
	f.Fuzz(func(t *testing.T, item string) {
		list := "[" + item + "," + item + "]"
		var got, want []map[string]any
		err := json.UnmarshalRead(iotest.OneByteReader(strings.NewReader(list)), &got, decodeObjects())
		wantErr := utiljson.Unmarshal([]byte(list), &want)
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, %v; want %#v, %v", got, err, want, wantErr)
		}
	})
}
