package manifest

import (
	"strings"
	"testing"
)

func TestAWebhookIsASecret(t *testing.T) {
	const hook = "https://hooks.example.com/services/hunter2"
	text, secrets := setOf(inCluster("nodeTerminationHandler: {webhookURL: " + hook + "}")).Redact()
	equal(t, strings.Contains(string(text), "hunter2"), false)
	equal(t, secrets, []string{hook})
}
