package kube

import (
	"cmp"
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Capabilities returns the server's version, and each API that it serves, as "GROUP/VERSION" and as "GROUP/VERSION/Kind".
func (c *Client) Capabilities(ctx context.Context) (version string, apis []string, err error) {
	var group errgroup.Group
	group.Go(func() (err error) {
		if c.shared.active() {
			version, err = c.shared.version.Get(struct{}{}, func() (string, error) { return c.version(ctx) })
		} else {
			version, err = c.version(ctx)
		}
		return err
	})
	s, err := c.snapshotSince(ctx, c.freshSince())
	if err := cmp.Or(err, group.Wait()); err != nil {
		return "", nil, err
	}
	served := sets.New[string]()
	// An API whose server is down still exists, and a chart must not drop its objects for that.
	for gv := range s.failed {
		served.Insert(gv.String())
	}
	for gv, list := range s.resources {
		served.Insert(gv.String())
		for _, resource := range list.APIResources {
			served.Insert(gv.String() + "/" + resource.Kind)
		}
	}
	return version, sets.List(served), nil
}

func (c *Client) version(ctx context.Context) (string, error) {
	const what = "Reading the cluster's version"
	var info struct {
		GitVersion string `json:"gitVersion"`
	}
	err := c.fetch(ctx, &request{method: http.MethodGet, prefix: "/version"}, c.reading(what), &info)
	return info.GitVersion, failed(what, err)
}
