package server

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/admit"
)

// A deploy needs the same access review for every object that it creates, so an
// allowed one is cached briefly. A denied one is not, so that a new grant works at once.
const (
	grantLifetime = 10 * time.Second
	grantLimit    = 1024
)

// clusterFacts adds what only the API server knows to the record cache.
type clusterFacts struct {
	*recordCache
	client kubernetes.Interface
	grants *cache.LRUExpireCache
}

func newClusterFacts(client kubernetes.Interface, records *recordCache) *clusterFacts {
	return &clusterFacts{recordCache: records, client: client, grants: cache.NewLRUExpireCache(grantLimit)}
}

func (f *clusterFacts) Reread(ctx context.Context, value string, holders []admit.App) ([]admit.App, error) {
	var current []admit.App
	for _, app := range holders {
		live, err := f.client.CoreV1().ConfigMaps(app.Namespace).Get(ctx, app.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the record of %s: %w", app, err)
		}
		decoded, _ := admit.ReadRecord(live.Data) // An unreadable record holds no label value.
		if metav1.HasLabel(live.ObjectMeta, object.LabelIsApp) && admit.HeldValue(decoded) == value {
			app.Summary = decoded.Summary
			current = append(current, app)
		}
	}
	return current, nil
}

func (f *clusterFacts) MayUpdate(ctx context.Context, user authenticationv1.UserInfo, app admit.App) (bool, error) {
	question := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "update", Version: "v1", Resource: "configmaps", Namespace: app.Namespace, Name: app.Name,
		},
	}
	for key, values := range user.Extra {
		question.Extra[key] = authorizationv1.ExtraValue(values)
	}
	// The protobuf form sorts map keys, and keeps one field from running into the next.
	key, err := question.Marshal()
	if err != nil {
		return false, err
	}
	if _, granted := f.grants.Get(string(key)); granted {
		return true, nil
	}
	review, err := f.client.AuthorizationV1().SubjectAccessReviews().Create(ctx,
		&authorizationv1.SubjectAccessReview{Spec: question}, metav1.CreateOptions{})
	switch {
	case err != nil:
		return false, fmt.Errorf("asking who may update %s: %w", app, err)
	case review.Status.Allowed:
		f.grants.Add(string(key), struct{}{}, grantLifetime)
	case review.Status.EvaluationError != "" && !review.Status.Denied:
		return false, fmt.Errorf("asking who may update %s: %s", app, review.Status.EvaluationError)
	}
	return review.Status.Allowed, nil
}
