package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// errorCode returns the code with which AWS refused a call, or "".
func errorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// hasCode reports whether AWS refused a call with one of the codes.
func hasCode(err error, codes ...string) bool { return slices.Contains(codes, errorCode(err)) }

// ignore drops the refusals which say that a call's work is done already.
func ignore(err error, codes ...string) error {
	if hasCode(err, codes...) {
		return nil
	}
	return err
}

// transient reports whether the SDK would try a call again.
func transient(err error) bool {
	return err != nil && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

// throttled reports whether AWS turned a call away before it looked at it.
func throttled(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

// consistencyLimit is how long AWS may take to know a resource everywhere. It is usually seconds.
const consistencyLimit = 2 * time.Minute

// eventually repeats a call while AWS refuses it with one of the codes, as it does for a while
// when the call names a resource that was just made.
func eventually(ctx context.Context, call func() error, codes ...string) error {
	return repeat(ctx, consistencyLimit, call, func(err error) bool { return hasCode(err, codes...) })
}

// repeat makes a call until again rejects its error or the limit has passed, and returns the last error.
func repeat(ctx context.Context, limit time.Duration, call func() error, again func(error) bool) error {
	deadline := time.Now().Add(limit)
	for attempt := 1; ; attempt++ {
		err := call()
		if err == nil || !again(err) || time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx, backoff(attempt)); err != nil {
			return err
		}
	}
}

// await asks until the answer is yes, and tells the operator what it is waiting for.
func (p *Provider) await(ctx context.Context, what string, limit time.Duration, ready func() (bool, error)) error {
	notYet, asked := fmt.Errorf("gave up waiting for %s after %s", what, limit), 0
	return repeat(ctx, limit, func() error {
		if yes, err := ready(); yes || err != nil {
			return err
		}
		if asked++; asked == patience {
			p.Say("Waiting for " + what)
		}
		return notYet
	}, func(err error) bool { return errors.Is(err, notYet) })
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// pager is any of the SDK's paginators.
type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// allPages returns the items of every page. A page may be short or empty without being the last.
func allPages[Page, Options, Item any](ctx context.Context, pages pager[Page, Options], items func(Page) []Item) ([]Item, error) {
	var all []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}
