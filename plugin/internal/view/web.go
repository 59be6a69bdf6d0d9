package view

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view/diagram"
)

// ServePlans serves a page with the order of each plan on a loopback port, until ctx ends.
func ServePlans(ctx context.Context, c *Console, plans []*plan.Plan) error {
	if c.opts.JSON {
		return errors.New("--json prints nothing until the end, so it cannot give the address of --diff-ui-alpha")
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	pages := http.NewServeMux()
	for i, p := range plans {
		page, err := diagram.HTML(p.Graph, "Order of changes")
		if err != nil {
			return err
		}
		path := "/"
		if i > 0 {
			path += strconv.Itoa(i+1) + "/"
		}
		pages.HandleFunc("GET "+path+"{$}", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, page)
		})
		c.Block("Diff UI server: http://" + listener.Addr().String() + path + "\n")
	}
	c.Note("nothing will be applied; press Ctrl-C to stop")
	server := &http.Server{Handler: pages, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
