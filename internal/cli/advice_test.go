package cli

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestErrorsSayWhatToDoNext(t *testing.T) {
	term := newTerminal(t)
	term.run(1, "get clusters", "`prusik create cluster NAME` makes one")
	term.stdin = shop
	term.run(0, "create -f -")
	for command, advice := range map[string]string{
		"validate cluster":                        "set KOPS_CLUSTER_NAME",
		"update cluster shop.k8s.locl":            "did you mean shop.k8s.local?",
		"update cluster --yse":                    "did you mean --yes?",
		"update clustr":                           "did you mean cluster?",
		"completion bsah":                         "did you mean bash?",
		"logs":                                    "Usage: prusik logs INSTANCE",
		"restore cluster shop.k8s.local":          "See `prusik restore cluster --help`",
		"reconcile cluster -o yaml":               "use json",
		"get ig db --name shop.k8s.local":         "`prusik get instancegroups --name shop.k8s.local` lists them",
		"get rollouts shop.k8s.local yesterday":   "`prusik get rollouts shop.k8s.local` lists them",
		"get rollouts 20260301T101500Z-ab12":      "--name is required",
		"rolling-update cluster shop.k8s.local":   "run `prusik update cluster shop.k8s.local --yes`",
		"get clusters --state s3-bucket-by-alone": "give one of those with --state",
	} {
		term.run(1, command, advice)
	}
}

func TestSlipsOfANewcomer(t *testing.T) {
	term := newTerminal(t)
	term.run(0, "create cluster a.k8s.local --kubernetes-version 1.33", "update cluster will refuse spec.kubernetesVersion")
	term.run(0, "create cluster b.k8s.local --kubernetes-version 1.99.0 --dry-run -o table", "not 1.99.0", "kind: Cluster")
	term.run(0, "export kubeconfig --all", "nothing was exported")
	term.run(0, "help create cluster", "Write a manifest from flags")
	for command, advice := range map[string]string{
		"help creat":                                          "See `prusik --help`",
		"create clustr":                                       "did you mean cluster?",
		"create cluster":                                      "as in `prusik create cluster dev.k8s.local`",
		"get instnaces":                                       "did you mean instances?",
		"get nodes --name a.k8s.local":                        "`prusik get --help` lists",
		"validate a.k8s.local":                                "write `prusik validate cluster a.k8s.local`",
		"delete a.k8s.local":                                  "write `prusik delete cluster a.k8s.local`",
		"check cluster.yaml":                                  "Files are given with -f",
		"export kubeconfig a.k8s.local --admin 1h":            "--admin=1h",
		"export kubeconfig a.k8s.local --admin=-1h":           "--admin cannot be -1h",
		"create ig x --name a.k8s.local --subnet b --dry-run": "only local-a",
	} {
		term.run(1, command, advice)
	}
}

func TestRefusalsOfAWSSayWhatToDoNext(t *testing.T) {
	// The bucket's name is the code with which it refuses.
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", strings.Split(r.URL.Path, "/")[1])
	}))
	defer s3.Close()
	term := newTerminal(t)
	for _, name := range strings.Fields("S3_ENDPOINT AWS_PROFILE AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_ENDPOINT_URL_S3") {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_ENDPOINT_URL", s3.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", t.TempDir()+"/none")
	term.run(1, "get clusters --state s3://any", "AWS credentials are needed")
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	for code, advice := range map[string]string{"ExpiredToken": "renew them", "InvalidAccessKeyId": "does not accept", "AccessDenied": "operator-policy.json"} {
		term.run(1, "get clusters --state s3://"+code, advice)
	}
}

func TestADownloadIsAnnouncedOnce(t *testing.T) {
	const program = "#!/bin/sh\n"
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".sha256") {
			fmt.Fprintf(w, "%x", sha256.Sum256([]byte(program)))
		} else {
			fmt.Fprint(w, program)
		}
	}))
	defer mirror.Close()
	term := newTerminal(t)
	term.stdin = shop
	term.run(0, "create -f -")
	term.run(0, "edit cluster shop.k8s.local --set spec.assets.fileRepository="+mirror.URL)
	for _, want := range []int{1, 0} {
		var notes strings.Builder
		Run(t.Context(), []string{"update", "cluster", "shop.k8s.local"}, nil, io.Discard, &notes)
		if got := strings.Count(notes.String(), "Note: downloading kubelet 1.33.4 into the asset cache"); got != want {
			t.Errorf("want %d notes:\n%s", want, &notes)
		}
	}
}

func TestAStreamEndsWithTheOutcomeAlsoOfARefusal(t *testing.T) {
	term := newTerminal(t)
	term.stdin = shop
	term.run(0, "create -f -")
	for _, command := range []string{"rolling-update cluster", "reconcile cluster", "rollback cluster", "restore cluster --backup x", "rehearse", "delete instance i", "rotate keypair none", "reconcile cluster -o json --yse"} {
		var end struct {
			Type, Outcome, Error string
			ExitStatus           int
		}
		out := term.run(1, command+" -o json --name shop.k8s.local")
		if err := json.Unmarshal([]byte(out), &end); err != nil || end.Type != "outcome" || end.Outcome != "failed" || end.ExitStatus != 1 || end.Error == "" {
			t.Errorf("%s wrote %q", command, out)
		}
	}
}
