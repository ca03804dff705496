package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// explain words the error that ends a command, with what to do next if the error does not say.
func (a *app) explain(cmd *cobra.Command, err error) string {
	if args := cmd.Flags().Args(); cmd.Flags().Changed("admin") {
		if n := slices.IndexFunc(args, isDuration); n >= 0 {
			err = fmt.Errorf("%w\nA lifetime is joined to its flag: --admin=%s", err, args[n])
		}
	}
	if !a.understood {
		return misuse(cmd, err)
	}
	return strings.TrimSpace(err.Error() + "\n" + advise(err))
}

func isDuration(text string) bool {
	_, err := time.ParseDuration(text)
	return err == nil
}

// misuse adds, to an error in the command line itself, what was probably meant and where to look.
func misuse(cmd *cobra.Command, err error) string {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, "--"+f.Name)
			}
		})
		err = fmt.Errorf("%w%s", err, manifest.Suggest("--"+unknown.GetSpecifiedName(), names))
	}
	if cmd.Name() == "help" {
		cmd = cmd.Root()
	}
	return fmt.Sprintf("%s\nUsage: %s\nSee `%s --help`.", strings.TrimSpace(err.Error()), usages(cmd)[0], cmd.CommandPath())
}

// noUnknownNoun is the Args of a command that only groups others.
func noUnknownNoun(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := manifest.Suggest(args[0], nounsOf(cmd))
	if hint == "" && slices.Contains(nounsOf(cmd), "cluster") && strings.Contains(args[0], ".") && !isFile(args[0]) {
		hint = fmt.Sprintf("; for a cluster, write `%s cluster %s`", cmd.CommandPath(), args[0])
	}
	return fmt.Errorf("unknown command %q for %q%s", args[0], cmd.CommandPath(), hint)
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func nounsOf(cmd *cobra.Command) (names []string) {
	for _, noun := range cmd.Commands() {
		if noun.IsAvailableCommand() {
			names = append(names, noun.Name())
		}
	}
	return names
}

// advise says what to do about the errors that any call to AWS or to the file system may return.
func advise(err error) string {
	type coded interface {
		error
		ErrorCode() string
	}
	var code string
	if refusal, ok := errors.AsType[coded](err); ok {
		code = refusal.ErrorCode()
	}
	switch code {
	case "ExpiredToken", "ExpiredTokenException", "RequestExpired":
		return "Your AWS credentials have expired: renew them, as with `aws sso login`, and run the command again."
	case "InvalidAccessKeyId", "InvalidClientTokenId", "InvalidToken", "SignatureDoesNotMatch", "AuthFailure", "UnrecognizedClientException":
		return "AWS does not accept your credentials: check AWS_PROFILE and AWS_ACCESS_KEY_ID, as with `aws sts get-caller-identity`."
	case "AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "Forbidden":
		return "Your AWS identity may not do this: check AWS_PROFILE, or give it the rights in the manual's operator-policy.json."
	}
	switch {
	case strings.Contains(err.Error(), "get credentials: "): // the SDK gives this no type
		return "AWS credentials are needed: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws sso login`."
	case errors.Is(err, syscall.ENOSPC):
		return "Free some space and run the command again."
	case errors.Is(err, fs.ErrPermission):
		return "Run the command as the user who owns that file. What a local cluster writes is root's: use `sudo -E`."
	}
	return ""
}
