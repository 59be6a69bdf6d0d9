//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"k8s.io/client-go/dynamic"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// The sequence test runs random commands on two apps, among other writers, and
// checks the invariants of docs/safety.md after every step. Each seed is a subtest.
func TestSoakSequences(t *testing.T) {
	t.Parallel()
	count := 4
	if os.Getenv("KAPP_SOAK") == "all" {
		count = 200
	}
	for seed := range count {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			w := newWorld(New(t), seed)
			for i, s := range sequences(15).Example(seed) {
				w.step = i + 1
				t.Logf("step %d: %s", w.step, s)
				w.perform(s)
				w.wantStatus(w.apps[s.App])
			}
		})
	}
}

// world is what one sequence plays in.
type world struct {
	*Env
	proxy  *testcluster.Proxy
	client dynamic.Interface
	apps   [2]*sequenceApp
	step   int
	// gadgetFields is how many fields the CRD has that belongs to neither app. It is made at its first use.
	gadgetFields int
}

// sequenceApp is what its user knows of an app.
type sequenceApp struct {
	world *world
	// id starts the names of its objects, which are in namespace.
	id, namespace string
	ownsNamespace bool
	// name and home are those of its record.
	name, home string
	grouped    bool
	// last is the input of its last whole deploy.
	last      release
	revisions map[int]knownRevision
	// hasGap is set once a quota may have cost it a revision.
	hasGap bool
}

type knownRevision struct {
	release release
	partial bool
}

func newWorld(direct *Env, seed int) *world {
	w := &world{}
	w.Env, w.proxy = direct.Proxied()
	config := w.Cluster.Admin.Config()
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	w.Must(err)
	w.client = client
	w.CreateNamespace("$NS-away")
	w.apps = [2]*sequenceApp{{world: w, id: "a", namespace: w.NS}, {world: w, id: "b", namespace: w.NS}}
	if seed%3 == 0 {
		w.apps[1].namespace, w.apps[1].ownsNamespace = w.NS+"-b", true
	}
	if seed%2 == 1 {
		slices.Reverse(w.apps[:])
	}
	for _, a := range w.apps {
		a.forget()
	}
	w.Apply(documents(configMapYAML("given", "theirs"), configMapYAML("ignored", "theirs")))
	w.T.Cleanup(w.cleanUp)
	return w
}

func (w *world) group() string       { return w.NS + ".example.com" }
func (a *sequenceApp) group() string { return a.id + "." + a.world.group() }

func (a *sequenceApp) forget() {
	a.name, a.home, a.grouped, a.last, a.revisions, a.hasGap = "g-"+a.id, a.namespace, false, nil, map[int]knownRevision{}, false
}

func (a *sequenceApp) objectName(item string) string {
	if item == "shared" || item == "given" || item == "ignored" {
		return item
	}
	return a.id + "-" + item
}

func (a *sequenceApp) namespaceOf(item string) string {
	switch item {
	case "shared", "given", "ignored":
		return a.world.NS
	case "guest":
		return a.other().namespace
	}
	return a.namespace
}

func (a *sequenceApp) other() *sequenceApp {
	return a.world.apps[1-slices.Index(a.world.apps[:], a)]
}

func (a *sequenceApp) args(command string, more ...string) []string {
	return append([]string{command, "-a", a.name, "-n", a.home}, more...)
}

// file writes a release, and returns the flags that name it.
func (a *sequenceApp) file(r release) []string {
	if r["gadget"] > 0 && a.world.gadgetFields == 0 {
		a.world.extendCRD()
	}
	if r["chart"] > 0 {
		return []string{"--chart", a.chart(r), "--set", fmt.Sprint("variant=", r["chart"])}
	}
	return []string{"-f", a.world.File(a.id+"/app.yaml", a.input(r))}
}

func (a *sequenceApp) chart(r release) string {
	return chartFolder(a.world.Env, "1.0.0", charttest.Files{"templates/app.yaml": a.input(r)})
}

