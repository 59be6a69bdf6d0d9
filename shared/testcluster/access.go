package testcluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Access is one user's way into a cluster.
type Access struct {
	Server    string // URL
	Authority []byte // the certificate that signed the server's, as PEM
	Namespace string // the kubeconfig's default
	User      string // the name that RBAC and the audit log know

	// A user has a token, or a certificate and its key.
	Token            string
	Certificate, Key []byte
}

// Config returns a client configuration without a rate limit.
func (a Access) Config() *rest.Config {
	return &rest.Config{
		Host:            a.Server,
		BearerToken:     a.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: a.Authority, CertData: a.Certificate, KeyData: a.Key},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// WriteKubeconfig writes a self-contained kubeconfig. Its one context is named "testcluster".
func (a Access) WriteKubeconfig(path string) error {
	const name = "testcluster"
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: a.Server, CertificateAuthorityData: a.Authority}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: a.Token, ClientCertificateData: a.Certificate, ClientKeyData: a.Key}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: a.Namespace}},
		CurrentContext: name,
	}, path)
}

// User returns access for a user of any name. It may do nothing until [Cluster.Grant]
// says so, unless it is in the group "system:masters".
func (c *Cluster) User(name string, groups ...string) (Access, error) {
	signer, err := tls.LoadX509KeyPair(c.path(authorityCert), c.path(authorityKey))
	if err != nil {
		return Access{}, err
	}
	access := Access{Server: c.Admin.Server, Authority: c.Admin.Authority, User: name}
	access.Certificate, access.Key, err = issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, &signer)
	return access, err
}

// ServiceAccount returns access with a fresh token of an existing ServiceAccount.
func (c *Cluster) ServiceAccount(ctx context.Context, namespace, name string) (Access, error) {
	issued, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return Access{}, err
	}
	return Access{
		Server: c.Admin.Server, Authority: c.Admin.Authority, Namespace: namespace,
		User: "system:serviceaccount:" + namespace + ":" + name, Token: issued.Status.Token,
	}, nil
}

// Grant gives a user rights to resources in one namespace, or in the whole cluster
// if that is "". It returns once the API server honours them.
func (c *Cluster) Grant(ctx context.Context, user, namespace string, rules ...rbacv1.PolicyRule) error {
	rbac := c.Client.RbacV1()
	// A ClusterRole serves both kinds of binding, and keeps the namespace's Roles for the test.
	role, err := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "granted-"}, Rules: rules}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: role.Name}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name}
	subjects := []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}}
	if namespace == "" {
		_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}, metav1.CreateOptions{})
	} else {
		_, err = rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}, metav1.CreateOptions{})
	}
	for _, rule := range rules {
		if err == nil && len(rule.Resources) > 0 {
			err = c.awaitRight(ctx, user, namespace, rule)
		}
	}
	return err
}

// awaitRight waits until the authorizer's caches have caught up with a rule.
func (c *Cluster) awaitRight(ctx context.Context, user, namespace string, rule rbacv1.PolicyRule) error {
	attributes := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		attributes.Name = rule.ResourceNames[0]
	}
	question := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: attributes}}
	return await(ctx, "the rights of "+user, func() error {
		answer, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return errors.New("not allowed")
		}
		return err
	})
}
