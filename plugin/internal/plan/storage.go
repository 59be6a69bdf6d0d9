package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeStorageInUse is the finding for the deletion of a claim or volume that a wanted object uses.
// Such a deletion cannot finish and cannot be undone: the data goes when its user next restarts.
const CodeStorageInUse check.Code = "storage-in-use"

// storageUsers indexes workloads by their claims, and claims by their volumes.
type storageUsers struct {
	byName map[object.Key]*object.Object
	// byTemplate holds StatefulSets, by their claims' names without the ordinal.
	byTemplate map[object.Key]*object.Object
	// evenScaledDown says that a workload counts even for the pods that it does not run at present.
	evenScaledDown bool
}

func usersOfStorage(objects []*object.Object, evenScaledDown bool) storageUsers {
	users := storageUsers{map[object.Key]*object.Object{}, map[object.Key]*object.Object{}, evenScaledDown}
	for _, o := range objects {
		claim := object.Key{Namespace: o.Namespace(), Kind: object.PersistentVolumeClaim.Kind}
		var pod map[string]any
		switch replicas, scaled := o.Int("spec", "replicas"); {
		case o.Is(object.PersistentVolumeClaim):
			users.byName[object.Key{Kind: object.PersistentVolume.Kind, Name: o.Text("spec", "volumeName")}] = o
		case scaled && replicas == 0 && !evenScaledDown:
		case o.Is(object.Pod) && !ready.RunsToEnd(o):
			pod = o.Content
		case o.Is(object.Deployment, object.ReplicaSet, object.DaemonSet, object.StatefulSet):
			pod = o.PodTemplate()
			for _, template := range o.Maps("spec", "volumeClaimTemplates") {
				users.byTemplate[claim.Named(object.Text(template, "metadata", "name")+"-"+o.Name())] = o
			}
		}
		for _, key := range claimsOf(o.Namespace(), pod) {
			users.byName[key] = o
		}
	}
	return users
}

// claimsOf returns the claims that a pod, or its template, mounts.
func claimsOf(namespace string, pod map[string]any) (claims []object.Key) {
	for _, volume := range object.Maps(pod, "spec", "volumes") {
		claims = append(claims, object.Key{Namespace: namespace, Kind: object.PersistentVolumeClaim.Kind, Name: object.Text(volume, "persistentVolumeClaim", "claimName")})
	}
	return claims
}

// of returns a user of a claim or volume, or nil.
func (u storageUsers) of(key object.Key) *object.Object {
	if user := u.byName[key]; user != nil {
		return user
	}
	cut := strings.LastIndex(key.Name, "-")
	ordinal, err := strconv.ParseInt(key.Name[cut+1:], 10, 64)
	if cut < 0 || err != nil {
		return nil
	}
	set := u.byTemplate[key.Named(key.Name[:cut])]
	if set == nil || u.evenScaledDown {
		return set
	}
	first, _ := set.Int("spec", "ordinals", "start")
	replicas, scaled := set.Int("spec", "replicas")
	if !scaled {
		replicas = 1
	}
	if ordinal < first || ordinal >= first+replicas {
		return nil
	}
	return set
}

func (c *Change) destroysStorage() bool {
	return c.Destroys() && c.Live.Is(object.PersistentVolumeClaim, object.PersistentVolume) && !c.Live.Terminating()
}

// leaveUsedStorage orphans the claims and volumes whose users stay behind outside the app.
func leaveUsedStorage(d *draft) {
	// A claim that stays keeps its volume in turn.
	for _, kind := range []string{object.PersistentVolumeClaim.Kind, object.PersistentVolume.Kind} {
		if !slices.ContainsFunc(d.plan.Changes, (*Change).destroysStorage) {
			return
		}
		users := usersOfStorage(outsiders(d), true)
		for _, change := range d.plan.Changes {
			if !change.destroysStorage() || change.Live.Kind() != kind {
				continue
			}
			if user := users.of(change.Live.Key()); user != nil {
				change.Strategy = Orphan
				d.plan.Notes = append(d.plan.Notes, fold.About("Keeping ", change.Live, fmt.Sprintf(": %s uses it, and stays", user)))
			}
		}
	}
}

// outsiders returns what stays after the plan without being the app's: orphans,
// workloads that have moved to another app, and claims made from templates.
func outsiders(d *draft) []*object.Object {
	outsiders := slices.DeleteFunc(slices.Clone(d.Others), func(o *object.Object) bool { return d.claimed[o.Key()] })
	for _, o := range d.Members {
		if o.Is(object.PersistentVolumeClaim) && !o.HasOwnIdentity() && !d.claimed[o.Key()] {
			outsiders = append(outsiders, o)
		}
	}
	for _, change := range d.plan.Changes {
		if change.Strategy == Orphan {
			outsiders = append(outsiders, change.Live)
		}
	}
	return slices.DeleteFunc(outsiders, newForecast(d).goes)
}

// refuseUsedStorage refuses to prune a claim or volume from under an object that the app still wants.
func refuseUsedStorage(d *draft, wanted []*object.Object) {
	if !slices.ContainsFunc(d.plan.Changes, (*Change).destroysStorage) {
		return
	}
	users := usersOfStorage(wanted, false)
	for _, change := range d.plan.Changes {
		if !change.destroysStorage() {
			continue
		}
		if user := users.of(change.Live.Key()); user != nil {
			d.fail(CodeStorageInUse, user, fmt.Sprintf("Deleting %s would lose the data of %s, which still uses it", change.Live, user),
				fmt.Sprintf("keep the %s in the input, stop using it, or annotate the live one with %s=orphan",
					change.Live.Kind(), object.AnnotationDeleteStrategy))
		}
	}
}
