package view

import (
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// projectPlanVersion is the version of a project's JSON plan. Adding a key does not change it.
const projectPlanVersion = 1

type jsonProject struct {
	Version     int           `json:"version"`
	Project     string        `json:"project"`
	Environment string        `json:"environment"`
	Clusters    []jsonCluster `json:"clusters"`
}

type jsonCluster struct {
	Name          string           `json:"name"`
	URL           string           `json:"url"`
	NewNamespaces []string         `json:"newNamespaces"`
	Apps          []jsonProjectApp `json:"apps"`
	Remarks       []string         `json:"remarks"`
}

type jsonProjectApp struct {
	jsonPlan
	DeletesApp bool     `json:"deletesApp"`
	After      []string `json:"after"`
}

func (p *Project) planOf(a project.AppOutline) appPlan {
	own := p.apps[a.Target]
	remarks := own.remarks
	if a.Deletes {
		remarks = slices.Concat([]remark{{Text: "This deletes the app, with its history", Warning: true}}, remarks)
	}
	return appPlan{App: a.App, Namespace: a.Namespace, Cluster: a.Cluster, Plan: own.plan, Masker: own.masker, Remarks: remarks}
}

func (p *Project) jsonDocument(outline project.Outline) jsonProject {
	document := jsonProject{Version: projectPlanVersion, Project: outline.Project, Environment: outline.Environment}
	for _, cluster := range outline.Clusters {
		// An empty list is [], and never null.
		item := jsonCluster{
			Name: cluster.Name, URL: cluster.URL,
			NewNamespaces: append([]string{}, cluster.Namespaces...), Apps: []jsonProjectApp{}, Remarks: []string{},
		}
		for _, a := range cluster.Apps {
			item.Apps = append(item.Apps, jsonProjectApp{p.planOf(a).jsonDocument(), a.Deletes, append([]string{}, a.After...)})
		}
		for _, text := range project.DroppedWarnings(cluster.Name, cluster.Dropped) {
			item.Remarks = append(item.Remarks, remark{Text: text, Warning: true}.String())
		}
		document.Clusters = append(document.Clusters, item)
	}
	return document
}

// maxProjectHeading is what the plans leave of GitHub's limit, less some room for what a pipeline adds.
const maxProjectHeading = 4000

func (p *Project) markdown(outline project.Outline) string {
	heading := "## Plan for " + projectTitle(outline, inlineCode) + "\n\n"
	var plans []appPlan
	var leftOut int
	for _, cluster := range outline.Clusters {
		for _, a := range cluster.Apps {
			own := p.planOf(a)
			if a.Changes || slices.ContainsFunc(own.Remarks, func(r remark) bool { return r.Warning }) {
				plans = append(plans, own)
			}
		}
		line := markdownCluster(cluster)
		if len(heading)+len(line) > maxProjectHeading {
			leftOut++
		} else {
			heading += line + "\n"
		}
	}
	if leftOut > 0 {
		heading += fmt.Sprintf("- and %s more\n", counted(leftOut, "cluster"))
	}
	if len(plans) == 0 {
		return heading
	}
	return heading + "\n" + markdownComment(plans, p.format.Context)
}

// markdownCluster returns a cluster's item in the list that heads a comment.
func markdownCluster(cluster project.ClusterOutline) string {
	var changing int
	for _, a := range cluster.Apps {
		if a.Changes {
			changing++
		}
	}
	line := fmt.Sprintf("- Cluster %s: %d of %s to change", inlineCode(cluster.Name), changing, counted(len(cluster.Apps), "app"))
	if len(cluster.Namespaces) > 0 {
		line += "; namespaces to create: " + inlineCode(report.Abridge(cluster.Namespaces, report.ListedAtMost))
	}
	if len(cluster.Dropped) > 0 {
		line += "; **no longer in the project, and kept:** " + inlineCode(report.Abridge(cluster.Dropped, report.ListedAtMost))
	}
	return line
}
