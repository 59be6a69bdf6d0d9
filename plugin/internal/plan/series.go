package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// planSeries plans a generateName manifest: a new instance, or the last one again.
func (u *upserter) planSeries(manifest *object.Object) *Change {
	manifest.SetLabel(object.LabelSeries, manifest.Key().Association())
	instances := u.claimInstances(manifest)
	series := &Series{Key: manifest.Key().String(), Hash: u.hash(manifest)}

	last := u.Series[series.Key]
	var live *object.Object
	if i := slices.IndexFunc(instances, func(o *object.Object) bool { return o.Name() == last.Name }); i >= 0 {
		live = instances[i]
	}
	identical := last.Hash == series.Hash && u.sameSecrets(manifest, live)
	unfinished := identical && last.Outcome == record.Pending
	onChange, _ := manifest.Annotation(object.AnnotationGenerate)

	var change *Change
	switch {
	case unfinished && live != nil && !live.Terminating():
		change = &Change{Op: Noop, Wait: u.wait(manifest, WaitReconcile), Desired: manifest, Live: live, State: u.state(manifest, live)}
	case unfinished && live == nil:
		// The name was recorded and the write may never have been sent. Under the same name it cannot land twice.
		change = u.instantiate(manifest, last.Name, instances)
	case identical && onChange == "on-change" && !unfinished && !u.failed(last, manifest, live):
		change = &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live}
	default:
		change = u.instantiate(manifest, u.GenerateName(manifest.GenerateName()), instances)
	}
	change.Series = series

	room := kept(manifest)
	if change.Op == Create || change.Live != nil {
		room--
	}
	for _, instance := range instances {
		switch {
		case instance == change.Live:
		case room > 0 || u.Checker.Running(instance):
			room--
			u.leave(instance)
		default:
			u.retired = append(u.retired, instance)
		}
	}
	return change
}

// claimInstances returns the app's instances of a manifest, newest first.
func (d *draft) claimInstances(manifest *object.Object) []*object.Object {
	var instances []*object.Object
	for _, o := range d.Members {
		// Identity matters as well: a Service's labels reach its generated EndpointSlices.
		if o.GenerateName() == manifest.GenerateName() && o.Key().Named("") == manifest.Key().Named("") &&
			o.HasOwnIdentity() && !d.claimed[o.Key()] {
			d.claimed[o.Key()] = true
			instances = append(instances, o)
		}
	}
	slices.SortFunc(instances, func(a, b *object.Object) int {
		return cmp.Or(cmp.Compare(seriesIndex(b), seriesIndex(a)), b.Created().Compare(a.Created()), cmp.Compare(a.Name(), b.Name()))
	})
	return instances
}

// seriesIndex orders instances, since creation times have only whole seconds.
func seriesIndex(instance *object.Object) int {
	text, _ := instance.Annotation(object.AnnotationSeriesIndex)
	index, _ := strconv.Atoi(text)
	return index
}

func (u *upserter) instantiate(manifest *object.Object, name string, earlier []*object.Object) *Change {
	index := 1
	if len(earlier) > 0 {
		index += seriesIndex(earlier[0])
	}
	change := u.create(asInstance(manifest, name, index))
	change.Desired, change.After = manifest, manifest
	return change
}

func asInstance(manifest *object.Object, name string, index int) *object.Object {
	instance := manifest.DeepCopy()
	instance.SetName(name)
	instance.SetAnnotation(object.AnnotationSeriesIndex, strconv.Itoa(index))
	return instance
}

// failed also notices the failure of an instance that no deploy awaited.
func (u *upserter) failed(last record.Series, manifest, live *object.Object) bool {
	return last.Outcome == record.Failed ||
		last.Outcome == record.Unawaited && live != nil && u.state(manifest, live).Phase == ready.Failed
}

// hash leaves out secret values, since a record is no place for a hash that could be guessed from.
func (u *upserter) hash(manifest *object.Object) string {
	masked := diff.NewMasker(u.Merge.Config).Mask(manifest)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(diff.YAML(masked.Content))))
}

// sameSecrets compares what hash leaves out.
func (u *upserter) sameSecrets(manifest, live *object.Object) bool {
	if len(diff.SecretPaths(u.Merge.Config, manifest)) == 0 {
		return true
	}
	if live == nil {
		return false
	}
	result, err := merge.Update(asInstance(manifest, live.Name(), seriesIndex(live)), live, u.Merge)
	return err == nil && !result.Changed
}
