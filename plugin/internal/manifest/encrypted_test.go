package manifest

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

func TestCiphertext(t *testing.T) {
	const (
		value = "ENC[AES256_GCM,data:c2VhbGVk,iv:aXY=,tag:dGFn,type:str]"
		sops  = "sops: {mac: '" + value + "', version: 3.10.2}\n"
		spec  = "metadata: {name: a}\nspec:\n  items:\n  - " + value + "\n"
		file  = "  app.yaml: |\n    sops:\n      mac: " + value + "\n"
	)
	configMap := strings.Replace(head, "Secret", "ConfigMap", 1)
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	for name, c := range map[string]struct {
		text string
		// line is that of the one finding, or 0.
		line    int
		warning bool
	}{
		"stringData":         {text: head + "stringData:\n  a: " + value + "\n" + sops, line: 6},
		"data":               {text: head + "data:\n  a: " + value + "\n" + sops, line: 6},
		"no sops block":      {text: head + "data:\n  a: " + value, line: 6},
		"only a sops block":  {text: head + sops, line: 5},
		"in base64":          {text: head + "data:\n  a: " + encoded, line: 6},
		"binaryData":         {text: configMap + "binaryData:\n  a: " + encoded, line: 6},
		"whole file":         {text: "kind: " + value + "\napiVersion: " + value + "\n" + sops, line: 2},
		"binary file":        {text: `{"data": "` + value + `", "sops": {}}`, line: 1},
		"List":               {text: "apiVersion: v1\nkind: List\nitems:\n- " + jsonObject("a") + "\n- {apiVersion: v1, kind: Secret, data: {a: '" + value + "'}}\n" + sops, line: 5},
		"custom resource":    {text: "apiVersion: x.io/v1\nkind: Release\n" + spec + sops, line: 6},
		"Config":             {text: "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\nminimumRequiredVersion: " + value, line: 3},
		"file in a Secret":   {text: head + "stringData:\n" + file, line: 6},
		"file in ConfigMap":  {text: configMap + "data:\n" + file, line: 6, warning: true},
		"SopsSecret":         {text: "apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\n" + spec + sops},
		"its name encrypted": {text: "apiVersion: x.io/v1\nkind: SopsSecret\nmetadata:\n  name: " + value, line: 4},
		"annotated":          {text: head + "  annotations: {kapp.k14s.io/allow-ciphertext: ''}\nstringData:\n  a: " + value},
		"text about SOPS":    {text: configMap + "data:\n  sops: values look like " + value},
	} {
		t.Run(name, func(t *testing.T) {
			objects, findings := parse(c.text)
			if c.line == 0 {
				if len(objects) != 1 || len(findings) > 0 {
					t.Fatalf("got %d objects and %v", len(objects), findings)
				}
				return
			}
			if len(findings) != 1 || findings[0].Code != CodeEncrypted || findings[0].Position.Line != c.line || (findings[0].Severity == check.Warning) != c.warning {
				t.Errorf("got %#v", findings)
			}
		})
	}
}
