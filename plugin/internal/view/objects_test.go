package view

import (
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// live returns an object of a cluster. Without an owner or association it is one that a deploy wrote.
func live(apiVersion, kind, name, association, owner string) *object.Object {
	o := manifest(kind, name)
	o.Content["apiVersion"] = apiVersion
	object.Set(o.Content, kind+"/"+name, "metadata", "uid")
	if owner == "" && association == "" {
		o.SetAnnotation(object.AnnotationIdentity, o.Identity())
		association = kind + "/" + name
	}
	o.SetLabel(object.LabelAssociation, association)
	if owner != "" {
		object.Set(o.Content, []any{map[string]any{"uid": owner}}, "metadata", "ownerReferences")
	}
	return o
}

func TestTree(t *testing.T) {
	objects := []*object.Object{
		live("v1", "Pod", "web-2-a", "Deployment/web", "ReplicaSet/web-2"),
		live("discovery.k8s.io/v1", "EndpointSlice", "web-a", "Service/web", "Service/web"),
		live("v1", "Endpoints", "web", "Service/web", ""),
		live("apps/v1", "ReplicaSet", "web-2", "Deployment/web", "Deployment/web"),
		live("v1", "Pod", "web-1-a", "Deployment/web", "ReplicaSet/web-1"),
		live("apps/v1", "ReplicaSet", "web-1", "Deployment/web", "Deployment/web"),
		live("v1", "Pod", "stray", "Job/gone", "Job/gone"),
		live("v1", "Service", "web", "", ""),
		live("apps/v1", "Deployment", "web", "", ""),
		live("v1", "Pod", "x-loop", "none", "Pod/x-loop"),
	}
	out, _ := capture(t, Options{Decorated: true, Columns: []string{"namespace", "name", "kind", "owner"}}, func(c *Console) {
		must(t, c.Table(TreeTable("app 'shop'", objects, nil, time.Now())))
	})
	wantText(t, out, `Resources in app 'shop'

Namespace  Name          Kind           Owner  $
x          stray         Pod            cluster  $
x          web           Deployment     kapp  $
x           L web-1      ReplicaSet     cluster  $
x           L.. web-1-a  Pod            cluster  $
x           L web-2      ReplicaSet     cluster  $
x           L.. web-2-a  Pod            cluster  $
x          web           Service        kapp  $
x           L web        Endpoints      cluster  $
x           L web-a      EndpointSlice  cluster  $
x          x-loop        Pod            cluster  $

Rs: Reconcile state
Ri: Reconcile information

10 resources
`)
}

func TestStatusHidesASecretThatItQuotes(t *testing.T) {
	secret, pod := manifest("Secret", "login"), manifest("Pod", "web")
	secret.Content["stringData"] = map[string]any{"password": "correct-horse-battery"}
	pod.Content["status"] = map[string]any{"conditions": []any{map[string]any{"message": "bad password correct-horse-battery"}}}
	masker := diff.NewMasker(config.Builtin())
	masker.Learn(secret)
	out, _ := capture(t, Options{Columns: []string{"status"}}, func(c *Console) {
		must(t, c.Table(StatusTable("app 'shop'", []*object.Object{pod, secret}, masker)))
	})
	wantText(t, out, "conditions:\t\n- message: bad password <redacted>\t\n\n-\t\n")
}

func TestAccounts(t *testing.T) {
	binding := func(name, roleKind, role string, subjects ...any) *object.Object {
		o := live("rbac.authorization.k8s.io/v1", "RoleBinding", name, "", "")
		o.Content["roleRef"], o.Content["subjects"] = map[string]any{"kind": roleKind, "name": role}, subjects
		return o
	}
	web := map[string]any{"kind": "ServiceAccount", "name": "web"}
	objects := []*object.Object{
		manifest("ServiceAccount", "web"), manifest("ServiceAccount", "idle"),
		live("rbac.authorization.k8s.io/v1", "Role", "reader", "", ""), live("rbac.authorization.k8s.io/v1", "Role", "spare", "", ""),
		binding("reads", "Role", "reader", web), binding("views", "ClusterRole", "spare", web),
		binding("people", "Role", "reader", map[string]any{"kind": "User", "name": "idle"}),
	}
	out, _ := capture(t, Options{Decorated: true}, func(c *Console) { must(t, c.Table(AccountsTable(inspect.Grants(objects)))) })
	wantText(t, out, `Service accounts

Namespace  Name  Binding/Role Namespace  Binding  Role  $
?          ?     x                       ?        spare  $
^          ?     x                       people   reader  $
x          idle  ?                       ?        ?  $
^          web   x                       reads    reader  $
^          web   x                       views    ?  $

5 service accounts
`)
}
