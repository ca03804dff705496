package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const apiService = "kubernetes"

// publishEndpoint keeps the kubernetes Service pointing at the agents' API ports. Each agent
// adds only itself, once it is ready, and removes whoever is no longer ordered to serve.
func (c *ControlPlane) publishEndpoint(ctx context.Context) error {
	client := c.api.Core.Endpoints(metav1.NamespaceDefault)
	endpoints, err := client.Get(ctx, apiService, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if err != nil && !missing {
		return err
	}
	addresses := []string{c.Address.String()}
	others := c.otherServers()
	for _, subset := range endpoints.Subsets {
		for _, listed := range subset.Addresses {
			if address, err := netip.ParseAddr(listed.IP); err == nil && slices.Contains(others, address) {
				addresses = append(addresses, listed.IP)
			}
		}
	}
	slices.Sort(addresses)

	subsets := []v1.EndpointSubset{{Ports: []v1.EndpointPort{{Name: "https", Port: revision.APIPort, Protocol: v1.ProtocolTCP}}}} //nolint:staticcheck // older clusters have nothing else
	for _, address := range addresses {
		subsets[0].Addresses = append(subsets[0].Addresses, v1.EndpointAddress{IP: address})
	}
	changed := !equality.Semantic.DeepEqual(endpoints.Subsets, subsets)
	endpoints.Name, endpoints.Subsets = apiService, subsets
	hasSlices := c.Node.Kubernetes.Version.Has(release.EndpointSlices)
	if hasSlices { // before that, the controller manager mirrors the Endpoints
		metav1.SetMetaDataLabel(&endpoints.ObjectMeta, discoveryv1.LabelSkipMirror, "true")
	}
	switch {
	case missing:
		_, err = client.Create(ctx, endpoints, metav1.CreateOptions{})
	case changed:
		_, err = client.Update(ctx, endpoints, metav1.UpdateOptions{})
	}
	if err != nil || !hasSlices {
		return err
	}
	return c.publishSlice(ctx, addresses)
}

func (c *ControlPlane) publishSlice(ctx context.Context, addresses []string) error {
	var endpoints []discoveryv1.Endpoint
	for _, address := range addresses {
		endpoints = append(endpoints, discoveryv1.Endpoint{Addresses: []string{address}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}})
	}
	client := c.api.Discovery.EndpointSlices(metav1.NamespaceDefault)
	slice, err := client.Get(ctx, apiService, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = client.Create(ctx, &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Name: apiService, Labels: map[string]string{discoveryv1.LabelServiceName: apiService}},
			AddressType: discoveryv1.AddressTypeIPv4,
			Ports:       []discoveryv1.EndpointPort{{Name: new("https"), Port: new(int32(revision.APIPort)), Protocol: new(v1.ProtocolTCP)}},
			Endpoints:   endpoints,
		}, metav1.CreateOptions{})
	case err == nil && !equality.Semantic.DeepEqual(slice.Endpoints, endpoints):
		slice.Endpoints = endpoints
		_, err = client.Update(ctx, slice, metav1.UpdateOptions{})
	}
	return err
}

// namePublisher returns the job that keeps the API's name in the cloud's DNS. It spares that the calls
// which would change nothing, since an account may make only a few a second.
func (c *ControlPlane) namePublisher() func(context.Context) error {
	var published []netip.Addr
	var at, first time.Time
	return func(ctx context.Context) error {
		addresses := c.servingAddresses()
		if slices.Equal(addresses, published) && time.Since(at) < 5*time.Minute {
			return nil
		}
		err := c.Cloud.Publish(ctx, c.Node.Cluster.APIName, c.servingPeers())
		if published, at = addresses, time.Now(); err != nil {
			published = nil
		} else {
			c.unnamed.Store(false)
		}
		if first = cmp.Or(first, at); c.unnamed.Load() && time.Since(first) > c.Patience {
			c.Fail(ctx, instance.DNS, fmt.Errorf("new workers would not find the API: %w", err))
		}
		return err
	}
}
