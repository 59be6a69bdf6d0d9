//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// soakProject writes a project whose Deployment changes apps with each revision.
// "app" goes last, so its record tells whether a run has finished.
func soakProject(e *Env, revision string) {
	db, app := jobYAML("schema-"+revision, "schema"), accountYAML("only-in-"+revision)
	if web := deploymentYAML("web", "web:"+revision); revision == "1" {
		db = documents(db, web)
	} else {
		app = documents(app, web)
	}
	e.File("db.yaml", db)
	e.File("cache.yaml", configMapYAML("settings", revision))
	e.File("app.yaml", app)
	writeProject(e, `
- {name: db, files: db.yaml}
- {name: cache, files: cache.yaml}
- {name: app, files: app.yaml, needs: [db, cache]}
`)
}

func TestSoakProject(t *testing.T) {
	soak(t, []soakStep{
		{"deploy", func(e *Env) *Command {
			soakProject(e, "1")
			return onProject(e, "deploy", "-y")
		}},
		{"apply", func(e *Env) *Command {
			// The plan is made once, and past the proxy.
			if _, err := os.Stat(filepath.Join(e.Dir, "saved.plan")); err != nil {
				soakProject(e, "2")
				e.Admin("kapp", "plan", "--project", "project.yaml", "--out", "saved.plan").Run().Exits(0)
			}
			return e.Command("apply", "saved.plan")
		}},
		{"delete", func(e *Env) *Command { return onProject(e, "delete", "-y") }},
	})
}
