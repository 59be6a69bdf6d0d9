package deploy

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kubetest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestDeploy(t *testing.T) {
	scenario(t, "it writes under the lock, and nothing the second time", func(f *fixture) {
		f.wantError(f.deploy(service("a", "80")), "")
		f.wantSaid("plan", "question")
		if writes := f.Writes(); writes[0] != "POST configmaps/shop" || !slices.Contains(writes, "POST services/a") {
			f.Errorf("the writes are %q", writes)
		}
		f.wantError(f.deploy(service("a", "80")), "")
		f.wantSaid("plan")
		if writes := f.Writes(); len(writes) > 0 {
			f.Errorf("an unchanged deploy wrote %q", writes)
		}
	})
	scenario(t, "it prunes last", func(f *fixture) {
		f.given(service("a", "80"), service("b", "80"))
		f.wantError(f.deploy(service("b", "81")), "")
		f.wantWrites("PUT services/b", "DELETE services/a")
	})
	scenario(t, "it creates the record's Namespace once, before the record", func(f *fixture) {
		f.opts.App.Namespace = "new"
		f.wantError(f.deploy(namespace("new")), "")
		if writes := f.Writes(); writes[0] != "POST namespaces/new" || slices.Contains(writes[1:], writes[0]) {
			f.Errorf("the writes are %q", writes)
		}
	})
	scenario(t, "a failure says what is left", func(f *fixture) {
		f.given(service("a", "80"))
		err := f.deploy(job)
		f.wantError(err, "Not finished:\n  reconcile job/migrate")
		f.wantError(err, "pass --prune=first):\n  delete service/a")
	})
	scenario(t, "an error does not quote a secret", func(f *fixture) {
		f.Intercept(func(r kubetest.Request) *apierrors.StatusError {
			if r.String() != "POST secrets/key" {
				return nil
			}
			return apierrors.NewBadRequest("bad value " + r.Body.Text("stringData", "password"))
		})
		err := f.deploy("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: correct-horse}}")
		if f.wantError(err, "bad value"); strings.Contains(err.Error(), "correct-horse") {
			f.Error(err)
		}
	})
}

func TestGuardsRefuseBeforeAnyWrite(t *testing.T) {
	for name, c := range map[string]struct {
		adjust    func(*fixture)
		manifests []string
		want      string
	}{
		"an empty input":     {func(*fixture) {}, nil, "Trying to apply empty set of resources"},
		"another app's":      {func(f *fixture) { f.opts.App.Name = "other" }, []string{service("a", "80")}, "already associated with a different app 'shop'"},
		"too many deletions": {func(f *fixture) { f.opts.Review.MaxDeletes, _ = review.ParseDeleteLimit("0") }, []string{service("b", "80")}, "Refusing to delete 1 of"},
		"another namespace":  {func(f *fixture) { f.opts.Review.Allowed = &prepare.Allowed{Namespaces: []string{"test"}} }, []string{service("a", "81")}, "outside of allowed namespaces"},
		"the user's no":      {func(f *fixture) { f.answer = func() error { return errors.New("Stopped") } }, []string{service("a", "81")}, "Stopped"},
		"a dry run": {func(f *fixture) {
			f.Intercept(func(r kubetest.Request) *apierrors.StatusError {
				if !r.DryRun() {
					return nil
				}
				return apierrors.NewBadRequest("no")
			})
		}, []string{service("a", "81")}, "The server refused this in a dry run"},
	} {
		scenario(t, name, func(f *fixture) {
			f.given(service("a", "80"))
			c.adjust(f)
			f.wantError(f.deploy(c.manifests...), c.want)
			if writes := f.Writes(); len(writes) > 0 {
				f.Errorf("it wrote %q", writes)
			}
		})
	}
}

func TestAnotherDeployDuringThePrompt(t *testing.T) {
	overtake := func(f *fixture, manifests ...string) {
		f.given(service("a", "80"), service("b", "80"))
		f.answer = func() error {
			opts := withFiles(f.opts, manifests...)
			opts.Input.Patch = true
			_, err := Deploy(f.Context(), f.Client, &fixture{answer: func() error { return nil }}, opts)
			return err
		}
	}
	scenario(t, "the same plan goes on without a second question", func(f *fixture) {
		overtake(f, service("b", "81"))
		f.opts.Input.Patch = true
		f.wantError(f.deploy(service("a", "81")), "")
		f.wantSaid("plan", "question", "App 'shop' (namespace: prod) was changed by another deploy")
		f.wantWrites("PUT services/b", "PUT services/a")
	})
	scenario(t, "another plan is refused", func(f *fixture) {
		overtake(f, service("c", "80"))
		f.wantError(f.deploy(service("a", "81"), service("b", "80")), "delete service/c (v1) namespace: prod: not as approved")
		f.wantWrites("POST services/c")
	})
}

