// Package plan is a graph of changes to resources. Each is applied as soon as those that it needs are done.
package plan

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Action is what happens to a resource.
type Action string

// The actions. What is staged reaches instances only through a roll.
const (
	Create  Action = "create"
	Modify  Action = "modify"
	Replace Action = "replace"
	Stage   Action = "stage"
	Delete  Action = "delete"
)

// Change is one line of a preview.
type Change struct {
	Action Action `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	// Details name the fields that change, as "field old -> new", or the main ones of something new.
	Details []string `json:"details,omitempty"`
}

// Step is a change and the way to make it. A nil Step stands for a resource that is right already.
type Step struct {
	Change
	apply func(context.Context) error
	needs []*Step
	done  chan struct{}
	// failed is set before done is closed.
	failed bool
}

// Plan is a set of steps. It is safe to add to from several goroutines.
type Plan struct {
	mu    sync.Mutex
	steps []*Step
	notes []string
}

// parallel keeps a large plan within a cloud's burst limits.
const parallel = 16

// Add adds a step that runs after those that it needs. One with no Action is not shown in the preview.
func (p *Plan) Add(change Change, apply func(context.Context) error, needs ...*Step) *Step {
	step := &Step{Change: change, apply: apply, needs: needs, done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps = append(p.steps, step)
	return step
}

// Notef adds something that the operator should know.
func (p *Plan) Notef(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// Notes returns what Notef added.
func (p *Plan) Notes() []string { return p.notes }

// Changes returns the preview, in the order in which the steps were added.
func (p *Plan) Changes() []Change {
	var changes []Change
	for _, step := range p.steps {
		if step.Action != "" {
			changes = append(changes, step.Change)
		}
	}
	return changes
}

// Apply takes every step whose needs are met, each only after allowed has returned nil.
// A failure stops what depends on it and nothing else. A plan is applied once; after a failure, make another.
func (p *Plan) Apply(ctx context.Context, allowed func(context.Context) error) error {
	errs := make([]error, len(p.steps))
	slots := make(chan struct{}, parallel)
	var steps sync.WaitGroup
	var forbidden sync.Once // Every step that is left would give the same reason.
	for n, step := range p.steps {
		steps.Go(func() {
			defer close(step.done)
			if step.failed = !step.ready(); step.failed {
				return
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			err := allowed(ctx)
			if err != nil {
				forbidden.Do(func() { errs[n] = err })
			} else if err = step.apply(ctx); err != nil {
				errs[n] = fmt.Errorf("%s %s: %w", step.Kind, step.Name, err)
			}
			step.failed = err != nil
		})
	}
	steps.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(errs...)
}

func (s *Step) ready() bool {
	for _, need := range s.needs {
		if need != nil {
			if <-need.done; need.failed {
				return false
			}
		}
	}
	return true
}
