package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/version"
)

// serviceHostPlaceholder, in an inline kubeconfig, stands for the API server as a pod reaches it.
const serviceHostPlaceholder = "${KAPP_KUBERNETES_SERVICE_HOST_PORT}"

// connectionFlags are kubectl's connection flags and kapp's spellings of them.
type connectionFlags struct {
	kubectl         *genericclioptions.ConfigFlags
	context, inline string
	qps             float32
	burst           int
}

func (f *connectionFlags) add(flags *pflag.FlagSet) {
	f.kubectl = genericclioptions.NewConfigFlags(true)
	section(flags, "Connection", func(fs *pflag.FlagSet) {
		f.kubectl.AddFlags(fs)
		fs.Lookup("namespace").Usage = "Namespace of the app's record, and of objects that name none ($KAPP_NAMESPACE, else the kubeconfig's)"
		fs.Lookup("kubeconfig").Usage = "Path to the kubeconfig file ($KAPP_KUBECONFIG, else as kubectl finds it)"
		fs.Lookup("cache-dir").Usage = "Directory of the discovery cache, shared with kubectl ($KUBECACHEDIR, else ~/.kube/cache)"
		fs.Lookup("cache-dir").DefValue = ""
		fs.StringVar(&f.context, "kubeconfig-context", "", "Same as --context ($KAPP_KUBECONFIG_CONTEXT)")
		fs.StringVar(&f.inline, "kubeconfig-yaml", "",
			"The kubeconfig's content, which wins over --kubeconfig and --kubeconfig-context ($KAPP_KUBECONFIG_YAML)")
		fs.Float32Var(&f.qps, "kube-api-qps", 0, "Most API requests a second; 0 leaves the pace to the server")
		countVar(fs, &f.burst, "kube-api-burst", 10, 0, "Requests that may go out at once before --kube-api-qps slows them")
	})
}

// open returns a client for the cluster that the flags and the environment name. It makes no request.
func (f *connectionFlags) open(opts kube.Options) (cluster, error) { return f.openContext("", opts) }

// openContext is open for a context that a project names, if that is not empty.
func (f *connectionFlags) openContext(name string, opts kube.Options) (cluster, error) {
	if math.IsNaN(float64(f.qps)) {
		return cluster{}, errors.New("invalid --kube-api-qps: expected a number")
	}
	loader, err := f.loader()
	if err != nil {
		return cluster{}, err
	}
	if name != "" {
		if loader, err = f.inContext(loader, name); err != nil {
			return cluster{}, err
		}
	}
	config, err := loader.ClientConfig()
	if err != nil {
		return cluster{}, fmt.Errorf("Building Kubernetes config: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return cluster{}, fmt.Errorf("Building Kubernetes config: %w", err)
	}
	opts.QPS, opts.Burst, opts.CacheDir = f.qps, f.burst, *f.kubectl.CacheDir
	opts.UserAgent = fmt.Sprintf("kubectl-kapp/%s (%s/%s)", version.String(), runtime.GOOS, runtime.GOARCH)
	client, err := kube.New(config, opts)
	return cluster{Client: client, namespace: namespace}, err
}

func (f *connectionFlags) loader() (clientcmd.ClientConfig, error) {
	k := f.kubectl
	if *k.Context != "" && f.context != "" && *k.Context != f.context {
		return nil, errors.New("--context and --kubeconfig-context name different contexts")
	}
	*k.Namespace = cmp.Or(*k.Namespace, os.Getenv("KAPP_NAMESPACE"))
	if inline := f.inlineConfig(); inline != "" {
		return f.inlineLoader(inline)
	}
	*k.KubeConfig = cmp.Or(*k.KubeConfig, os.Getenv("KAPP_KUBECONFIG"))
	*k.Context = cmp.Or(*k.Context, f.context, os.Getenv("KAPP_KUBECONFIG_CONTEXT"))
	return k.ToRawKubeConfigLoader(), nil
}

func (f *connectionFlags) inlineConfig() string {
	return cmp.Or(f.inline, os.Getenv("KAPP_KUBECONFIG_YAML"))
}

// inlineLoader applies kubectl's flags itself, since ConfigFlags reads only files.
func (f *connectionFlags) inlineLoader(content string) (clientcmd.ClientConfig, error) {
	address := os.Getenv("KUBERNETES_SERVICE_HOST")
	if port := os.Getenv("KUBERNETES_SERVICE_PORT"); port != "" {
		address = net.JoinHostPort(address, port)
	}
	config, err := clientcmd.Load([]byte(strings.ReplaceAll(content, serviceHostPlaceholder, address)))
	if err != nil {
		return nil, fmt.Errorf("reading --kubeconfig-yaml: %w", err)
	}
	return clientcmd.NewDefaultClientConfig(*config, f.overrides()), nil
}

func (f *connectionFlags) inContext(loader clientcmd.ClientConfig, name string) (clientcmd.ClientConfig, error) {
	config, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("Building Kubernetes config: %w", err)
	}
	if config.Contexts[name] == nil {
		return nil, fmt.Errorf("the kubeconfig has no such context; it has %s", cmp.Or(report.Abridge(slices.Sorted(maps.Keys(config.Contexts)), 10), "none"))
	}
	overrides := f.overrides()
	// The context is binding, its namespace included.
	overrides.CurrentContext, overrides.Context.Namespace = name, ""
	return clientcmd.NewNonInteractiveClientConfig(config, name, overrides, loader.ConfigAccess()), nil
}

// contextName returns that of the context which the flags, the environment or the kubeconfig choose.
func (f *connectionFlags) contextName() string {
	loader, err := f.loader()
	if err != nil {
		return ""
	}
	config, _ := loader.RawConfig()
	return cmp.Or(*f.kubectl.Context, config.CurrentContext)
}

func (f *connectionFlags) overrides() *clientcmd.ConfigOverrides {
	k := f.kubectl
	extras := map[string][]string{}
	for _, extra := range *k.ImpersonateUserExtra {
		key, value, _ := strings.Cut(extra, "=")
		extras[key] = append(extras[key], value)
	}
	return &clientcmd.ConfigOverrides{
		CurrentContext: *k.Context,
		Timeout:        *k.Timeout,
		Context:        clientcmdapi.Context{Cluster: *k.ClusterName, AuthInfo: *k.AuthInfoName, Namespace: *k.Namespace},
		ClusterInfo: clientcmdapi.Cluster{
			Server: *k.APIServer, TLSServerName: *k.TLSServerName, CertificateAuthority: *k.CAFile, ProxyURL: *k.ProxyURL,
			InsecureSkipTLSVerify: *k.Insecure, DisableCompression: *k.DisableCompression,
		},
		AuthInfo: clientcmdapi.AuthInfo{
			ClientCertificate: *k.CertFile, ClientKey: *k.KeyFile, Token: *k.BearerToken,
			Impersonate: *k.Impersonate, ImpersonateUID: *k.ImpersonateUID,
			ImpersonateGroups: *k.ImpersonateGroup, ImpersonateUserExtra: extras,
		},
	}
}
