package merge

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
)

func TestAdoptLabelsTheJobsOfACronJob(t *testing.T) {
	cronJob := func(labels, image string) string {
		return `{apiVersion: batch/v1, kind: CronJob, metadata: {name: c, labels: {` + labels + `}},
			spec: {jobTemplate: {spec: {template: {metadata: {labels: {` + labels + `}}, spec: {containers: [{name: c, image: ` + image + `}]}}}}}}`
	}
	manifest := objecttest.Parse(t, cronJob(`kapp.k14s.io/app: "1", team: new`, "new"))
	live := objecttest.Parse(t, cronJob("team: old", "old"))
	checkChanges(t, "adopted", Adopt(manifest, live, defaults()), []string{
		`metadata.labels["kapp.k14s.io/app"]: null -> "1"`,
		`spec.jobTemplate.spec.template.metadata.labels["kapp.k14s.io/app"]: null -> "1"`,
	})
}
