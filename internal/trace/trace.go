// Package trace logs calls to clouds and APIs, at slog's debug level. It logs no header, query or body, where secrets travel.
package trace

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Call logs one call that has ended.
func Call(ctx context.Context, service, call string, began time.Time, result string) {
	slog.DebugContext(ctx, service, "call", call, "result", result, "took", time.Since(began).Round(100*time.Microsecond))
}

// Result names an outcome without an error's text, which may quote the request.
func Result(err error) string {
	if err != nil {
		return "failed"
	}
	return "ok"
}

// Kubernetes logs the requests of a transport.
func Kubernetes(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	response, err := t.next.RoundTrip(request)
	result := Result(err)
	if err == nil {
		result = response.Status
	}
	Call(request.Context(), "kubernetes", request.Method+" "+request.URL.Path+manner(request.URL.Query()), began, result)
	return response, err
}

// manner tells the cheap ways of reading a collection from a list of all of it.
func manner(query url.Values) string {
	switch {
	case query.Has("watch"):
		return " (watch)"
	case query.Has("continue"):
		return " (next page)"
	case query.Has("fieldSelector") || query.Has("labelSelector"):
		return " (selection)"
	}
	return ""
}

// WrappedRoundTripper lets client-go reach the transport, to close its connections.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// AWS logs each attempt of an SDK call.
func AWS(stack *middleware.Stack) error {
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("Trace",
		func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			began := time.Now()
			out, metadata, err := next.HandleDeserialize(ctx, in)
			call, result := awsmiddleware.GetServiceID(ctx)+" "+awsmiddleware.GetOperationName(ctx), Result(err)
			if request, ok := in.Request.(*smithyhttp.Request); ok {
				call = strings.TrimSuffix(call+" "+request.URL.Path, " /")
			}
			if response, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil {
				result = response.Status
			}
			Call(ctx, "aws", call, began, result)
			return out, metadata, err
		}), middleware.After)
}