// importRelease takes over what Helm has installed.
func (a *sequenceApp) importRelease(s step, r release) {
	w, name := a.world, fmt.Sprint("release-", a.world.step)
	maps.DeleteFunc(r, func(item string, _ int) bool {
		return !slices.Contains([]string{"plain", "login", "web", "service", "reader"}, item)
	})
	helm(w.Env, "install", name, a.chart(r), "--take-ownership", "--force-conflicts").Run().Exits(0)
	w.wantSuccess(w.run(s, []*sequenceApp{a}, nil, a.args("import", "--release", name, "-y")...))
	w.wantManifests(a, r)
	a.noteRevisions(knownRevision{release: r})
	if drift := w.Run(a.args("drift")...); drift.Code != 0 {
		w.violated(historyIsTrue, "drift exits %d:\n%s", drift.Code, drift.Output)
	}
}

func (w *world) perform(s step) {
	a, before := w.apps[s.App], w.snapshot()
	r := before.feasible(a, s.Release)
	exists := before.label(a) != ""
	switch s.Action {
	case "deploy":
		a.deploy(s, r)
	case "deploy again":
		if a.last != nil {
			a.deploy(s, before.feasible(a, a.last))
		}
	case "take over":
		r["shared"] = 1 + s.Choice%3
		a.deploy(s, r, overrideOwnership)
	case "patch":
		a.deployPart(s, r, r, "--patch")
	case "filter":
		r["reader"] = 1 + s.Choice%3
		part := maps.Clone(r)
		maps.DeleteFunc(part, func(item string, _ int) bool { return item != "reader" && item != "login" })
		if exists {
			a.deployPart(s, r, part, "--filter-kind", "Role,Secret")
		}
	case "fail", "fail and roll back":
		a.failDeploy(s, r)
	case "interrupt":
		if !before.isContested(a, r) {
			a.interruptDeploy(s, r)
		}
	case "rollback":
		if exists {
			a.rollBack(s)
		}
	case "plan and apply":
		a.planAndApply(s, r)
	case "under a quota":
		if exists && a.home == a.namespace {
			a.deployUnderQuota(s, r)
		}
	case "rename", "move":
		if exists {
			a.rename(s)
		}
	case "group deploy", "group delete":
		w.changeGroup(s, a, r, before.feasible(a.other(), s.Other))
	case "project deploy":
		w.deployProject(s, map[*sequenceApp]release{a: r, a.other(): before.feasible(a.other(), s.Other)})
	case "project delete":
		w.wantSuccess(w.run(s, w.apps[:], nil, "delete", "--project", w.project(nil), "-y"))
		w.wantDeleted(a, before)
		w.wantDeleted(a.other(), before)
	case "delete":
		w.wantSuccess(w.run(s, []*sequenceApp{a}, nil, a.args("delete", "-y")...))
		w.wantDeleted(a, before)
	case "test":
		if len(a.history()) > 0 {
			w.wantSuccess(w.run(s, []*sequenceApp{a}, nil, a.args("test")...))
		}
	case "import":
		if !exists && !a.ownsNamespace {
			a.importRelease(s, r)
		}
	case "drift":
		if plain, all := w.Run(a.args("drift")...), w.Run(a.args("drift", "--all")...); plain.Code != all.Code {
			w.violated(historyIsTrue, "drift exits %d, but %d with --all:\n%s", plain.Code, all.Code, all.Output)
		}
	default:
		w.interfere(s, a, before)
	}
}

const (
	overrideOwnership = "--dangerous-override-ownership-of-existing-resources"
	quiet             = "--progress=quiet"
)

