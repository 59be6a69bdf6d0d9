package main

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// chainWatch notes when a client can first see each Deployment ready.
type chainWatch struct {
	watch.Interface
	ready chan map[string]time.Time
}

func (t trial) watchChain(ctx context.Context) (*chainWatch, error) {
	events, err := t.cluster.Client.AppsV1().Deployments(t.access.Namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	w := &chainWatch{events, make(chan map[string]time.Time, 1)}
	go func() {
		ready := map[string]time.Time{}
		for event := range events.ResultChan() {
			if d, ok := event.Object.(*appsv1.Deployment); ok && d.Status.AvailableReplicas > 0 && ready[d.Name].IsZero() {
				ready[d.Name] = time.Now()
			}
		}
		w.ready <- ready
	}()
	return w, nil
}

// reactionTime returns the median milliseconds from one link's readiness to the request that creates the next.
func (w *chainWatch) reactionTime(sent []testcluster.Request) (float64, error) {
	w.Stop()
	ready := <-w.ready
	var delays []float64
	previous := ""
	for _, request := range sent {
		if request.Resource != "deployments" || !request.IsWrite() {
			continue
		}
		if since, seen := ready[previous]; seen {
			delays = append(delays, request.Received.Sub(since).Seconds()*1000)
		}
		previous = request.Name
	}
	if len(delays) == 0 {
		return 0, errors.New("no link of the chain was seen to become ready")
	}
	return median(delays), nil
}
