package awstest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// testerKey signs the calls of a test's own clients.
const testerKey = "tester"

// Call is one request to a service other than S3.
type Call struct {
	// Service is the name in the signature, such as ec2 or elasticloadbalancing, and Key the access key's id.
	Service, Key string
	Action       string
	// Params holds the form or the query, and Body the request as it was sent.
	Params url.Values
	Body   string
}

// Writes reports whether the call may change something.
func (c Call) Writes() bool {
	return !strings.HasPrefix(c.Action, "Describe") && !strings.HasPrefix(c.Action, "List") && !strings.HasPrefix(c.Action, "Get")
}

// Fault is what goes wrong with a call. The zero Fault is that nothing does.
type Fault struct {
	// Status and Code are an error to answer with: in place of the call or, if Late, after it took effect.
	Status int
	Code   string
	Late   bool
	// edit rewrites a successful reply.
	edit func(a *Account, call Call, reply *element)
}

// The faults that need no parameter.
var (
	Throttle    = Fault{Status: http.StatusBadRequest, Code: "Throttling"}
	ServerError = Fault{Status: http.StatusInternalServerError, Code: "InternalError"}
	LostReply   = Fault{Status: http.StatusInternalServerError, Code: "InternalError", Late: true}
	Denied      = Fault{Status: http.StatusForbidden, Code: "AccessDenied"}
	// ShortPage keeps back half of a list, and so all of a list of one, for the next page.
	ShortPage = Fault{edit: (*Account).shorten}
	// Lagging empties one of EC2's lists, as if nothing in it were known yet.
	Lagging = Fault{edit: func(_ *Account, _ Call, reply *element) {
		reply.Children = slices.DeleteFunc(reply.Children, (*element).isList)
	}}
)

// Stale answers each call that meets it as the first of them was answered.
func Stale() Fault {
	var first *element
	return Fault{edit: func(_ *Account, _ Call, reply *element) {
		first = cmp.Or(first, new(*reply))
		*reply = *first
	}}
}

// MissingField drops the nth field, counted round and round, from the reply to a read.
func MissingField(n int) Fault {
	return Fault{edit: func(_ *Account, call Call, reply *element) {
		if !call.Writes() {
			reply.dropField(n)
		}
	}}
}

// Rates gives the share of calls that meet each fault.
type Rates struct {
	Throttle, ServerError, LostReply, ShortPage, MissingField float64
}

// Random returns, for Inject, faults that are drawn from a seed.
func Random(seed uint64, rates Rates) func(Call) Fault {
	dice := rand.New(rand.NewPCG(seed, 0))
	return func(Call) Fault {
		faults := []Fault{Throttle, ServerError, LostReply, ShortPage, MissingField(dice.Int())}
		roll := dice.Float64()
		for i, rate := range []float64{rates.Throttle, rates.ServerError, rates.LostReply, rates.ShortPage, rates.MissingField} {
			if roll -= rate; roll < 0 {
				return faults[i]
			}
		}
		return Fault{}
	}
}

// Inject has fault decide, one call at a time, what goes wrong from now on. nil ends that.
func (a *Account) Inject(fault func(Call) Fault) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fault = fault
}

// Calls returns the calls that were made since it was last asked.
func (a *Account) Calls() []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	calls := a.calls
	a.calls = nil
	return calls
}

var scope = regexp.MustCompile(`Credential=([^/]+)/[^/]+/[^/]+/([^/]+)/`)

func (a *Account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	signed := scope.FindStringSubmatch(r.Header.Get("Authorization"))
	if signed == nil || signed[2] == "s3" {
		a.moto.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := Call{Service: signed[2], Key: signed[1], Body: string(body)}
	call.Action, call.Params = action(r, call)

	reply := a.answer(r, call)
	maps.Copy(w.Header(), reply.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // The client may have gone.
}

func (a *Account) answer(r *http.Request, call Call) *httptest.ResponseRecorder {
	a.mu.Lock()
	defer a.mu.Unlock()
	var fault Fault
	if call.Key != testerKey {
		if a.calls = append(a.calls, call); a.fault != nil {
			fault = a.fault(call)
		}
	}
	reply := httptest.NewRecorder()
	if rest, ok := a.pages[call.Params.Get(pagings[call.Service].param)]; ok {
		reply.Body.Write(rest)
	} else if fault.Code == "" || fault.Late {
		// A client that gives up must not free moto for the next call while this one runs.
		a.moto.ServeHTTP(reply, r.WithContext(context.WithoutCancel(r.Context())))
	}
	if fault.Code != "" {
		return refusal(call, fault)
	}
	if fault.edit != nil && reply.Code == http.StatusOK {
		if tree, err := parse(reply.Body.Bytes()); err == nil { // Replies in JSON stay whole.
			fault.edit(a, call, tree)
			reply.Body = bytes.NewBuffer(tree.bytes())
		}
	}
	return reply
}

var route53Actions = map[string]string{
	"GET hostedzone": "ListHostedZones", "GET hostedzone/": "GetHostedZone", "GET hostedzonesbyname": "ListHostedZonesByName",
	"GET hostedzone//rrset": "ListResourceRecordSets", "POST hostedzone//rrset": "ChangeResourceRecordSets",
	"POST hostedzone//associatevpc": "AssociateVPCWithHostedZone", "POST hostedzone//disassociatevpc": "DisassociateVPCFromHostedZone",
	"GET change/": "GetChange",
}

func action(r *http.Request, call Call) (string, url.Values) {
	if _, name, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		return name, nil
	}
	if call.Service == "route53" {
		path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")[1:]
		if len(path) > 1 {
			path[1] = "" // The id.
		}
		route := r.Method + " " + strings.Join(path, "/")
		return cmp.Or(route53Actions[route], route), r.URL.Query()
	}
	form, _ := url.ParseQuery(call.Body) // What cannot be parsed has no action, and moto says so.
	return form.Get("Action"), form
}

func refusal(call Call, fault Fault) *httptest.ResponseRecorder {
	format := `<ErrorResponse><Error><Code>%s</Code><Message>injected</Message></Error></ErrorResponse>`
	switch call.Service {
	case "ec2":
		format = `<Response><Errors><Error><Code>%s</Code><Message>injected</Message></Error></Errors></Response>`
	case "ssm":
		format = `{"__type":%q,"message":"injected"}`
	}
	reply := httptest.NewRecorder()
	reply.WriteHeader(fault.Status)
	fmt.Fprintf(reply.Body, format, fault.Code)
	return reply
}
