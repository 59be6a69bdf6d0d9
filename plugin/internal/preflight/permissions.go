package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const reviewConcurrency = 16

// permissionCheck asks what the server's authorizer and RBAC storage will ask.
type permissionCheck struct {
	*reviewer
	// planned holds the roles that the deploy itself writes, and live those read from the cluster.
	planned map[object.Key]*object.Object
	live    parallel.Memo[object.Key, *object.Object]
}

func checkPermissions(ctx context.Context, r *reviewer, writes []Write) error {
	c := &permissionCheck{reviewer: r, planned: map[object.Key]*object.Object{}}
	for _, w := range writes {
		if w.stores() && w.Object.Is(object.Role, object.ClusterRole) {
			c.planned[w.Object.Key()] = w.Object
		}
	}
	refusals := make([][]string, len(writes))
	err := parallel.UntilError(ctx, writes, reviewConcurrency, func(ctx context.Context, i int, w Write) (err error) {
		refusals[i], err = c.check(ctx, w)
		return err
	})
	if err != nil {
		return err
	}
	// Objects that lack the same permission share a line.
	var lines []string
	for _, refusal := range refusals {
		if text := strings.Join(refusal, "\n"); text != "" && !slices.Contains(lines, text) {
			lines = append(lines, text)
		}
	}
	if len(lines) > 0 {
		return errors.New(strings.Join(lines, "\n"))
	}
	return nil
}

func (w Write) stores() bool { return w.Verb == "create" || w.Verb == "update" }

// permission returns what the server will see of the write's request.
func (w Write) permission() permission {
	p := permission{verb: w.Verb, resource: w.Resource.GroupVersionResource(), namespace: w.Object.Namespace()}
	// A create's URL has no name in it, so a right that is limited to names never allows one.
	if w.Verb != "create" {
		p.name = w.Object.Name()
		if w.Object.Is(object.Namespace) {
			p.namespace = p.name
		}
	}
	return p
}

// check returns why the server would refuse a write, a line at a time.
func (c *permissionCheck) check(ctx context.Context, w Write) ([]string, error) {
	needed := w.permission()
	if allowed, err := c.allows(ctx, needed); !allowed {
		return []string{needed.refusal()}, err
	}
	var lacking []string
	var err error
	switch {
	case !w.stores():
	case w.Object.Is(object.Role, object.ClusterRole):
		lacking, err = c.checkRole(ctx, w.Object, needed)
	case w.Object.Is(object.RoleBinding, object.ClusterRoleBinding):
		lacking, err = c.checkBinding(ctx, w.Object)
	}
	if len(lacking) == 0 {
		return nil, err
	}
	heading := fmt.Sprintf("potential privilege escalation, not permitted to %q %s", w.Verb, w.Object.GroupVersionKind())
	return append([]string{heading}, lacking...), err
}

func (c *permissionCheck) checkRole(ctx context.Context, role *object.Object, write permission) ([]string, error) {
	write.verb = "escalate"
	if allowed, err := c.allows(ctx, write); allowed || err != nil {
		return nil, err
	}
	rules := rulesOf(role)
	if len(role.Maps("aggregationRule", "clusterRoleSelectors")) > 0 {
		// An aggregating role can come to hold anything.
		all := []string{rbacv1.VerbAll}
		rules = []rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all}, {Verbs: all, NonResourceURLs: all}}
	}
	return c.lacking(ctx, rules, role.Namespace())
}

func (c *permissionCheck) checkBinding(ctx context.Context, binding *object.Object) ([]string, error) {
	key := object.Key{Group: rbacv1.GroupName, Kind: binding.Text("roleRef", "kind"), Name: binding.Text("roleRef", "name")}
	roles := kube.Resource{GroupVersionKind: rbacv1.SchemeGroupVersion.WithKind(key.Kind), Plural: "clusterroles"}
	if key.GroupKind() == object.Role {
		roles.Plural, roles.Namespaced, key.Namespace = "roles", true, binding.Namespace()
	}
	bind := permission{verb: "bind", resource: roles.GroupVersionResource(), namespace: binding.Namespace(), name: key.Name}
	if allowed, err := c.allows(ctx, bind); allowed || err != nil {
		return nil, err
	}

	role := c.planned[key]
	if role == nil {
		var err error
		role, err = c.live.Get(key, func() (*object.Object, error) { return c.client.Get(ctx, roles, key.Namespace, key.Name) })
		if err != nil {
			return nil, fmt.Errorf("finding what %s grants: %w", binding, err)
		}
	}
	if role == nil {
		return []string{fmt.Sprintf("%s, and %s %q does not exist", bind.refusal(), key.Kind, key.Name)}, nil
	}
	return c.lacking(ctx, rulesOf(role), binding.Namespace())
}

// lacking returns a line for each permission in the rules that the user does not hold.
func (c *permissionCheck) lacking(ctx context.Context, rules []rbacv1.PolicyRule, namespace string) ([]string, error) {
	var lines []string
	for _, rule := range rules {
		for _, p := range permissionsOf(rule, namespace) {
			allowed, err := c.allows(ctx, p)
			if err != nil {
				return nil, err
			}
			if !allowed && !slices.Contains(lines, p.refusal()) {
				lines = append(lines, p.refusal())
			}
		}
	}
	return lines, nil
}

func rulesOf(role *object.Object) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, rule := range role.Maps("rules") {
		rules = append(rules, rbacv1.PolicyRule{
			Verbs: object.Strings(rule, "verbs"), APIGroups: object.Strings(rule, "apiGroups"),
			Resources: object.Strings(rule, "resources"), ResourceNames: object.Strings(rule, "resourceNames"),
			NonResourceURLs: object.Strings(rule, "nonResourceURLs"),
		})
	}
	return rules
}
