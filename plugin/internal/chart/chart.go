// Package chart fetches a Helm chart and renders it, with Helm's own packages. It writes nothing to a cluster.
package chart

import (
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// Chart is a loaded chart with all its dependencies.
type Chart struct {
	helm *chartv2.Chart
	// digest is of the files of the chart and its dependencies, however they were packed.
	digest string
	// folder is the path that the user gave, if the chart was read from a folder.
	folder string
}
