package chart

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// pretendCluster keeps what a deploy would: the objects, and the newest revision's record.
type pretendCluster struct {
	objects  map[string]*object.Object
	previous *revision.Chart
	deploys  int
}

func (p *pretendCluster) lookup(_ context.Context, _, kind, _, name string) (found []*object.Object, _ error) {
	for _, o := range p.objects {
		if o.Kind() == kind && (name == "" || name == o.Name()) {
			found = append(found, o.DeepCopy())
		}
	}
	return found, nil
}

func (p *pretendCluster) put(o *object.Object) {
	if p.objects == nil {
		p.objects = map[string]*object.Object{}
	}
	o.SetNamespace("prod")
	p.objects[o.Name()] = o
}

func (p *pretendCluster) putOutside(name, password string) {
	p.put(object.New(map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": name}}))
	p.setPassword(name, password)
}

func (p *pretendCluster) setPassword(name, password string) {
	object.Set(p.objects[name].Content, base64.StdEncoding.EncodeToString([]byte(password)), "data", "password")
}

func (p *pretendCluster) password(name string) string { return storedData(p.objects[name])["password"] }

func (p *pretendCluster) deploy(t *testing.T, c *Chart, values string) *Rendering {
	t.Helper()
	p.deploys++
	rendering := mustRender(t, c, values, Release{
		Namespace: "prod", Revision: p.deploys, Install: p.deploys == 1, Earlier: []*revision.Chart{p.previous},
		Lookup: p.lookup, Owns: func(o *object.Object) bool { return o.HasLabel(object.LabelApp) },
	})
	for _, manifest := range rendering.Objects {
		live := manifest.DeepCopy()
		live.SetLabel(object.LabelApp, "1")
		live.SetAnnotation(object.AnnotationOriginal, "bookkeeping")
		object.Set(live.Content, fmt.Sprint(p.deploys), "metadata", "resourceVersion")
		p.put(live)
	}
	p.previous = nil
	if err := json.Unmarshal([]byte(asJSON(t, rendering.Chart)), &p.previous); err != nil {
		t.Fatal(err)
	}
	return rendering
}

// settle deploys twice, and expects the second to repeat the first.
func (p *pretendCluster) settle(t *testing.T, c *Chart, values string) *Rendering {
	t.Helper()
	first := p.deploy(t, c, values)
	stored, second := p.previous, p.deploy(t, c, values)
	if a, b := asJSON(t, first.Objects), asJSON(t, second.Objects); a != b {
		t.Fatalf("deploy %d changed\n%s\nto\n%s", p.deploys, a, b)
	}
	if !reflect.DeepEqual(stored, second.Chart) {
		t.Fatalf("deploy %d changed the record\n%s\nto\n%s", p.deploys, asJSON(t, stored), asJSON(t, second.Chart))
	}
	return first
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func secretText(name, data string) string {
	return strings.Replace(configMapText(name, data), "ConfigMap", "Secret", 1)
}

// keptPassword is the template of a Secret that keeps its password through lookup.
func keptPassword(name string) string {
	return secretText(name, `password: {{ with lookup "v1" "Secret" "prod" "`+name+`" }}{{ .data.password }}{{ else }}{{ randAlphaNum 12 | b64enc }}{{ end }}`)
}

func TestEveryRecordedFunctionReplays(t *testing.T) {
	template := `{{ $key := genPrivateKey "ecdsa" }}{{ $ca := genCA "ca" 1 }}` + configMapText("a", `k: {{ list
		now (ago 0) (date "05.000000" "") (dateInZone "05.000000" "" "UTC") (date_in_zone "05.000000" "" "UTC")
		(htmlDate "") (htmlDateInZone "" "UTC") (durationRound now) (toString now)
		(randAlpha 9) (randAlphaNum 9) (randAscii 9) (randBytes 9) (randInt 0 99999) (randNumeric 9) (shuffle "abcdefgh") uuidv4
		(bcrypt "a") (htpasswd "a" "b") (encryptAES "a" "b") $key $ca (genCAWithKey "a" 1 $key)
		(genSelfSignedCert "a" nil nil 1) (genSelfSignedCertWithKey "a" nil nil 1 $key)
		(genSignedCert "a" nil (list "b") 1 $ca) (genSignedCertWithKey "a" nil nil 1 $ca $key)
		.Release .Values | toJson | quote }}`)
	recorded := asJSON(t, new(pretendCluster).settle(t, sources{"templates/a.yaml": template}.chart(t), "big: 9007199254740993").Chart.Calls)
	for _, function := range slices.Concat(clockFunctions, keyFunctions, randomFunctions) {
		if !strings.Contains(recorded, "demo/templates/a.yaml "+function+" ") {
			t.Errorf("%s was not recorded", function)
		}
	}
}

func TestRandomKeys(t *testing.T) {
	c := sources{
		"templates/kept.yaml": keptPassword("kept"),
		"templates/new.yaml": `{{ $ca := genCA "ca" 1 }}{{ $ca = buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key) }}` + secretText("new", `fixed: YQ==
  time: {{ now | toString | b64enc }}
  cert: {{ (genSignedCert "a" nil nil 1 $ca).Cert | trim | b64enc }}
stringData: {password: {{ randAlpha 12 }}}`),
	}.chart(t)
	var cluster pretendCluster
	cluster.settle(t, c, "")
	for _, rendering := range []string{"fresh", "replayed"} {
		var got []string
		for _, key := range cluster.deploy(t, c, "a: 1").RandomKeys(t.Context()) {
			got = append(got, key.Secret.Name()+"."+key.Key)
		}
		if want := []string{"new.cert", "new.password"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", rendering, got, want)
		}
	}
}

func TestAdoptedSecretKeepsItsPassword(t *testing.T) {
	c := sources{"templates/a.yaml": secretText("db", `password: {{ range (lookup "v1" "Secret" "prod" "").items }}{{ .data.password }}{{ else }}bmV3{{ end }}`)}.chart(t)
	var cluster pretendCluster
	cluster.putOutside("db", "old")
	if cluster.settle(t, c, ""); cluster.password("db") != "old" {
		t.Errorf("the password is %q", cluster.password("db"))
	}
}

// Whatever happens between deploys, the second of two is empty, and a password changes only when it should.
func TestReplayProperties(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			files := sources{"templates/outside.yaml": configMapText("copy", `password: x{{ dig "data" "password" "" (lookup "v1" "Secret" "prod" "outside") }}`)}
			// The order of the files is that of the random calls.
			add := func(name, text string) string {
				file := fmt.Sprintf("templates/%d-%s.yaml", random.IntN(10), name)
				files[file] = text
				return file
			}
			add("loose", secretText("loose", "password: {{ randAlphaNum 12 | b64enc }}"))
			add("list", configMapText("list", `k: x{{ range (lookup "v1" "Secret" "prod" "").items }}{{ .metadata.name }}{{ randAlpha 3 }}{{ end }}`))
			kept := []string{"a", "b", "c"}[:1+random.IntN(3)]
			for _, name := range kept {
				file := add(name, keptPassword(name))
				add(name+"-sum", configMapText(name+"-sum", `k: x{{ include "demo/`+file+`" . | sha256sum }}{{ .Release.Revision }}{{ now | unixEpoch }}`))
			}
			c, values := files.chart(t), ""
			var cluster pretendCluster
			cluster.settle(t, c, values)
			for step := range 8 {
				want := map[string]string{"loose": cluster.password("loose")}
				for _, name := range kept {
					want[name] = cluster.password(name)
				}
				name, text := kept[random.IntN(len(kept))], fmt.Sprint("step-", step)
				switch random.IntN(4) {
				case 0:
					cluster.setPassword(name, text)
					want[name] = text
				case 1:
					delete(cluster.objects, name)
				case 2:
					cluster.putOutside("outside", "outside-"+text)
					want["copy"] = "x" + cluster.objects["outside"].Text("data", "password")
				case 3:
					values = "a: " + text
					delete(want, "loose")
				}
				record := asJSON(t, cluster.settle(t, c, values).Chart)
				for name, password := range want {
					if got := cluster.password(name); got != password {
						t.Fatalf("step %d: %s has %q, want %q", step, name, got, password)
					}
				}
				if strings.Contains(record, base64.StdEncoding.EncodeToString([]byte("outside-s"))) || strings.Contains(record, "bookkeeping") {
					t.Fatalf("step %d: the record holds too much: %s", step, record)
				}
			}
		})
	}
}
