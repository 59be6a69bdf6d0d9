package planfile

import (
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var projectFormat = format[Project]{kind: "kubectl-kapp project plan", newest: 2, lastPlain: 1, withObjects: (*Project).withObjects}

// Project is the saved plan of a project's apps, on each cluster of one environment.
type Project struct {
	Name        string           `json:"name"`
	Environment string           `json:"environment,omitempty"`
	Created     time.Time        `json:"created"`
	Clusters    []ProjectCluster `json:"clusters"`
}

// ProjectCluster is the part of a project's plan that is for one cluster.
type ProjectCluster struct {
	// Context is empty if the project has no environments. Name is what the cluster was called in any case.
	Context string `json:"context,omitempty"`
	Name    string `json:"name"`
	// Namespaces are created first.
	Namespaces []string     `json:"namespaces,omitempty"`
	Apps       []ProjectApp `json:"apps"`
	// Dropped names the apps that the project no longer has, and that stay.
	Dropped []string `json:"dropped,omitempty"`
}

// ProjectApp is one app's plan, and its place among the others.
type ProjectApp struct {
	Plan    *File `json:"plan"`
	Deletes bool  `json:"deletes,omitempty"`
	// After holds the indexes of the apps that it directly follows.
	After []int `json:"after,omitempty"`
	// Flags are those of the app's keys that matter when a plan is carried out.
	Flags map[string][]string `json:"flags,omitempty"`
}

func (p *Project) withObjects(replace func(*object.Object) *object.Object) *Project {
	c := *p
	c.Clusters = slices.Clone(p.Clusters)
	for i, cluster := range c.Clusters {
		c.Clusters[i].Apps = slices.Clone(cluster.Apps)
		for j, a := range cluster.Apps {
			c.Clusters[i].Apps[j].Plan = a.Plan.withObjects(replace)
		}
	}
	return &c
}

// Encode returns the file's bytes.
func (p *Project) Encode() ([]byte, error) { return projectFormat.seal(p) }

// IsProject reports whether a file's bytes are meant for DecodeProject.
func IsProject(data []byte) bool { return begins(data, projectFormat.kind) }

// DecodeProject is Decode for the plan of a project.
func DecodeProject(data []byte) (*Project, error) {
	p, err := projectFormat.unseal(data)
	if err != nil {
		return nil, err
	}
	for _, cluster := range p.Clusters {
		for _, a := range cluster.Apps {
			if a.Plan == nil || !a.Plan.isWhole() || slices.ContainsFunc(a.After, func(i int) bool { return i < 0 || i >= len(cluster.Apps) }) {
				return nil, errMalformed
			}
		}
	}
	return p, nil
}
