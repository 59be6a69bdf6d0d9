package preflight

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
)

// noNamespace stands for cluster scope in a rules review, which needs a namespace. No binding can be in it.
const noNamespace = "(cluster)"

// permission is one thing that a user may or may not do: to a resource, or else to a URL.
type permission struct {
	verb            string
	resource        schema.GroupVersionResource
	namespace, name string
	url             string
}

// permissionsOf takes a role's rule apart.
func permissionsOf(rule rbacv1.PolicyRule, namespace string) []permission {
	var permissions []permission
	for _, single := range validation.BreakdownRule(rule) {
		p := permission{verb: single.Verbs[0]}
		if len(single.NonResourceURLs) > 0 {
			p.url = single.NonResourceURLs[0]
		} else {
			p.resource = schema.GroupVersionResource{Group: single.APIGroups[0], Resource: single.Resources[0]}
			p.namespace, p.name = namespace, cmp.Or(single.ResourceNames...)
		}
		permissions = append(permissions, p)
	}
	return permissions
}

func (p permission) rule() rbacv1.PolicyRule {
	if p.url != "" {
		return rbacv1.PolicyRule{Verbs: []string{p.verb}, NonResourceURLs: []string{p.url}}
	}
	rule := rbacv1.PolicyRule{Verbs: []string{p.verb}, APIGroups: []string{p.resource.Group}, Resources: []string{p.resource.Resource}}
	if p.name != "" {
		rule.ResourceNames = []string{p.name}
	}
	return rule
}

// refusal words the lack of the permission as kapp does.
func (p permission) refusal() string {
	return fmt.Sprintf("not permitted to %q %s", p.verb, cmp.Or(p.url, p.resource.String()))
}

// reviewer asks the server each question once.
type reviewer struct {
	client  *kube.Client
	byRules bool
	answers parallel.Memo[permission, bool]
	rules   parallel.Memo[string, authorizationv1.SubjectRulesReviewStatus]
}

func (r *reviewer) allows(ctx context.Context, p permission) (bool, error) {
	return r.answers.Get(p, func() (bool, error) {
		if r.byRules {
			namespace := cmp.Or(p.namespace, noNamespace)
			review, err := r.rules.Get(namespace, func() (authorizationv1.SubjectRulesReviewStatus, error) {
				return r.client.Rules(ctx, namespace)
			})
			// An authorizer that cannot list its rules can still be asked about one.
			if covered := covers(review, p); err != nil || covered || !review.Incomplete {
				return covered, err
			}
		}
		if p.url != "" {
			return r.client.CanRequest(ctx, authorizationv1.NonResourceAttributes{Verb: p.verb, Path: p.url})
		}
		resource, subresource, _ := strings.Cut(p.resource.Resource, "/")
		return r.client.Can(ctx, authorizationv1.ResourceAttributes{
			Verb: p.verb, Group: p.resource.Group, Version: p.resource.Version, Resource: resource, Subresource: subresource,
			Namespace: p.namespace, Name: p.name,
		})
	})
}

func covers(review authorizationv1.SubjectRulesReviewStatus, p permission) bool {
	var held []rbacv1.PolicyRule
	for _, rule := range review.ResourceRules {
		held = append(held, rbacv1.PolicyRule{Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames})
	}
	for _, rule := range review.NonResourceRules {
		held = append(held, rbacv1.PolicyRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
	}
	covered, _ := validation.Covers(held, []rbacv1.PolicyRule{p.rule()})
	return covered
}
