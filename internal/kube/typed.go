package kube

import (
	"errors"
	"net/http"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

// client-go's own typed clients link every API group and register them all at start-up, in each of prusik's processes.
// These are made from the same generic client, for three groups and only when they are needed.

// apiGroup is a client for one version of one group.
type apiGroup struct {
	client     rest.Interface
	parameters runtime.ParameterCodec
}

func newAPIGroup(config rest.Config, shared *http.Client, version schema.GroupVersion, register func(*runtime.Scheme) error) (apiGroup, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, v1.SchemeGroupVersion) // Errors come as its Status.
	registerErr := register(scheme)
	config.GroupVersion, config.APIPath = &version, apiRoot(version.Group)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientForConfigAndClient(&config, shared)
	return apiGroup{client, runtime.NewParameterCodec(scheme)}, errors.Join(registerErr, err)
}

func apiRoot(group string) string {
	if group == "" {
		return "/api"
	}
	return "/apis"
}

// RESTClient makes the requests that no typed client has.
func (g apiGroup) RESTClient() rest.Interface { return g.client }

type object interface {
	runtime.Object
	metav1.Object
}

func typed[T object, L runtime.Object](g apiGroup, resource, namespace string, one T, list L) *gentype.ClientWithList[T, L] {
	return gentype.NewClientWithList(resource, g.client, g.parameters, namespace,
		func() T { return one.DeepCopyObject().(T) }, func() L { return list.DeepCopyObject().(L) }, gentype.PrefersProtobuf[T]())
}

// Core is the API group without a name.
type Core struct{ apiGroup }

// Nodes returns a client for the cluster's.
func (g Core) Nodes() *gentype.ClientWithList[*v1.Node, *v1.NodeList] {
	return typed(g.apiGroup, "nodes", "", &v1.Node{}, &v1.NodeList{})
}

// Namespaces returns a client for the cluster's.
func (g Core) Namespaces() *gentype.ClientWithList[*v1.Namespace, *v1.NamespaceList] {
	return typed(g.apiGroup, "namespaces", "", &v1.Namespace{}, &v1.NamespaceList{})
}

// Pods returns a client for those of a namespace.
func (g Core) Pods(namespace string) *gentype.ClientWithList[*v1.Pod, *v1.PodList] {
	return typed(g.apiGroup, "pods", namespace, &v1.Pod{}, &v1.PodList{})
}

// ConfigMaps returns a client for those of a namespace.
func (g Core) ConfigMaps(namespace string) *gentype.ClientWithList[*v1.ConfigMap, *v1.ConfigMapList] {
	return typed(g.apiGroup, "configmaps", namespace, &v1.ConfigMap{}, &v1.ConfigMapList{})
}

// Secrets returns a client for those of a namespace.
func (g Core) Secrets(namespace string) *gentype.ClientWithList[*v1.Secret, *v1.SecretList] {
	return typed(g.apiGroup, "secrets", namespace, &v1.Secret{}, &v1.SecretList{})
}

// Services returns a client for those of a namespace.
func (g Core) Services(namespace string) *gentype.ClientWithList[*v1.Service, *v1.ServiceList] {
	return typed(g.apiGroup, "services", namespace, &v1.Service{}, &v1.ServiceList{})
}

// ServiceAccounts returns a client for those of a namespace.
func (g Core) ServiceAccounts(namespace string) *gentype.ClientWithList[*v1.ServiceAccount, *v1.ServiceAccountList] {
	return typed(g.apiGroup, "serviceaccounts", namespace, &v1.ServiceAccount{}, &v1.ServiceAccountList{})
}

// Events returns a client for those of a namespace.
func (g Core) Events(namespace string) *gentype.ClientWithList[*v1.Event, *v1.EventList] {
	return typed(g.apiGroup, "events", namespace, &v1.Event{}, &v1.EventList{})
}

// Endpoints returns a client for those of a namespace.
//
//nolint:staticcheck // older clusters have nothing else
func (g Core) Endpoints(namespace string) *gentype.ClientWithList[*v1.Endpoints, *v1.EndpointsList] {
	return typed(g.apiGroup, "endpoints", namespace, &v1.Endpoints{}, &v1.EndpointsList{})
}

// Coordination is the API group coordination.k8s.io.
type Coordination struct{ apiGroup }

// Leases returns a client for those of a namespace.
func (g Coordination) Leases(namespace string) *gentype.ClientWithList[*coordinationv1.Lease, *coordinationv1.LeaseList] {
	return typed(g.apiGroup, "leases", namespace, &coordinationv1.Lease{}, &coordinationv1.LeaseList{})
}

// Discovery is the API group discovery.k8s.io.
type Discovery struct{ apiGroup }

// EndpointSlices returns a client for those of a namespace.
func (g Discovery) EndpointSlices(namespace string) *gentype.ClientWithList[*discoveryv1.EndpointSlice, *discoveryv1.EndpointSliceList] {
	return typed(g.apiGroup, "endpointslices", namespace, &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{})
}