func TestDelete(t *testing.T) {
	remove := func(f *fixture) {
		f.Helper()
		_, err := Delete(f.Context(), f.Client, f, f.opts)
		f.wantError(err, "")
	}
	scenario(t, "the record goes last", func(f *fixture) {
		f.given(service("a", "80"))
		remove(f)
		if writes := f.Writes(); writes[len(writes)-1] != "DELETE configmaps/shop" || !slices.Contains(writes, "DELETE services/a") {
			f.Errorf("the writes are %q", writes)
		}
		remove(f)
		f.wantSaid("plan", "question", "App 'shop' (namespace: prod) does not exist")
	})
	scenario(t, "the record's Namespace goes after every other write, and after the lock", func(f *fixture) {
		f.given(namespace("prod"), namespace("zone"))
		remove(f)
		want := []string{"PUT configmaps/shop", "DELETE namespaces/zone", "PUT configmaps/shop", "DELETE namespaces/prod"}
		if writes := f.Writes(); !slices.Equal(writes, want) {
			f.Errorf("the writes are %q, want %q", writes, want)
		}
	})
	scenario(t, "one that another delete overtakes still had changes", func(f *fixture) {
		f.given(service("a", "80"))
		f.answer = func() error {
			f.answer = func() error { return nil }
			remove(f)
			return nil
		}
		if outcome, err := Delete(f.Context(), f.Client, f, f.opts); err != nil || !outcome.HasChanges() {
			f.Errorf("got %+v, %v", outcome, err)
		}
	})
	scenario(t, "a filter keeps the record", func(f *fixture) {
		f.given(service("a", "80"), service("b", "80"))
		f.opts.Input.Filter, _ = prepare.NewFilter(prepare.FilterFlags{Names: []string{"a"}}, time.Now())
		remove(f)
		f.wantSaid("App 'shop' (namespace: prod) will not be fully deleted", "plan", "question")
		if f.wantWrites("DELETE services/a"); f.Get(key(object.ConfigMap, "shop")) == nil {
			f.Error("the record is gone")
		}
	})
}

func TestHistory(t *testing.T) {
	scenario(t, "a rollback deploys the revision before", func(f *fixture) {
		f.given(service("a", "80"))
		f.given(service("a", "81"), service("b", "80"))
		_, err := Rollback(f.Context(), f.Client, f, f.opts, 0, input.Rollback{})
		f.wantError(err, "")
		f.wantSaid("Rolling back to revision 1", "plan", "question")
		f.wantWrites("PUT services/a", "DELETE services/b")
	})
	scenario(t, "a failed deploy is undone without a question", func(f *fixture) {
		f.given(service("a", "80"))
		f.opts.RollbackOnFailure = true
		f.wantError(f.deploy(service("a", "80"), job), "was rolled back to revision 1")
		f.wantSaid("plan", "question", "The deploy failed; rolling back", "Rolling back to revision 1", "plan")
		f.wantWrites("POST jobs/migrate", "DELETE jobs/migrate")
	})
	scenario(t, "drift names the field", func(f *fixture) {
		f.given(service("a", "80"))
		live := f.Get(key(object.Service, "a"))
		live.Maps("spec", "ports")[0]["port"] = int64(81)
		f.Put(live)
		drift, err := FindDrift(f.Context(), f.Client, f, f.opts, true)
		if f.wantError(err, ""); !drift.Found() || !strings.HasPrefix(drift.Differences[0].Path, "spec.ports") || len(f.Writes()) > 0 {
			f.Errorf("the drift is %+v", drift)
		}
	})
}

func TestSavedPlan(t *testing.T) {
	save := func(f *fixture) (apply func() error) {
		f.given(service("a", "80"))
		file, _, err := Plan(f.Context(), f.Client, f, withFiles(f.opts, service("a", "81"), service("b", "80")))
		f.wantError(err, "")
		f.wantWrites()
		return func() error {
			_, err := Apply(f.Context(), f.Client, f, f.opts, file)
			return err
		}
	}
	scenario(t, "it is applied once, without a question", func(f *fixture) {
		apply := save(f)
		f.wantError(apply(), "")
		f.wantSaid("plan", "plan")
		f.wantWrites("PUT services/a", "POST services/b")
		f.wantError(apply(), "already applied")
	})
	scenario(t, "another deploy makes it stale", func(f *fixture) {
		apply := save(f)
		f.given(service("a", "82"))
		f.wantError(apply(), "was changed by another deploy")
	})
	scenario(t, "so does another writer", func(f *fixture) {
		apply := save(f)
		other := objecttest.Parse(f.T, service("b", "80"))
		other.SetNamespace("prod")
		f.Put(other)
		f.wantError(apply(), "service/b (v1) namespace: prod was created")
		f.wantWrites()
	})
}

func TestGroupDeletesWhatItDrops(t *testing.T) {
	scenario(t, "", func(f *fixture) {
		group := Group{Name: "all", Directory: f.TempDir(), Deploy: f.opts, Delete: f.opts}
		for _, name := range []string{"a", "b"} {
			f.wantError(os.CopyFS(group.Directory, fstest.MapFS{name + "/app.yaml": {Data: []byte("---\n" + service(name, "80"))}}), "")
		}
		_, err := group.Converge(f.Context(), f.Client, f)
		f.wantError(cmp.Or(err, os.RemoveAll(filepath.Join(group.Directory, "a"))), "")
		_, err = group.Converge(f.Context(), f.Client, f)
		f.wantError(err, "")
		_, err = group.Remove(f.Context(), f.Client, f)
		f.wantError(err, "")
		f.wantWrites("POST services/a", "POST services/b", "DELETE services/a", "DELETE services/b")
	})
}
