//go:build linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

func TestOutageUnderTheDefault(t *testing.T) {
	admin := install(t, "")
	admin.serve().stop()
	admin.deploy("shop", release(t, 1)).isAdmitted()
	admin.create(configMap("a", malformedRule)).isAdmitted()
}

func TestOutageUnderFailClosed(t *testing.T) {
	admin := install(t, "overlays/fail-closed")
	webhook := admin.serve()
	admin.deploy("shop", release(t, 1)).isAdmitted()
	webhook.stop()

	grouped := configMap("grouped", "kapp.k14s.io/change-group: a")
	admin.create(grouped).fails("failed calling webhook")
	for _, command := range []string{
		"create configmap unrelated", "create clusterrole unrelated --verb=get --resource=pods --dry-run=server", "auth can-i get pods",
		"label deployment web team=shop", "scale deployment web --replicas=3", "rollout restart deployment web", "rollout status deployment web",
	} {
		admin.kubectl(strings.Fields(command)...).succeeds()
	}

	admin.unregister()
	eventually(t, func() error { return admin.create(grouped).check(true) })
}

func TestRotationDropsNoRequest(t *testing.T) {
	admin := install(t, "overlays/fail-closed")
	_, err := webhookBinary() // Compiling must not use up the certificate.
	must(t, err)
	host, port, err := net.SplitHostPort(serviceAddress(t))
	must(t, err)
	replicas := []*replica{
		startReplica(t, "", net.JoinHostPort(host, port), "--cert-lifetime=50s"),
		startReplica(t, "", net.JoinHostPort(host, "1"+port), "--cert-lifetime=50s"),
	}
	first := replicas[0].awaitReady()
	if second := replicas[1].awaitReady(); second != first {
		t.Errorf("the replicas serve certificates %s and %s", first, second)
	}
	eventually(t, admin.probe)

	eventually(t, func() (unfinished error) {
		must(t, admin.probe())
		for _, r := range replicas {
			_, serial, err := r.get("/readyz")
			must(t, err)
			if serial == first {
				unfinished = fmt.Errorf("%s still serves the first certificate", r.address)
			}
		}
		return unfinished
	})
	must(t, admin.probe())
}

func TestLostConfigurationAndSecretAreRestored(t *testing.T) {
	admin := install(t, "")
	webhook := admin.serve()
	serial := webhook.awaitReady()

	admin.unregister()
	admin.kubectl("delete", "secret", "-n", home, secretName).succeeds()
	admin.kubectl("apply", "-k", manifests).succeeds()
	webhook.awaitReady()
	eventually(t, admin.probe)

	webhook.stop()
	if restarted := admin.serve().awaitReady(); restarted != serial {
		t.Errorf("certificate %s was replaced by %s", serial, restarted)
	}
}

func TestCertificateFromAFolder(t *testing.T) {
	admin := install(t, "")
	rendered := admin.kubectl("kustomize", filepath.Join(manifests, "overlays/cert-manager")).succeeds("--cert-dir=/tls", "mountPath: /tls", "inject-ca-from")
	if strings.Contains(rendered.output, "- update") || strings.Contains(rendered.output, "kind: Secret") {
		t.Errorf("the overlay keeps what self-made certificates need:\n%s", rendered.output)
	}

	// The test does cert-manager's part.
	chain, key, err := cert.GenerateSelfSignedCertKey(serviceHost, nil, nil)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	admin.kubectl("patch", "validatingwebhookconfiguration", name, "-p", fmt.Sprintf(
		`{"webhooks": [{"name": "objects.kapp.k14s.io", "clientConfig": {"caBundle": %q}}]}`, base64.StdEncoding.EncodeToString(chain))).succeeds()
	admin.kubectl("delete", "-n", home, "rolebinding/kapp-webhook-certificates", "clusterrolebinding/kapp-webhook-certificates").succeeds()

	if log := admin.serve("--cert-dir", dir).log(); strings.Contains(log, "forbidden") {
		t.Errorf("the webhook wants more rights than the overlay gives:\n%s", log)
	}
}

func TestPluginInstallsUpgradesAndDeletesIt(t *testing.T) {
	admin := newAdmin(t)
	admin.kubectl("delete", "-k", manifests, "--ignore-not-found").succeeds()
	t.Cleanup(admin.unregister)
	deploy := func(overlay string, args ...string) outcome {
		rendered := admin.kubectl("kustomize", filepath.Join(manifests, overlay)).succeeds().output
		return admin.deploy(name, rendered, append(args, "-n", home)...)
	}
	secret := func() string {
		return admin.kubectl("get", "secret", "-n", home, secretName, "-o", "jsonpath={.data}").succeeds("tls.key").output
	}

	// Nothing answers yet, so this also shows that the webhook is not in its own way.
	deploy("overlays/fail-closed").succeeds()
	webhook := admin.serve()
	filled := secret()

	// Stopped, it cannot mend what a deploy breaks.
	webhook.stop()
	deploy("overlays/fail-closed").succeeds("0 create, 0 delete, 0 update")
	deploy("overlays/warn", "--foreign-fields=revert").succeeds()
	deploy("overlays/fail-closed").succeeds()
	if secret() != filled {
		t.Error("a deploy changed the certificate")
	}
	admin.kubectl("get", "validatingwebhookconfiguration", name, "-o", "yaml").succeeds("caBundle: ")

	admin.kapp("", "delete", "-a", name, "-n", home).succeeds()
	admin.kubectl("get", "namespace", home).fails("NotFound")
	admin.kubectl("get", "validatingwebhookconfiguration", name).fails("NotFound")
}
