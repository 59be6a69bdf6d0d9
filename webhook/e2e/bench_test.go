//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

const (
	benchRecords, benchClasses = 5000, 50
	// A burst is this many updates at once, each of a ConfigMap of this size.
	burstWrites, burstBytes = 32, 1_000_000
	bursts                  = 5

	denialTarget  = 5 * time.Millisecond // at the 99th percentile
	peakTargetMiB = 128
)

// BenchmarkReviews times the built webhook from outside, so its figures include
// TLS and any request to the API server. Every app has groups of its own and
// all share a namespace, which is the worst case for memory. It fails if a target is missed.
func BenchmarkReviews(b *testing.B) {
	admin := install(b, "")
	var creating errgroup.Group
	creating.SetLimit(16)
	for app := range benchRecords {
		stored := benchRecord(b, admin.namespace, app, graph.OpKeep)
		creating.Go(func() error {
			_, err := cluster.Client.CoreV1().ConfigMaps(admin.namespace).Create(b.Context(), stored, metav1.CreateOptions{})
			return err
		})
	}
	must(b, creating.Wait())
	webhook := admin.serve()
	client, err := webhook.client()
	must(b, err)
	defer client.CloseIdleConnections()

	review := func(body []byte, allowed bool) error {
		response, err := client.Post("https://"+webhook.address+"/validate", "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		if err == nil && (!bytes.Contains(reply, fmt.Appendf(nil, `"allowed":%t`, allowed)) || bytes.Contains(reply, []byte("warnings"))) {
			return fmt.Errorf("got %s", reply)
		}
		return err
	}
	owned := func(app int, rule string) *corev1.ConfigMap {
		o := benchObject(admin.namespace, "settings")
		o.Labels = map[string]string{object.LabelApp: benchValue(app)}
		o.Annotations = map[string]string{object.AnnotationIdentity: "v1;" + admin.namespace + "//ConfigMap/settings;v1"}
		if rule != "" {
			o.Annotations[object.AnnotationChangeGroup], o.Annotations[object.AnnotationChangeRule] = "extra", rule
		}
		return o
	}
	for _, c := range []struct {
		name    string
		allowed bool
		write   func(app int) (now, old *corev1.ConfigMap)
	}{
		{"create", true, func(int) (now, old *corev1.ConfigMap) { return owned(0, ""), nil }},
		{"new-rule", true, func(app int) (now, old *corev1.ConfigMap) { return owned(app, benchRule(app, 7)), owned(app, "") }},
		{"no-app", true, func(app int) (now, old *corev1.ConfigMap) {
			now = benchObject(admin.namespace, "loose")
			now.Annotations = map[string]string{object.AnnotationChangeRule: benchRule(app, 7)}
			return now, nil
		}},
		{"new-summary", true, func(app int) (now, old *corev1.ConfigMap) {
			return benchRecord(b, admin.namespace, app, graph.OpUpsert), benchRecord(b, admin.namespace, app, graph.OpKeep)
		}},
		{"denial", false, func(app int) (now, old *corev1.ConfigMap) { return owned(app, benchRule(app, 7)+"x"), owned(app, "") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var times []time.Duration
			cpuBefore := cpuSeconds(b, webhook)
			for b.Loop() {
				now, old := c.write(len(times) % benchRecords)
				body := benchReview(b, now, old)
				start := time.Now()
				must(b, review(body, c.allowed))
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			p50, p99 := times[len(times)/2], times[len(times)*99/100]
			b.ReportMetric(0, "ns/op") // It would include making the requests.
			b.ReportMetric(p50.Seconds()*1000, "p50-ms")
			b.ReportMetric(p99.Seconds()*1000, "p99-ms")
			b.ReportMetric((cpuSeconds(b, webhook)-cpuBefore)*1000/float64(len(times)), "cpu-ms/op")
			b.ReportMetric(peakMiB(b, webhook.pid), "peak-MiB")
			if !c.allowed && p99 > denialTarget {
				b.Errorf("p50 is %v and p99 %v; the target for p99 is %v", p50, p99, denialTarget)
			}
		})
	}

	// Each review holds the ConfigMap twice, and keeps it while the record is read again.
	now, old := owned(0, benchRule(0, 7)+"x"), owned(0, "")
	now.Data = map[string]string{"file": strings.Repeat("x", burstBytes)}
	old.Data = now.Data
	large := benchReview(b, now, old)
	b.Run("burst", func(b *testing.B) {
		var slowest time.Duration
		for range bursts { // Not b.Loop, since -benchtime suits small reviews.
			start := time.Now()
			var writes errgroup.Group
			for range burstWrites {
				writes.Go(func() error { return review(large, false) })
			}
			must(b, writes.Wait())
			slowest = max(slowest, time.Since(start))
		}
		peak := peakMiB(b, webhook.pid)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(slowest.Seconds()*1000, "max-ms")
		b.ReportMetric(peak, "peak-MiB")
		if peak > peakTargetMiB {
			b.Errorf("the peak is %.0f MiB; the target is %d MiB", peak, peakTargetMiB)
		}
	})
}

func benchValue(app int) string { return strconv.Itoa(1_700_000_000 + app) }
func benchGroup(app, class int) string {
	return fmt.Sprintf("app-%d.example.com/stage-%02d", app, class)
}
func benchRule(app, class int) string { return "upsert after upserting " + benchGroup(app, class) }

func benchObject(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
	}
}

func benchRecord(b *testing.B, namespace string, app int, op graph.Operation) *corev1.ConfigMap {
	summary := &graph.Summary{Version: graph.SummaryVersion}
	for class := range benchClasses {
		summary.Classes = append(summary.Classes, graph.Class{Op: op, Groups: []string{benchGroup(app, class)}})
		if class > 0 {
			summary.Classes[class].Rules = []string{benchRule(app, class-1)}
		}
	}
	data, err := (&record.Record{Spec: record.Spec{LabelKey: object.LabelApp, LabelValue: benchValue(app)}, Summary: summary}).Encode()
	must(b, err)
	stored := benchObject(namespace, fmt.Sprint("app-", app))
	stored.Labels, stored.Data = map[string]string{object.LabelIsApp: ""}, data
	return stored
}

func benchReview(b *testing.B, now, old *corev1.ConfigMap) []byte {
	request := &admissionv1.AdmissionRequest{
		UID: "1", Operation: admissionv1.Create, Object: runtime.RawExtension{Object: now},
		UserInfo: authenticationv1.UserInfo{Username: "ada", Groups: []string{"system:masters"}},
	}
	if old != nil {
		request.Operation, request.OldObject.Object = admissionv1.Update, old
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request,
	})
	must(b, err)
	return body
}

// peakMiB returns the most memory that a process has had resident.
func peakMiB(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(b, err)
	return numberAfter(b, string(status), "VmHWM:") / 1024
}

func cpuSeconds(b *testing.B, r *replica) float64 {
	metrics, _, err := r.get("/metrics")
	must(b, err)
	return numberAfter(b, metrics, "\nprocess_cpu_seconds_total")
}

func numberAfter(b *testing.B, text, label string) (number float64) {
	_, rest, _ := strings.Cut(text, label)
	_, err := fmt.Sscan(rest, &number)
	must(b, err)
	return number
}
