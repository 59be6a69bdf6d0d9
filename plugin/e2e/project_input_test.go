//go:build unix

package e2e

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestProjectRefusesBadInputBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	// The app on line 5 is sound and needs a new namespace, so any write would be its.
	const sound = "- {name: db, namespace: $NS-new, files: db.yaml}\n"
	const prod = "environments:\n- name: prod\n  contexts:\n  - testcluster\n"
	for name, test := range map[string]struct {
		apps, want string
		flags      []string
		// code is what lint calls it, if it can tell.
		code string
	}{
		"unknown key":  {apps: "- {name: shop, files: shop.yaml, need: db}", want: `project.yaml:6: .*unknown key "need"`, code: "invalid-project"},
		"unknown need": {apps: "- {name: shop, files: shop.yaml, needs: bd}", want: `project.yaml:6: .*unknown app "bd"`, code: "invalid-project"},
		"missing file": {apps: "- {name: shop, files: gone.yaml}", want: `project.yaml:6: .*gone.yaml`, code: "unreadable-input"},
		"bad value":    {apps: "- {name: shop, files: shop.yaml, waitTimeout: soon}", want: `project.yaml:6:\s.*invalid argument "soon"`, code: "invalid-project"},
		"bad manifest": {apps: "- {name: shop, files: bad.yaml}", want: `bad.yaml:1\b`, code: "missing-field"},
		"cycle": {
			apps: "- {name: a, files: shop.yaml, needs: b}\n- {name: b, namespace: $NS-b, files: shop.yaml, needs: a}",
			want: `a -> b -> a\n +project.yaml:6: a: needs b\n +project.yaml:7: b: needs a`, code: "cycle",
		},
		"claimed twice": {
			apps: "- {name: a, files: shop.yaml}\n- {name: b, files: shop.yaml}",
			want: `project.yaml:7:\s.*Apps 'a' and 'b' both have configmap/settings.*shop.yaml:1`, code: "claimed-twice",
		},
		"unmet need": {
			apps: "- {name: tenants, files: tenants.yaml}\n- {name: shop, namespace: $NS-store, files: shop.yaml}", flags: []string{"-a", "shop"},
			want: `project.yaml:7:\s+App 'shop' cannot be deployed alone`,
		},
		"no environment":      {apps: prod, want: `project.yaml:[67]: .*no environment was chosen(?s:.*)prod`, code: "invalid-project"},
		"unknown environment": {apps: prod, flags: []string{"-e", "qa"}, want: `project.yaml:[67]: .*unknown environment "qa"`, code: "invalid-project"},
		"unknown context":     {apps: prod + "  - nowhere", flags: []string{"-e", "prod"}, want: `project.yaml:10: context 'nowhere'`},
		"silent context":      {apps: prod + "  - closed", flags: []string{"-e", "prod"}, want: `project.yaml:10: context 'closed'`},
		"another context":     {apps: prod, flags: []string{"-e", "prod", "--context", "closed"}, want: `'closed' is not one of the environment's`},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			closed, proxy := e.Proxied()
			proxy.Add(testcluster.Rule{Fault: testcluster.Refused, Times: testcluster.Always})
			addContext(e, "closed", closed)
			e.File("db.yaml", configMapYAML("schema", "1"))
			e.File("shop.yaml", configMapYAML("settings", "1"))
			e.File("tenants.yaml", namespaceYAML("$NS-store"))
			e.File("bad.yaml", "{apiVersion: v1, kind: ConfigMap}")
			writeProject(e, sound+test.apps)
			deployProject(e, test.flags...).Exits(1).Matches(test.want)
			e.WantWrites()
			if test.code != "" {
				onProject(e, "lint", test.flags...).Run().Exits(1).Matches(test.want).Contains("[" + test.code + "]")
			}
		})
	}
}
