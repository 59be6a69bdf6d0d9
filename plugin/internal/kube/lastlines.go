package kube

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Resources that tell why a workload is stuck.
var (
	Events                 = coreResource("Event", "events", true)
	PersistentVolumeClaims = coreResource("PersistentVolumeClaim", "persistentvolumeclaims", true)
	ReplicaSets            = Resource{
		GroupVersionKind: object.ReplicaSet.WithVersion("v1"), Plural: "replicasets", Namespaced: true, Verbs: storageVerbs,
	}
)

// lastLinesBytes bounds what LastLines reads, whatever the length of the lines.
const lastLinesBytes = 256 << 10

// LastLines returns the end of a container's log. With previous, it is that of the run before the present one.
func (c *Client) LastLines(ctx context.Context, pod *object.Object, container string, previous bool, count int) ([]string, error) {
	req := Pods.item(http.MethodGet, pod.Namespace(), pod.Name())
	req.subresource, req.accept = "log", "*/*"
	req.params = url.Values{"container": {container}, "tailLines": {strconv.Itoa(count)}, "previous": {strconv.FormatBool(previous)}}
	retry := c.reading("Reading the log of " + Pods.describe(pod.Namespace(), pod.Name()))
	retry.Optional = true
	var text []byte
	err := retry.do(ctx, func(a *attempt) error {
		body, err := c.open(ctx, req, a)
		if err != nil {
			return err
		}
		defer body.Close()
		text, err = io.ReadAll(io.LimitReader(body, lastLinesBytes))
		return err
	})
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines, err
}
