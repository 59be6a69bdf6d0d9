package main

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/server"
)

type settings struct {
	server.Options
	kubeconfig string
	version    bool
}

func parseFlags(args []string, help io.Writer) (settings, error) {
	var s settings
	flags := pflag.NewFlagSet("kapp-webhook", pflag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprintf(help, "Refuse broken ordering rules and stolen app labels, whoever writes them.\n\n"+
			"Usage:\n  kapp-webhook [flags]\n\nFlags:\n%s", flags.FlagUsages())
	}
	listen := flags.String("listen", ":9443", "The one `HOST:PORT` that serves reviews, /healthz, /readyz and /metrics, over HTTPS")
	mode := flags.String("mode", string(server.Enforce), "enforce, or warn to turn every denial into a warning")
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "Use this kubeconfig `FILE` instead of the pod's ServiceAccount")
	flags.StringVar(&s.CertDir, "cert-dir", "", "Serve tls.crt and tls.key from this `DIR` instead of making certificates")
	flags.DurationVar(&s.CertLifetime, "cert-lifetime", 365*24*time.Hour, "How long a certificate is valid; its replacement is made halfway")
	flags.StringVar(&s.Namespace, "namespace", "kapp-system", "Namespace of the webhook's Service and Secret")
	flags.StringVar(&s.Name, "name", "kapp-webhook", "Name of the Service and the webhook configuration; the Secret is NAME-tls")
	flags.BoolVar(&s.version, "version", false, "Print the version")
	if err := flags.Parse(args); err != nil {
		return s, err
	}

	if flags.NArg() == 1 && flags.Arg(0) == "version" {
		s.version = true
	} else if flags.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if s.Mode = server.Mode(*mode); s.Mode != server.Enforce && s.Mode != server.Warn {
		return s, fmt.Errorf("--mode is %q, but must be %s or %s", *mode, server.Enforce, server.Warn)
	}
	if s.CertLifetime < server.MinCertLifetime {
		return s, fmt.Errorf("--cert-lifetime must be at least %s", server.MinCertLifetime)
	}
	for _, name := range []string{"cert-lifetime", "namespace", "name"} {
		if s.CertDir != "" && flags.Changed(name) {
			return s, fmt.Errorf("--%s is for the webhook's own certificates, so it cannot go with --cert-dir", name)
		}
	}
	host, portText, err := net.SplitHostPort(*listen)
	if err != nil {
		return s, fmt.Errorf("--listen: %w", err)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return s, fmt.Errorf("--listen: port %q is not a number from 1 to 65535", portText)
	}
	s.Host, s.Port = host, int(port)
	return s, nil
}