// run runs a command for some apps, cuts it short if the step says so, and then runs it again unless it has finished.
func (w *world) run(s step, acting []*sequenceApp, finished func() bool, args ...string) Result {
	before := w.snapshot()
	w.Mark()
	w.proxy.Reset()
	started := make(chan *Process, 1)
	process := sync.OnceValue(func() *Process { return <-started })
	signal := syscall.SIGINT
	if s.Kill {
		signal = syscall.SIGKILL
	}
	if s.CutAt > 0 {
		w.proxy.Add(testcluster.Rule{Match: testcluster.Call.IsWrite, Nth: s.CutAt, After: func(testcluster.Call) { process().Signal(signal) }})
	}
	var preview string
	if slices.Contains(args, quiet) {
		// Quiet output only counts the changes.
		preview = w.Run(append(slices.Clone(args), "--diff-run")...).Output
	}
	started <- w.Command(args...).Start()
	result := process().Wait()
	result.Output = preview + result.Output
	w.T.Logf("%s: exit %d\n%s", strings.Join(args, " "), result.Code, result.Output)
	calls := w.proxy.Calls()
	w.wantLockFirst(calls)

	if wasCut := slices.ContainsFunc(calls, func(call testcluster.Call) bool { return call.Broken }); wasCut && result.Code != 0 {
		w.proxy.Reset()
		if overview := w.read("status"); overview.Code == 1 {
			w.violated(historyIsTrue, "status fails after a command was cut short:\n%s", overview.Output)
		}
		if finished != nil && finished() {
			result.Code = 0
		} else {
			first := result.Output
			result = w.Run(args...)
			w.T.Logf("again: exit %d\n%s", result.Code, result.Output)
			result.Output = first + result.Output
		}
	}
	if result.Code == 0 && args[0] != "test" {
		wantNoJobTwice(w.Env)
	}
	w.wantSafe(before, acting, result.Output, slices.Contains(args, overrideOwnership))
	return result
}

// runDeploy is run for a command that deploys a release. It reports false if it was rightly refused.
func (w *world) runDeploy(s step, a *sequenceApp, r release, finished func() bool, args ...string) (result Result, went bool) {
	before := w.snapshot()
	if !before.isContested(a, r) || slices.Contains(args, overrideOwnership) {
		return w.run(s, []*sequenceApp{a}, finished, args...), true
	}
	if result = w.run(step{}, nil, nil, args...); result.Code == 0 {
		w.violated(oneOwner, "the other app's object was taken without a flag")
	}
	return result, false
}

func (a *sequenceApp) deploy(s step, r release, flags ...string) {
	w, message, known := a.world, fmt.Sprint("step ", a.world.step), len(a.revisions)
	if s.CutAt == 0 && s.Choice%4 == 0 {
		flags = append(flags, quiet)
	}
	if result, went := w.runDeploy(s, a, r, nil, a.args("deploy", slices.Concat(a.file(r), flags, []string{"-y", "--message", message})...)...); went {
		w.wantSuccess(result)
		w.wantDeployed(a, r)
		if len(a.revisions) > known && a.history()[0].message != message {
			w.violated(historyIsTrue, "the new revision lacks its message: %v", a.history())
		}
	}
}

// interruptDeploy starts a deploy that hangs, and stops it with a rollback or with another deploy.
func (a *sequenceApp) interruptDeploy(s step, r release) {
	w, hanging := a.world, maps.Clone(r)
	hanging["slow"] = w.step
	good, found := a.lastGood(a.history())
	rollsBack := s.Choice%2 == 0 && found && !good.partial && !a.hasGap && w.snapshot().allows(a, good.release)
	holder := w.Command(a.args("deploy", append(a.file(hanging), "-y")...)...).Start().Await(fmt.Sprint("reconcile job/", a.objectName("slow")))
	args := a.args("rollback", "-y", "--interrupt")
	if !rollsBack {
		args = a.args("deploy", append(a.file(r), "-y", "--interrupt")...)
	}
	w.wantSuccess(w.Run(args...))
	holder.Wait().Exits(1).Contains("Interrupted at the request of " + args[0])
	if rollsBack {
		w.wantRolledBack(a, good)
		a.noteRevisions(good)
	} else {
		w.wantDeployed(a, r)
	}
}

// deployPart deploys a release with flags that narrow it to a part.
func (a *sequenceApp) deployPart(s step, r, part release, flags ...string) {
	w := a.world
	if result, went := w.runDeploy(s, a, part, nil, a.args("deploy", slices.Concat(a.file(r), flags, []string{"-y"})...)...); went {
		w.wantSuccess(result)
		w.wantManifests(a, part)
		a.noteRevisions(knownRevision{part, true})
	}
}

