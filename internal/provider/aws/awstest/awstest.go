// Package awstest is an AWS account for tests: moto on loopback, with its faults repaired,
// behind a proxy that records calls and can make them fail.
package awstest

import (
	"embed"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
)

// ID is the account's number.
const ID = "123456789012"

//go:embed images.json *.py
var files embed.FS

// prelude imports every Python file of this package, in the order of their names.
const prelude = `
import importlib, os, pkgutil, sys
folder = %q
os.environ["MOTO_AMIS_PATH"] = folder + "/images.json"
sys.path.insert(0, folder)
for module in pkgutil.iter_modules([folder]):
    importlib.import_module(module.name)
`

// Account is a running emulator. As an http.Handler it can be served on further listeners.
type Account struct {
	// URL is the endpoint of every service, and Bucket the name of a bucket that starts empty.
	URL, Bucket string

	moto http.Handler
	// mu also keeps moto, whose models have no locks, to one call at a time.
	mu    sync.Mutex
	calls []Call
	fault func(Call) Fault
	// pages holds what short pages left out, by token.
	pages map[string][]byte
}

// Start runs an empty account for the length of a test, and points the AWS environment at it.
func Start(t *testing.T) *Account {
	t.Helper()
	a, stop, err := Run(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	blobtest.UseEndpoint(t, a.URL)
	return a
}

// Run runs an empty account, with its files in an empty folder.
func Run(folder string) (a *Account, stop func(), err error) {
	if err := os.CopyFS(folder, files); err != nil {
		return nil, nil, err
	}
	moto, stopMoto, err := blobtest.RunMoto(fmt.Sprintf(prelude, folder))
	if err != nil {
		return nil, nil, err
	}
	a = &Account{Bucket: blobtest.Bucket, moto: moto, pages: map[string][]byte{}}
	front := httptest.NewServer(a)
	a.URL = front.URL
	return a, func() { front.Close(); stopMoto() }, nil
}

// Config is for a test's own clients. Their calls are neither recorded nor made to fail.
func (a *Account) Config(region string) aws.Config {
	return aws.Config{
		Region: region, BaseEndpoint: &a.URL, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(testerKey, "test", ""),
	}
}

// WithID makes CreateVpc, CreateSubnet or CreateNatGateway give the new resource that id.
func WithID(id string) func(*ec2.Options) {
	return ec2.WithAPIOptions(smithyhttp.SetHeaderValue("X-Chosen-Id", id))
}
