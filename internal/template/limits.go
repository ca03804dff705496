package template

import (
	"fmt"
	"reflect"
	"runtime/metrics"
	"strings"
	"text/template"
	"time"

	"github.com/prusik-k8s/prusik/internal/input"
)

const (
	// maxTime outlasts a channel that does not answer.
	maxTime = 20 * time.Second
	// maxMemory is well short of the gigabyte at which Go ends a program for its stack.
	maxMemory = 256 << 20
)

var errTooLong = fmt.Errorf("it renders to more than %d MiB; look for a loop with no end", input.MaxFile>>20)

// output refuses more than a manifest may hold.
type output struct{ strings.Builder }

func (o *output) Write(text []byte) (int, error) {
	if o.Len()+len(text) > input.MaxFile {
		return 0, errTooLong
	}
	return o.Builder.Write(text)
}

// watched gives up on a rendering that takes too much time or memory. A template is a program, and Go has no way to
// stop one, so it runs on: after that error the caller must exit.
func watched(patience time.Duration, room uint64, render func() (string, error)) (string, error) {
	var text string
	done, ceiling, timeout := make(chan error, 1), memoryInUse()+room, time.After(patience)
	go func() {
		var err error
		text, err = render()
		done <- err
	}()
	const advice = "look for a loop or a recursion with no end"
	for memoryInUse() < ceiling {
		select {
		case err := <-done:
			return text, err
		case <-timeout:
			return "", fmt.Errorf("the templates take more than %s to render; %s", patience, advice)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return "", fmt.Errorf("the templates take more than %d MiB of memory to render; %s", room>>20, advice)
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

// limitCounts guards the functions that take memory for a count in one step, which no watching could catch.
func limitCounts(functions template.FuncMap) {
	for name := range strings.FieldsSeq("repeat indent nindent randAlpha randAlphaNum randAscii randBytes randNumeric") {
		f := reflect.ValueOf(functions[name])
		functions[name] = reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
			each := 1
			if name == "repeat" {
				each = max(1, args[1].Len())
			} else if len(args) > 1 {
				each += strings.Count(args[1].String(), "\n")
			}
			if args[0].Int() > int64(input.MaxFile/each) {
				panic(errTooLong) // text/template makes it the call's error
			}
			return f.Call(args)
		}).Interface()
	}
}
