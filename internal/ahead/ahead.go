// Package ahead begins slow work before its result is needed.
package ahead

import "sync"

// Start runs work in the background. The function that it returns waits for the result, and may be called often or never.
func Start[T any](work func() (T, error)) (wait func() (T, error)) {
	wait = sync.OnceValues(work)
	go func() { _, _ = wait() }()
	return wait
}
