package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const releaseJSON = `{"name":"web","namespace":"prod","version":4,"info":{"status":"deployed","notes":"Welcome"},
	"config":{"replicas":2,"auth":{"password":"example"}},"manifest":"kind: Service\n",
	"hooks":[{"name":"migrate","path":"shop/templates/job.yaml","manifest":"kind: Job\n","events":["pre-upgrade"]}],
	"chart":{"metadata":{"name":"shop","version":"1.2.3","appVersion":"9"},"values":{"replicas":1,"image":"shop"}}}`

func gzipped(t *testing.T, text string) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write([]byte(text)); err != nil || writer.Close() != nil {
		t.Fatal("compressing failed")
	}
	return packed.Bytes()
}

// secretOf stores bytes as Helm does: in its own base64, inside the Secret's.
func secretOf(data []byte) *object.Object {
	encode := base64.StdEncoding.EncodeToString
	return object.New(map[string]any{"data": map[string]any{"release": encode([]byte(encode(data)))}})
}

func TestDecode(t *testing.T) {
	release, err := decode(secretOf(gzipped(t, releaseJSON)))
	if err != nil {
		t.Fatal(err)
	}
	want := &Release{
		Number: 4,
		Files: []manifest.File{
			{Name: "Helm release web", Data: []byte("kind: Service\n"), Dialect: manifest.InChart},
			{Name: "shop/templates/job.yaml", Data: []byte("kind: Job\n"), Dialect: manifest.InChart},
		},
		Chart: &revision.Chart{
			Name: "shop", Version: "1.2.3", AppVersion: "9", Notes: "Welcome", Release: "web", Revision: 4,
			Values: map[string]any{"replicas": 2.0, "auth": map[string]any{"password": "example"}},
		},
	}
	if diff := cmp.Diff(want, release, cmp.AllowUnexported(Release{}, manifest.File{})); diff != "" {
		t.Error(diff)
	}
}

func TestDamageIsRefused(t *testing.T) {
	whole := gzipped(t, releaseJSON)
	for name, secret := range map[string]*object.Object{
		"no data":          object.New(map[string]any{}),
		"no base64":        object.New(map[string]any{"data": map[string]any{"release": "!!!!"}}),
		"one base64":       object.New(map[string]any{"data": map[string]any{"release": base64.StdEncoding.EncodeToString(whole)}}),
		"no gzip":          secretOf([]byte("not compressed")),
		"cut gzip":         secretOf(whole[:len(whole)/2]),
		"a wrong checksum": secretOf(slices.Concat(whole[:len(whole)-8], make([]byte, 8))),
		"no release":       secretOf(gzipped(t, "null")),
		"no JSON":          secretOf(gzipped(t, "name: web")),
		"cut JSON":         secretOf(gzipped(t, releaseJSON[:len(releaseJSON)-1])),
		"a mistyped field": secretOf(gzipped(t, `{"name":"web","version":1,"config":"example"}`)),
	} {
		if release, err := decode(secret); err == nil || strings.Contains(err.Error(), "example") {
			t.Errorf("%s: got %+v, %v", name, release, err)
		}
	}
}

// recordsOf takes statuses, newest first. A "-" before one marks its record as retired.
func recordsOf(statuses string) (records Records) {
	words := strings.Fields(statuses)
	for i, word := range words {
		labels := map[string]any{"owner": "helm", "status": strings.TrimPrefix(word, "-"), "version": strconv.Itoa(len(words) - i)}
		if word[0] == '-' {
			labels["owner"] = "kubectl-kapp"
		}
		records = append(records, object.New(map[string]any{"metadata": map[string]any{"labels": labels}}))
	}
	return records
}

func TestLiveAndRetired(t *testing.T) {
	for statuses, want := range map[string][2]bool{
		"":                       {false, false},
		"deployed superseded":    {true, false},
		"failed deployed":        {true, false},
		"pending-install":        {true, false},
		"uninstalled superseded": {false, false},
		"-failed deployed":       {true, false},
		"-deployed -superseded":  {false, true},
	} {
		if records := recordsOf(statuses); [2]bool{records.Live(), records.Retired()} != want {
			t.Errorf("%q: live is %v, and retired %v", statuses, records.Live(), records.Retired())
		}
	}
}

func TestAReleaseThatIsNotAtRestIsRefused(t *testing.T) {
	for statuses, want := range map[string]string{
		"pending-install":           "revision 1 is pending-install",
		"pending-upgrade deployed":  "revision 2 is pending-upgrade",
		"pending-rollback deployed": "revision 2 is pending-rollback",
		"uninstalling superseded":   "revision 2 is uninstalling",
		"failed":                    "none of its revisions is deployed",
		"uninstalled superseded":    "none of its revisions is deployed",
	} {
		if _, err := recordsOf(statuses).Read(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", statuses, err)
		}
	}
}
