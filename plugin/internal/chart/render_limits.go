package chart

import (
	"context"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// maxRenderMemory is how far the heap may grow during a rendering. The output is measured
// against manifest.MaxInput only once it is complete, which a runaway template's never is.
const maxRenderMemory = 4 * manifest.MaxInput

// supervise returns when render does, when ctx ends, or when memory runs away.
// Nothing can interrupt a template that calls none of our functions, so its goroutine is abandoned instead.
func supervise(ctx context.Context, render func(context.Context) (*Rendering, check.Findings)) (*Rendering, check.Findings) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var rendering *Rendering
	var findings check.Findings
	done, limit := make(chan struct{}), liveHeap()+maxRenderMemory
	go func() {
		defer close(done)
		rendering, findings = render(ctx)
	}()
	for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; {
		select {
		case <-done:
			if ctx.Err() == nil {
				return rendering, findings
			}
		case <-ctx.Done():
		case <-tick:
			if liveHeap() > limit {
				stop(fmt.Errorf("its templates took more than %d MiB of memory", maxRenderMemory>>20))
			}
		}
	}
	return nil, check.Findings{{
		Code: CodeTemplate, Severity: check.Error, Message: "stopped while rendering the chart: " + context.Cause(ctx).Error(),
	}}
}

func liveHeap() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
