package kube

import (
	"context"
	"encoding/json"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Can asks whether the user may do something.
func (c *Client) Can(ctx context.Context, attrs authorizationv1.ResourceAttributes) (bool, error) {
	return c.reviewAccess(ctx, authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attrs})
}

// CanRequest asks whether the user may use a URL that is not a resource.
func (c *Client) CanRequest(ctx context.Context, attrs authorizationv1.NonResourceAttributes) (bool, error) {
	return c.reviewAccess(ctx, authorizationv1.SelfSubjectAccessReviewSpec{NonResourceAttributes: &attrs})
}

// Rules asks for all that the user may do in a namespace.
func (c *Client) Rules(ctx context.Context, namespace string) (authorizationv1.SubjectRulesReviewStatus, error) {
	review := authorizationv1.SelfSubjectRulesReview{
		TypeMeta: reviewType("SelfSubjectRulesReview"),
		Spec:     authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace},
	}
	err := c.review(ctx, "selfsubjectrulesreviews", &review)
	return review.Status, err
}

// User asks under what name the cluster knows the user.
func (c *Client) User(ctx context.Context) (string, error) {
	review := authenticationv1.SelfSubjectReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectReview"},
	}
	err := c.review(ctx, "selfsubjectreviews", &review)
	return review.Status.UserInfo.Username, err
}

func (c *Client) reviewAccess(ctx context.Context, spec authorizationv1.SelfSubjectAccessReviewSpec) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{TypeMeta: reviewType("SelfSubjectAccessReview"), Spec: spec}
	err := c.review(ctx, "selfsubjectaccessreviews", &review)
	return review.Status.Allowed, err
}

func reviewType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: kind}
}

// review posts a question and reads the answer into it.
func (c *Client) review(ctx context.Context, plural string, review runtime.Object) error {
	const what = "Reviewing the user's permissions"
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	version := review.GetObjectKind().GroupVersionKind().GroupVersion()
	req := &request{method: http.MethodPost, prefix: groupVersionPath(version), plural: plural, body: body}
	return failed(what, c.fetch(ctx, req, c.reading(what), review))
}
