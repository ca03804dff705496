package kube

import (
	"context"
	"encoding/base64"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/prusik-k8s/prusik/internal/addon"
)

// servingLifetime is long because nothing renews the certificate, which only the API server trusts and for one Service.
const servingLifetime = 10 * 365 * 24 * time.Hour

// fillCertificates gives each Secret that asks for one a serving certificate, and has the objects that name it trust that.
func (a *application) fillCertificates(ctx context.Context) error {
	for _, object := range a.objects.OfKind("Secret") {
		host := object.GetAnnotations()[addon.ServesAnnotation]
		if host == "" {
			continue
		}
		secret, err := a.servingSecret(ctx, object, host)
		if err != nil {
			return fmt.Errorf("making the certificate of %s: %w", host, err)
		}
		chain := base64.StdEncoding.EncodeToString(secret.Data[v1.TLSCertKey])
		object.Object["data"] = map[string]any{v1.TLSCertKey: chain, v1.TLSPrivateKeyKey: base64.StdEncoding.EncodeToString(secret.Data[v1.TLSPrivateKeyKey])}
		for _, caller := range a.objects {
			if caller.GetAnnotations()[addon.TrustsAnnotation] != object.GetName() {
				continue
			}
			if err := trust(caller, chain); err != nil {
				return err
			}
		}
	}
	return nil
}

// servingSecret creates the Secret unless it exists. Of agents that race, one creates it and the others try again.
func (a *application) servingSecret(ctx context.Context, object *unstructured.Unstructured, host string) (*v1.Secret, error) {
	secrets := a.Core.Secrets(object.GetNamespace())
	secret, err := secrets.Get(ctx, object.GetName(), metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: servingLifetime})
	if err != nil {
		return nil, err
	}
	secret = &v1.Secret{Type: v1.SecretTypeTLS, Data: map[string][]byte{v1.TLSCertKey: chain, v1.TLSPrivateKeyKey: key}}
	secret.Name, secret.Labels = object.GetName(), object.GetLabels()
	return secrets.Create(ctx, secret, metav1.CreateOptions{})
}

func trust(caller *unstructured.Unstructured, chain string) error {
	if caller.GetKind() == "APIService" {
		return unstructured.SetNestedField(caller.Object, chain, "spec", "caBundle")
	}
	webhooks, _ := caller.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		if fields, ok := webhook.(map[string]any); ok {
			if err := unstructured.SetNestedField(fields, chain, "clientConfig", "caBundle"); err != nil {
				return err
			}
		}
	}
	return nil
}