func (a *sequenceApp) failDeploy(s step, r release) {
	w := a.world
	r["check"] = w.step
	args := a.args("deploy", append(a.file(r), "-y")...)
	good, found := a.lastGood(a.history())
	rollsBack := s.Action == "fail and roll back"
	if rollsBack {
		args = append(args, "--rollback-on-failure")
	}
	feasible := found && w.snapshot().allows(a, good.release)
	result, went := w.runDeploy(s, a, r, nil, args...)
	if result.Code == 0 {
		w.violated(manifestWins, "a deploy with a failing Job exits 0")
	}
	if went && rollsBack && feasible && !a.hasGap {
		w.wantRolledBack(a, good, "widget")
	}
	if !found || a.hasGap {
		good = knownRevision{partial: true}
	}
	// An unattended rollback keeps data, so it may leave more than its target has.
	a.noteRevisions(knownRevision{good.release, true})
}

func (a *sequenceApp) rollBack(s step) {
	w := a.world
	history := a.history()
	earlier := slices.DeleteFunc(slices.Clone(history[min(1, len(history)):]), func(row historyRow) bool { return !row.succeeded })
	if len(earlier) == 0 {
		return
	}
	args, number := a.args("rollback", "-y"), earlier[0].number
	if s.Choice%3 == 0 || a.hasGap {
		number = earlier[s.Choice%len(earlier)].number
		args = append(args, "--to", strconv.Itoa(number))
	}
	target := a.revisions[number]
	if !w.snapshot().allows(a, target.release) || target.partial && w.snapshot().isContested(a, release{"shared": 1, "guest": 1}) {
		return
	}
	w.wantSuccess(w.run(s, []*sequenceApp{a}, a.hasSucceededSince(history), args...))
	w.wantRolledBack(a, target)
	a.noteRevisions(target)
}

func (a *sequenceApp) planAndApply(s step, r release) {
	w := a.world
	result, went := w.runDeploy(step{}, a, r, nil, a.args("plan", append(a.file(r), "--out", "saved.plan")...)...)
	if !went {
		return
	}
	w.wantSuccess(result)
	w.wantSuccess(w.run(s, []*sequenceApp{a}, a.hasSucceededSince(a.history()), "apply", "saved.plan"))
	w.wantDeployed(a, r)
}

// deployUnderQuota leaves room for one more Secret, which the app has a better claim to than its history.
func (a *sequenceApp) deployUnderQuota(s step, r release) {
	w := a.world
	limit := len(w.Names("secrets", "-n", a.home)) + 1
	w.Kubectl("create", "quota", "secrets", "-n", a.home, fmt.Sprint("--hard=secrets=", limit))
	w.Kubectl("wait", "quota/secrets", "-n", a.home, "--for=jsonpath={.status.used.secrets}", "--timeout", waitTimeout.String())
	r["login"], a.hasGap = 1+s.Choice%3, true
	result, went := w.runDeploy(step{}, a, r, nil, a.args("deploy", append(a.file(r), "-y")...)...)
	w.Kubectl("delete", "quota", "secrets", "-n", a.home)
	if went {
		w.wantSuccess(result)
		w.wantManifests(a, r)
		a.noteRevisions(knownRevision{release: r})
	}
}

func (a *sequenceApp) rename(s step) {
	w := a.world
	label, history := w.snapshot().label(a), a.history()
	args := a.args("rename", "-y")
	if s.Action == "rename" {
		a.name, a.grouped = fmt.Sprint(a.id, "-renamed-", w.step), false
		args = append(args, "--new-name", a.name)
	} else {
		a.home = map[bool]string{true: w.NS + "-away", false: a.namespace}[a.home == a.namespace]
		args = append(args, "--new-namespace", a.home)
	}
	// Once the old record has gone, running it again can only say so.
	if result := w.run(s, nil, nil, args...); s.CutAt == 0 {
		w.wantSuccess(result)
	}
	if w.snapshot().label(a) != label || !slices.Equal(a.history(), history) {
		w.violated(rerunFinishes, "under its new name the app has lost its label or its history %v", history)
	}
}

