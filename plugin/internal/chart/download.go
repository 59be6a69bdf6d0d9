package chart

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
)

const (
	downloadAgent = "kubectl-kapp"
	maxRedirects  = 10
)

var errDownloadTooLarge = fmt.Errorf("the download is larger than the limit of %d MiB", manifest.MaxInput>>20)

// download returns a repository's index, which may travel compressed, or one of its archives.
func (f *fetcher) download(ctx context.Context, repo repository, address *url.URL, isIndex bool) ([]byte, error) {
	ctx, cancel := f.withTimeout(ctx)
	defer cancel()
	place := shownAddress(address)
	client, err := f.httpClient(repo)
	if err != nil {
		return nil, err
	}
	request := (&http.Request{URL: address, Header: http.Header{"User-Agent": {downloadAgent}}}).WithContext(ctx)
	if !isIndex {
		// Some servers call a .tgz gzip-encoded, and the transport would then unzip it.
		request.Header.Set("Accept-Encoding", "identity")
	}
	login := address.User
	if login == nil && (repo.PassCredentials || sameOrigin(address, repo.address)) {
		login = repo.login()
	}
	if login != nil {
		password, _ := login.Password()
		request.SetBasicAuth(login.Username(), password)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, downloadFailure(ctx, place, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case isRefusal(status) && login != nil:
		return nil, loadFailure(CodeLogin, place, "the login was refused: "+answered(status), "check the user and password, and what they may read")
	case isRefusal(status):
		return nil, loadFailure(CodeLogin, place, "a login is needed: "+answered(status),
			"store one with 'helm repo add --username', and --pass-credentials if the archives are on another host")
	case status == http.StatusNotFound:
		return nil, loadFailure(CodeNotFound, place, answered(status), "check the address")
	case status != http.StatusOK:
		return nil, loadFailure(CodeUnreadable, place, answered(status), "check the address, or try again later")
	case response.ContentLength > manifest.MaxInput:
		return nil, downloadFailure(ctx, place, errDownloadTooLarge)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, manifest.MaxInput+1))
	if len(data) > manifest.MaxInput {
		err = errDownloadTooLarge
	}
	if err != nil {
		return nil, downloadFailure(ctx, place, err)
	}
	return data, nil
}

func (f *fetcher) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("timed out after %s", f.timeout))
}

// httpClient returns a client with the certificates of the command and of a repository. It retries faults of the server.
func (f *fetcher) httpClient(repo repository) (*http.Client, error) {
	config := &tls.Config{InsecureSkipVerify: f.ref.InsecureSkipTLSVerify || repo.Insecure}
	for _, name := range []string{f.ref.CAFile, repo.CAFile} {
		if name == "" {
			continue
		}
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, unreadablePath(name, err)
		}
		system, _ := x509.SystemCertPool()
		config.RootCAs = cmp.Or(config.RootCAs, system, x509.NewCertPool())
		if !config.RootCAs.AppendCertsFromPEM(data) {
			return nil, loadFailure(CodeUnreadable, name, "the file holds no certificate", "give the CA's certificate as PEM")
		}
	}
	if repo.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(repo.CertFile, repo.KeyFile)
		if err != nil {
			return nil, loadFailure(CodeLogin, repo.CertFile, "the client certificate cannot be used: "+err.Error(), "check it and its key")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	return &http.Client{Transport: retry.NewTransport(transport), CheckRedirect: guardRedirect}, nil
}

// guardRedirect keeps a login at its server. By itself, net/http passes one on to other ports and to subdomains.
func guardRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	first := via[0].URL
	isUpgrade := next.URL.Scheme == "https" && next.URL.Host == first.Host
	if !isUpgrade && !sameOrigin(next.URL, first) {
		next.Header.Del("Authorization")
		next.Header.Del("Referer")
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

func isRefusal(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func answered(status int) string {
	return fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
}

// downloadFailure explains why no whole answer came.
func downloadFailure(ctx context.Context, place string, err error) error {
	// This wrapper repeats the address with its query.
	if urlError, found := errors.AsType[*url.Error](err); found {
		err = urlError.Err
	}
	code, remedy := CodeUnreadable, "check the address, the network and any proxy"
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case untrusted:
		remedy = "if its CA is a private one, name that with --chart-ca-file"
	case errors.Is(err, http.ErrSchemeMismatch):
		remedy = "if it has no TLS, use http:// for a repository, or --plain-http for a registry"
	case errors.Is(err, errDownloadTooLarge):
		code, remedy = manifest.CodeInputTooLarge, "check the address"
	}
	return loadFailure(code, place, "cannot be fetched: "+err.Error(), remedy)
}
