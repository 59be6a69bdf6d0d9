package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// settle waits until the controllers have stopped writing, so that no step pays for the one before.
func (r *runner) settle(ctx context.Context) error {
	var last string
	return wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 30*time.Minute, true, func(ctx context.Context) (bool, error) {
		// A fresh list carries the revision of the whole store.
		list, err := r.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		quiet := list.ResourceVersion == last
		last = list.ResourceVersion
		return quiet, nil
	})
}

// empty deletes what a trial left. Deleting its namespace would do that seconds later, during the next one.
func (r *runner) empty(ctx context.Context, namespace string) error {
	group, ctx := errgroup.WithContext(ctx)
	for api, resources := range map[string][]string{
		"/api/v1":                            {"configmaps", "secrets", "serviceaccounts", "services"},
		"/apis/apps/v1":                      {"deployments"},
		"/apis/batch/v1":                     {"jobs"},
		"/apis/networking.k8s.io/v1":         {"networkpolicies"},
		"/apis/rbac.authorization.k8s.io/v1": {"roles", "rolebindings"},
	} {
		for _, resource := range resources {
			group.Go(func() error {
				// The server gives up on a large collection after a minute, having deleted a part.
				return retry.OnError(wait.Backoff{Steps: 20}, apierrors.IsTimeout, func() error {
					return r.cluster.Client.CoreV1().RESTClient().Delete().AbsPath(api, "namespaces", namespace, resource).
						Param("propagationPolicy", "Background").Do(ctx).Error()
				})
			})
		}
	}
	return group.Wait()
}

// deleteNamespaces deletes namespaces, and waits until they are gone.
func (r *runner) deleteNamespaces(ctx context.Context, names []string) error {
	return wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		gone := true
		for _, name := range names {
			err := r.cluster.Client.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{})
			if err != nil && !apierrors.IsNotFound(err) {
				return false, err
			}
			gone = gone && err != nil
		}
		return gone, nil
	})
}

// deleteDefinitions deletes every CRD, and waits until they are gone.
func (r *runner) deleteDefinitions(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		// The answer lists those that were still there.
		answer, err := r.cluster.Client.CoreV1().RESTClient().Delete().AbsPath(definitions).SetHeader("Accept", "application/json").DoRaw(ctx)
		if err != nil {
			return false, err
		}
		var left metav1.PartialObjectMetadataList
		err = json.Unmarshal(answer, &left)
		return len(left.Items) == 0, err
	})
}

// crowd installs 300 CRDs, and 20,000 objects of 200 other apps in kinds that the release also has.
func (r *runner) crowd(ctx context.Context) error {
	log.Print("Crowding the cluster.")
	const (
		definition = `{"metadata":{"name":"things.crowd-%[1]d.example.com"},"spec":{"group":"crowd-%[1]d.example.com","scope":"Namespaced",
			"names":{"kind":"Thing","plural":"things"},"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}}`
		other = `{"metadata":{"name":"other-%d","labels":{"kapp.k14s.io/app":"%d"}},"data":{"value":"%s"}}`
	)
	if err := r.cluster.CreateNamespace(ctx, "crowd"); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	post := func(path string, body []byte) {
		group.Go(func() error {
			return r.cluster.Client.CoreV1().RESTClient().Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
		})
	}
	for i := range 300 {
		post(definitions, fmt.Appendf(nil, definition, i))
	}
	value := strings.Repeat("v", 1000)
	for i := range 20_000 {
		post("/api/v1/namespaces/crowd/"+[]string{"configmaps", "secrets"}[i%2], fmt.Appendf(nil, other, i, i/100, value))
	}
	return group.Wait()
}
