//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestProjectOffline(t *testing.T) {
	e := New(t)
	e.File("db.yaml", definitionYAML("$NS.example.com", "Widget"))
	e.File("shop.yaml", header("$NS.example.com/v1", "Widget", "first", nil))
	writeProject(e, "- {name: shop, files: shop.yaml}\n- {name: db, files: db.yaml}\n")
	onProject(e, "lint").Run().Exits(0)
	onProject(e, "graph").Run().Exits(0).InOrder("db", "shop").Contains("it uses the kind Widget, which db defines")
	onProject(e, "graph", "-a", "shop").Run().Exits(0).Contains("widget/first")
	if requests := e.Requests(); len(requests) > 0 {
		t.Errorf("they sent %q", requests.Strings())
	}
}

func TestProjectIsInspectedAndRolledBack(t *testing.T) {
	e := New(t)
	e.File("db.yaml", configMapYAML("schema", "1"))
	e.File("shop.yaml", configMapYAML("settings", "first"))
	writeProject(e, twoApps)
	deployProject(e, "-a", "db").Exits(0)
	onProject(e, "status").Run().Exits(3).Matches(`\sdb\s+healthy`).Matches(`\sshop\s+missing`)
	deployProject(e).Exits(0)

	e.File("shop.yaml", configMapYAML("settings", "second"))
	e.Mark()
	onProject(e, "status").Run().Exits(0).Matches(`\sshop\s+healthy`)
	onProject(e, "drift").Run().Exits(0)
	onProject(e, "diff", "--diff-exit-status").Run().Exits(3).InOrder("first", "second").Matches(`\sdb\s+\S+\s+none`)
	var plan struct {
		Clusters []struct {
			Apps []struct {
				App     string
				After   []string
				Changes []struct{ Op, Name string }
			}
		}
	}
	e.Must(json.Unmarshal([]byte(onProject(e, "plan", "-o", "json").Run().Exits(0).Stdout), &plan))
	if got, want := fmt.Sprint(plan.Clusters), "[{[{db [] []} {shop [db] [{update settings}]}]}]"; got != want {
		t.Errorf("the plan is %s, want %s", got, want)
	}
	e.WantWrites()

	deployProject(e, "--message", "a new tone").Exits(0)
	onProject(e, "history").Run().Exits(1).Contains("app name")
	onProject(e, "history", "-a", "shop", "--column", "revision,outcome,message").Run().Exits(0).Matches(`2\s+succeeded\s+a new tone`)
	onProject(e, "rollback", "-a", "shop", "-y").Run().Exits(0)
	e.WantField("configmap/settings", ".data.value", "first")
	e.WantField("configmap/shop", `.metadata.labels.kapp\.k14s\.io/project`, "$NS")

	e.Kubectl("patch", "configmap/schema", "-p", `{"data": {"value": "by hand"}}`)
	onProject(e, "drift").Run().Exits(3).Matches(`\sdb\s+1\s+found`).Matches(`\sshop\s+3\s+none`)
	onProject(e, "drift", "-a", "db").Run().Exits(3).Matches(`\sschema\s.*"by hand"`)
}
