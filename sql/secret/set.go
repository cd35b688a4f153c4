package secret

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Set is the secrets that a process has been given. Connectors do not quote
// theirs, but a library or a server may, so whatever is shown passes through
// here. It is safe for concurrent use, and its zero value is empty.
type Set struct {
	mu     sync.RWMutex
	values map[string]bool
}

// Add takes the secrets of one table. fromEnv has the keys whose values came from the environment.
//
// A secret that the table also shows, as a password that is its user's name, is
// left out: to mask that name would tell what the password is.
func (s *Set) Add(options, fromEnv map[string]string) {
	var open strings.Builder
	var found []string
	for key, value := range options {
		_, hidden := fromEnv[key]
		if found = append(found, parts(value, hidden || Named(key))...); !hidden {
			open.WriteString(Shown(key, value) + "\n")
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range found {
		if value = strings.TrimSpace(value); !strings.Contains(open.String(), value) {
			if s.values == nil {
				s.values = map[string]bool{}
			}
			quoted := strconv.Quote(value)
			s.values[value], s.values[quoted[1:len(quoted)-1]] = true, true
		}
	}
}

// Text masks the secrets in a message. One that could be an ordinary word or
// number is masked only where it stands as a value.
func (s *Set) Text(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var spans []Span
	for value := range s.values {
		for from := 0; ; {
			i := strings.Index(text[from:], value)
			if i < 0 {
				break
			}
			span := Span{from + i, from + i + len(value)}
			if from = span.End; !ordinary(value) || standsAsValue(text, span) {
				spans = append(spans, span)
			}
		}
	}
	text, _ = Replace(text, spans, 0)
	return text
}

func ordinary(value string) bool {
	return len(value) < 6 || len(value) < 12 && strings.TrimFunc(value, unicode.IsLower) == ""
}

func standsAsValue(text string, s Span) bool {
	if s.Start == 0 {
		return false
	}
	before, after := text[s.Start-1], byte(' ')
	if s.End < len(text) {
		after = text[s.End]
	}
	return before == after && (before == '\'' || before == '"') || before == ':' && after == '@' ||
		before == '=' && strings.IndexByte(` &;"'`, after) >= 0
}

// Error masks the secrets in an error's message and hint. What it wraps can
// still be found. It passes nil through.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	e := sqlerr.From(err)
	message, hint := s.Text(e.Message), s.Text(e.HintText)
	if message == e.Message && hint == e.HintText {
		return err
	}
	masked := sqlerr.New(e.Code, "%w", err).At(e.Pos)
	masked.Message, masked.HintText = message, hint
	return masked
}

// Logger returns a logger that masks secrets and then writes to log.
func (s *Set) Logger(log *slog.Logger) *slog.Logger { return slog.New(handler{log.Handler(), s}) }

type handler struct {
	slog.Handler
	set *Set
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	masked := slog.NewRecord(r.Time, r.Level, h.set.Text(r.Message), r.PC)
	for a := range r.Attrs {
		masked.AddAttrs(h.mask(a))
	}
	return h.Handler.Handle(ctx, masked)
}

func (h handler) mask(a slog.Attr) slog.Attr {
	text := fmt.Sprint(a.Value.Resolve())
	if masked := h.set.Text(text); masked != text {
		return slog.String(a.Key, masked)
	}
	return a
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	masked := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		masked[i] = h.mask(a)
	}
	return handler{h.Handler.WithAttrs(masked), h.set}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.set}
}
