package kube

import (
	"sync"
	"time"
)

// lockedMap gives each key one value, which starts as zero.
type lockedMap[T any] struct{ values sync.Map }

func (m *lockedMap[T]) at(key string) *T {
	value, _ := m.values.LoadOrStore(key, new(T))
	return value.(*T)
}

// recent is an answer of the API server that callers share for a moment.
type recent[T any] struct {
	mu       sync.Mutex
	answer   T
	answered time.Time
}

func (r *recent[T]) get(holds time.Duration, ask func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.answered) >= holds {
		r.answer, r.answered = ask(), time.Now()
	}
	return r.answer
}