// changeGroup deploys one app or both as a group, or deletes the group.
func (w *world) changeGroup(s step, first *sequenceApp, releases ...release) {
	before := w.snapshot()
	directory := fmt.Sprint("group-", w.step)
	deployed := map[*sequenceApp]release{}
	var acting []*sequenceApp
	for i, a := range []*sequenceApp{first, first.other()} {
		delete(releases[i], "shared")
		delete(releases[i], "chart")
		if s.Action == "group deploy" && a.name == "g-"+a.id && a.home == w.NS && (i == 0 || s.Choice%2 == 0) {
			a.file(releases[i])
			w.File(directory+"/"+a.id+"/app.yaml", a.input(releases[i]))
			deployed[a] = releases[i]
		}
		if deployed[a] != nil || a.grouped && a.home == w.NS {
			acting = append(acting, a)
		}
	}
	args := []string{"app-group", "delete", "-g", "g", "-y"}
	if s.Action == "group deploy" {
		if len(deployed) == 0 {
			return
		}
		args = []string{"app-group", "deploy", "-g", "g", "-y", "-d", directory}
	}
	w.wantSuccess(w.run(s, acting, nil, args...))
	for _, a := range acting {
		if deployed[a] == nil {
			w.wantDeleted(a, before)
		} else {
			a.grouped = true
			w.wantDeployed(a, deployed[a])
		}
	}
}

// project writes the file that has both apps, and returns its path.
func (w *world) project(releases map[*sequenceApp]release) string {
	var apps string
	for _, a := range w.apps {
		flags := a.file(releases[a])
		input := "files: " + flags[1]
		if flags[0] == "--chart" {
			input = fmt.Sprintf("chart: %s, set: [%s]", flags[1], flags[3])
		}
		apps += fmt.Sprintf("- {name: %s, namespace: %s, %s}\n", a.name, a.home, input)
	}
	return writeProject(w.Env, apps)
}

// deployProject deploys both apps at once. The object that both may want goes to the step's app, whoever has it.
func (w *world) deployProject(s step, releases map[*sequenceApp]release) {
	delete(releases[w.apps[s.App].other()], "shared")
	if s.CutAt > 0 {
		// For an app that had finished, the rerun would be a new deploy, with a new instance and so with its hooks.
		for _, r := range releases {
			delete(r, "migrate")
		}
	}
	w.wantSuccess(w.run(s, w.apps[:], nil, "deploy", "--project", w.project(releases), "-y"))
	for _, a := range w.apps {
		w.wantDeployed(a, releases[a])
	}
}

type historyRow struct {
	number    int
	succeeded bool
	message   string
}

// history returns the app's revisions, newest first.
func (a *sequenceApp) history() []historyRow {
	result := a.world.Run(a.args("history", "--json", "--column", "revision,outcome,message")...)
	if result.Code != 0 {
		return nil
	}
	var rows []historyRow
	for _, row := range rowsIn(a.world.Env, result) {
		number, err := strconv.Atoi(row["revision"])
		a.world.Must(err)
		rows = append(rows, historyRow{number, row["outcome"] == "succeeded", row["message"]})
	}
	return rows
}

// noteRevisions takes the revisions that are new to be of a release.
func (a *sequenceApp) noteRevisions(revision knownRevision) []historyRow {
	history := a.history()
	if len(history) == 0 {
		// A quota has taken them all, so the numbers begin again.
		clear(a.revisions)
	}
	for _, row := range history {
		if _, known := a.revisions[row.number]; !known {
			a.revisions[row.number] = revision
		}
	}
	return history
}

func (a *sequenceApp) lastGood(history []historyRow) (revision knownRevision, found bool) {
	i := slices.IndexFunc(history, func(row historyRow) bool { return row.succeeded })
	if i < 0 {
		return knownRevision{}, false
	}
	return a.revisions[history[i].number], true
}

// hasSucceededSince returns the way in which a user tells whether a command that was cut short had finished.
func (a *sequenceApp) hasSucceededSince(earlier []historyRow) func() bool {
	return func() bool {
		history := a.history()
		return len(history) > 0 && history[0].succeeded && (len(earlier) == 0 || history[0].number > earlier[0].number)
	}
}
