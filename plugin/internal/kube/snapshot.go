package kube

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
)

const discovering = "Discovering the cluster's APIs"

// snapshot is everything that the server said it serves, at one moment.
type snapshot struct {
	groups    []metav1.APIGroup
	resources map[schema.GroupVersion]*metav1.APIResourceList
	failed    map[schema.GroupVersion]error
	// stored holds the group versions that have been written to the disk cache.
	stored sync.Map
}

func (s *snapshot) apiGroups() []metav1.APIGroup { return s.groups }

// discoveryDocument is what /api or /apis returns: aggregated discovery, or a bare index from a server without it.
type discoveryDocument struct {
	Items    []apidiscoveryv2.APIGroupDiscovery `json:"items"`
	Groups   []metav1.APIGroup                  `json:"groups"`
	Versions []string                           `json:"versions"`
}

// fetchSnapshot asks for /api and /apis at once.
func (c *Client) fetchSnapshot(ctx context.Context) (*snapshot, error) {
	paths := []string{"/api", "/apis"}
	documents := make([]discoveryDocument, len(paths))
	err := parallel.UntilError(ctx, paths, len(paths), func(ctx context.Context, i int, path string) error {
		req := &request{method: http.MethodGet, prefix: path, accept: discovery.AcceptV2 + "," + discovery.AcceptV1}
		return c.fetch(ctx, req, c.reading(discovering), &documents[i])
	})
	if err != nil {
		return nil, failed(discovering, err)
	}

	s := &snapshot{resources: map[schema.GroupVersion]*metav1.APIResourceList{}, failed: map[schema.GroupVersion]error{}}
	var legacy []metav1.APIGroup
	for _, document := range documents {
		groups, resources, failures := discovery.SplitGroupsAndResources(apidiscoveryv2.APIGroupDiscoveryList{Items: document.Items})
		s.groups = append(s.groups, groups.Groups...)
		maps.Copy(s.resources, resources)
		maps.Copy(s.failed, failures)
		legacy = append(legacy, document.Groups...)
		if slices.Contains(document.Versions, "v1") {
			core := metav1.GroupVersionForDiscovery{GroupVersion: "v1", Version: "v1"}
			legacy = append(legacy, metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{core}, PreferredVersion: core})
		}
	}
	return s, c.addLegacyGroups(ctx, s, legacy)
}

// addLegacyGroups adds the groups of a server without aggregated discovery, with one request per version.
func (c *Client) addLegacyGroups(ctx context.Context, s *snapshot, groups []metav1.APIGroup) error {
	s.groups = append(s.groups, groups...)
	var versions []schema.GroupVersion
	for _, group := range groups {
		versions = append(versions, versionsOf(group)...)
	}
	var mu sync.Mutex
	return parallel.UntilError(ctx, versions, listConcurrency, func(ctx context.Context, _ int, version schema.GroupVersion) error {
		list, err := c.discoverVersion(ctx, version)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			s.failed[version] = err
		} else {
			s.resources[version] = list
		}
		return ctx.Err()
	})
}

func (c *Client) discoverVersion(ctx context.Context, gv schema.GroupVersion) (*metav1.APIResourceList, error) {
	retry := c.reading(discovering)
	retry.Optional = true
	var list metav1.APIResourceList
	err := c.fetch(ctx, &request{method: http.MethodGet, prefix: groupVersionPath(gv)}, retry, &list)
	return &list, err
}

// versionsOf returns a group's versions, the preferred one first.
func versionsOf(group metav1.APIGroup) []schema.GroupVersion {
	var versions []schema.GroupVersion
	for _, version := range group.Versions {
		at := len(versions)
		if version.Version == group.PreferredVersion.Version {
			at = 0
		}
		versions = slices.Insert(versions, at, schema.GroupVersion{Group: group.Name, Version: version.Version})
	}
	return versions
}

// candidates returns the group versions in which to look for a kind.
func candidates(gvk schema.GroupVersionKind, groups func() []metav1.APIGroup) []schema.GroupVersion {
	if gvk.Version != "" {
		return []schema.GroupVersion{gvk.GroupVersion()}
	}
	for _, group := range groups() {
		if group.Name == gvk.Group {
			return versionsOf(group)
		}
	}
	return nil
}

func findKind(gv schema.GroupVersion, list *metav1.APIResourceList, kind string) (Resource, bool) {
	for _, r := range resourcesIn(gv, list) {
		if r.Kind == kind {
			return r, true
		}
	}
	return Resource{}, false
}

// find returns a *DiscoveryError if the kind might be in a group version that failed.
func (s *snapshot) find(gvk schema.GroupVersionKind) (Resource, error) {
	for _, gv := range candidates(gvk, s.apiGroups) {
		if r, found := findKind(gv, s.resources[gv], gvk.Kind); found {
			return r, nil
		}
	}
	for gv, err := range s.failed {
		if gv.Group == gvk.Group && (gvk.Version == "" || gvk.Version == gv.Version) {
			return Resource{}, &DiscoveryError{GroupVersion: gv, Err: err}
		}
	}
	return Resource{}, &unknownKindError{gvk}
}

// listable returns each kind that can be listed, in the most preferred version that has it.
func (s *snapshot) listable() []Resource {
	var resources []Resource
	seen := map[schema.GroupKind]bool{}
	for _, group := range s.groups {
		for _, gv := range versionsOf(group) {
			for _, r := range resourcesIn(gv, s.resources[gv]) {
				if r.Supports("list") && !seen[r.GroupKind()] {
					seen[r.GroupKind()] = true
					resources = append(resources, r)
				}
			}
		}
	}
	return resources
}
