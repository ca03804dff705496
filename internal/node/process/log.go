package process

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"sync"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/prusik-k8s/prusik/internal/control"
)

// logDir has a log for each program. The kubelet serves it, to those who may read a node's logs.
const logDir = "/var/log/prusik"

// logs has one writer a name, since two API servers share a log during a restart.
var logs sync.Map

// Log returns the log of that name.
func Log(name string) io.Writer {
	w, _ := logs.LoadOrStore(name, bestEffort{&lumberjack.Logger{Filename: logPath(name), MaxSize: 50, MaxBackups: 2}})
	return w.(io.Writer)
}

func logPath(name string) string { return filepath.Join(logDir, name+".log") }

// bestEffort keeps a full disk from killing a program through its output.
type bestEffort struct{ io.Writer }

func (b bestEffort) Write(p []byte) (int, error) {
	_, _ = b.Writer.Write(p)
	return len(p), nil
}

// Tails returns the last whole lines of each log that exists, up to a size.
func Tails(size int64) map[string]string {
	tails := map[string]string{}
	for _, name := range control.Components {
		if text, err := tailOf(logPath(name), size); err == nil {
			tails[name] = string(text)
		}
	}
	return tails
}

func tailOf(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, shorter := file.Seek(-size, io.SeekEnd)
	text, err := io.ReadAll(io.LimitReader(file, size))
	if shorter == nil {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text, err
}
