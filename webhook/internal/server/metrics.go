package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/admit"
)

// result is a verdict in one word, for metrics and logs.
type result string

const (
	resultAllow result = "allow"
	resultWarn  result = "warn"
	resultDeny  result = "deny"
)

type metrics struct {
	handler           http.Handler
	reviews, verdicts *prometheus.CounterVec
	latency           prometheus.Histogram
}

func newMetrics(records *recordCache) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	define := promauto.With(registry)
	define.NewGaugeFunc(prometheus.GaugeOpts{Name: "kapp_webhook_records", Help: "App records in the cache."},
		func() float64 { return float64(records.size()) })
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		reviews: define.NewCounterVec(prometheus.CounterOpts{
			Name: "kapp_webhook_reviews_total", Help: "Reviews answered.",
		}, []string{"verdict"}),
		verdicts: define.NewCounterVec(prometheus.CounterOpts{
			Name: "kapp_webhook_verdicts_total", Help: "Warnings and denials, by the rule that gave them.",
		}, []string{"rule", "verdict"}),
		latency: define.NewHistogram(prometheus.HistogramOpts{
			Name: "kapp_webhook_review_duration_seconds", Help: "Time taken to answer a review.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .1, .5, 1, 3, 5},
		}),
	}
}

func (m *metrics) count(overall result, verdict admit.Verdict) {
	m.reviews.WithLabelValues(string(overall)).Inc()
	for _, finding := range verdict {
		own := resultWarn
		if finding.Severity == check.Error {
			own = resultDeny
		}
		m.verdicts.WithLabelValues(string(finding.Code), string(own)).Inc()
	}
}
