package risk

import (
	"slices"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	configMap   = "apiVersion: v1, kind: ConfigMap"
	claim       = "apiVersion: v1, kind: PersistentVolumeClaim"
	pod         = "apiVersion: v1, kind: Pod"
	deployment  = "apiVersion: apps/v1, kind: Deployment"
	statefulSet = "apiVersion: apps/v1, kind: StatefulSet"
	daemonSet   = "apiVersion: apps/v1, kind: DaemonSet"
	cronJob     = "apiVersion: batch/v1, kind: CronJob"
	job         = "apiVersion: batch/v1, kind: Job"
	role        = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole"
	binding     = "apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding"

	oldPods = "template: {spec: {volumes: [{name: v, configMap: {name: c-ver-1}}]}}"
	newPods = "template: {spec: {volumes: [{name: v, configMap: {name: c-ver-2}}]}}"
	label   = "metadata: {labels: {version: two}}"
	rules   = "rules: [{verbs: [get]}]"
)

func TestOf(t *testing.T) {
	parse := func(kind, fields string) *object.Object { return objecttest.Parse(t, "{"+kind+", "+fields+"}") }
	create := func(kind, fields string) plan.Change {
		o := parse(kind, fields)
		return plan.Change{Op: plan.Create, Desired: o, After: o}
	}
	update := func(kind, before, after string) plan.Change {
		c := create(kind, after)
		c.Op, c.Live, c.Before = plan.Update, parse(kind, before), parse(kind, before)
		return c
	}
	respec := func(kind, before, after string) plan.Change {
		return update(kind, "spec: {"+before+"}", "spec: {"+after+"}")
	}
	roll := func(kind, settings string) plan.Change {
		return respec(kind, oldPods+", "+settings, newPods+", "+settings)
	}
	remove := func(kind string) plan.Change { return plan.Change{Op: plan.Delete, Live: parse(kind, "")} }
	with := func(strategy plan.Strategy, c plan.Change) plan.Change { c.Strategy = strategy; return c }
	retired := func(c plan.Change) plan.Change { c.Retired = true; return c }
	asHook := func(c plan.Change) plan.Change {
		c.Hook, c.Before = &plan.HookStep{Event: "pre-upgrade"}, nil
		return c
	}
	cascade := func(kind string) plan.Change {
		return plan.Change{Op: plan.Noop, Wait: plan.WaitDelete, Live: parse(kind, "")}
	}
	const partition, dropsClaims = "updateStrategy: {rollingUpdate: {partition: 2}}", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"

	for name, c := range map[string]struct {
		change plan.Change
		want   []Risk
	}{
		"delete":                 {remove(configMap), []Risk{Delete}},
		"delete a claim":         {remove(claim), []Risk{DataLoss, Delete}},
		"orphan a claim":         {with(plan.Orphan, remove(claim)), nil},
		"retire a version":       {retired(remove(configMap)), nil},
		"retire a claim":         {retired(remove(claim)), []Risk{DataLoss, Delete}},
		"pod goes with owner":    {cascade(pod), nil},
		"claim goes with owner":  {cascade(claim), []Risk{DataLoss}},
		"remove a hook":          {asHook(remove(role)), nil},
		"run a hook again":       {asHook(with(plan.AlwaysReplace, roll(job, ""))), nil},
		"replace a claim":        {with(plan.AlwaysReplace, update(claim, "", label)), []Risk{DataLoss, Replace}},
		"replace a workload":     {with(plan.AlwaysReplace, update(deployment, "", label)), []Risk{Replace, Restart}},
		"fall back":              {with(plan.FallbackOnReplace, roll(job, "")), []Risk{MayReplace}},
		"fall back on a claim":   {with(plan.FallbackOnReplace, respec(claim, "a: 1", "a: 2")), []Risk{DataLoss, MayReplace}},
		"fall back for a label":  {with(plan.FallbackOnReplace, update(claim, "", label)), nil},
		"new workload":           {create(deployment, "spec: {"+newPods+"}"), nil},
		"Deployment's pods":      {roll(deployment, ""), []Risk{Restart}},
		"StatefulSet's pods":     {roll(statefulSet, ""), []Risk{Restart}},
		"DaemonSet's pods":       {roll(daemonSet, ""), []Risk{Restart}},
		"CronJob's pods":         {respec(cronJob, "jobTemplate: {spec: {"+oldPods+"}}", "jobTemplate: {spec: {"+newPods+"}}"), nil},
		"skipped":                {with(plan.Skip, roll(deployment, "")), nil},
		"paused":                 {roll(deployment, "paused: true"), nil},
		"resumed":                {respec(deployment, "paused: true", ""), []Risk{Restart}},
		"OnDelete":               {roll(daemonSet, "updateStrategy: {type: OnDelete}"), nil},
		"all below partition":    {roll(statefulSet, "replicas: 2, "+partition), nil},
		"one above partition":    {roll(statefulSet, "replicas: 3, "+partition), []Risk{Restart}},
		"no pods":                {roll(deployment, "replicas: 0"), nil},
		"label on a workload":    {update(deployment, "", label), nil},
		"label on a pod":         {update(pod, "", label), nil},
		"image of a pod":         {respec(pod, "containers: [{image: a}]", "containers: [{image: b}]"), []Risk{Restart}},
		"scale":                  {respec(statefulSet, "replicas: 3", "replicas: 2"), nil},
		"scale to zero":          {respec(deployment, oldPods, newPods+", replicas: 0"), []Risk{ScaleToZero}},
		"scale claims away":      {respec(statefulSet, "replicas: 3", "replicas: 2, "+dropsClaims), []Risk{DataLoss}},
		"new role":               {create(role, rules), []Risk{Permissions}},
		"rules":                  {update(role, rules, "rules: [{verbs: [list]}]"), []Risk{Permissions}},
		"skipped rules":          {with(plan.Skip, update(role, "", rules)), nil},
		"label on a role":        {update(role, rules, rules+", "+label), nil},
		"aggregation label":      {update(role, "", "metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}"), []Risk{Permissions}},
		"subjects":               {update(binding, "subjects: [{name: a}]", "subjects: [{name: b}]"), []Risk{Permissions}},
		"roleRef":                {update(binding, "roleRef: {name: a}", "roleRef: {name: b}"), []Risk{Permissions}},
		"delete a binding":       {remove(binding), []Risk{Delete, Permissions}},
		"hook's new role":        {asHook(create(role, rules)), []Risk{Permissions}},
		"hook's role, as before": {asHook(with(plan.AlwaysReplace, update(role, rules, rules))), nil},
	} {
		if got := Of(&c.change); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
