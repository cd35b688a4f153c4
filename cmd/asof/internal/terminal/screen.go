package terminal

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// Screen keeps a status line on standard error, out of the way of all that is
// written through its writers. It is safe for concurrent use.
type Screen struct {
	stdout, stderr io.Writer
	// width returns that of the terminal. It is nil if standard error is not one.
	width func() int

	mu      sync.Mutex
	showing bool
}

// NewScreen returns a screen that shows a status only if stderr is a terminal.
func NewScreen(stdout, stderr *os.File) *Screen {
	s := &Screen{stdout: stdout, stderr: stderr}
	if fd := int(stderr.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		s.width = func() int {
			if width, _, err := term.GetSize(fd); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return s
}

// Status replaces the status line. An empty one removes it.
func (s *Screen) Status(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	if s.width != nil && line != "" {
		// A line that wrapped could not be erased.
		_, _ = io.WriteString(s.stderr, clip(Printable(line), s.width()-1))
		s.showing = true
	}
}

func (s *Screen) erase() {
	if s.showing {
		_, _ = io.WriteString(s.stderr, "\r\x1b[K")
		s.showing = false
	}
}

// Stdout returns standard output. A write removes the status line first.
func (s *Screen) Stdout() io.Writer { return screenWriter{s, s.stdout} }

// Stderr returns standard error. A write removes the status line first.
func (s *Screen) Stderr() io.Writer { return screenWriter{s, s.stderr} }

type screenWriter struct {
	screen *Screen
	to     io.Writer
}

func (w screenWriter) Write(p []byte) (int, error) {
	w.screen.mu.Lock()
	defer w.screen.mu.Unlock()
	w.screen.erase()
	return w.to.Write(p)
}
