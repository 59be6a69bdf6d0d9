package kube

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
)

// mutableConn can be made to swallow what is written, as a connection does whose route has gone.
type mutableConn struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutableConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestOneConnectionIsSharedAndReplacedWhenItGoesSilent(t *testing.T) {
	f := setUp(t)
	var dials atomic.Int32
	var muted atomic.Bool
	cfg := cluster.Admin.Config()
	cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil && dials.Add(1) == 1 {
			conn = mutableConn{conn, &muted}
		}
		return conn, err
	}
	client, err := New(cfg, Options{})
	f.must(err)

	f.must(parallel.UntilError(t.Context(), make([]struct{}, 32), 32, func(ctx context.Context, _ int, _ struct{}) error {
		_, err := client.Get(ctx, ConfigMaps, f.ns, "absent")
		return err
	}))
	if dials.Load() != 1 {
		t.Errorf("the first requests dialled %d times", dials.Load())
	}

	muted.Store(true)
	_, err = client.Create(t.Context(), ConfigMaps, f.configMap("one"), WriteOptions{})
	if err != nil || dials.Load() != 2 {
		t.Errorf("after %d dials: %v", dials.Load(), err)
	}
}
