package exec

import (
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/asofdb/asof/sql/sqlerr"
)

// pool spreads the batches of a step over the workers. The job's goroutine is one of them.
type pool struct{ workers int }

// window is how many batches a stage takes in one step: enough that the workers
// end at about the same time, and few enough that a step takes milliseconds.
func (p pool) window() int { return 4 * p.workers }

// run calls work with each number below n, and returns when all calls have.
func (p pool) run(n int, work func(i int)) error {
	var next atomic.Int64
	worker := func() error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
		return nil
	}
	if n <= 1 || p.workers == 1 {
		return protect(worker)
	}
	var others sync.WaitGroup
	errs := make([]error, min(n, p.workers))
	for w := 1; w < len(errs); w++ {
		others.Go(func() { errs[w] = protect(worker) })
	}
	errs[0] = protect(worker)
	others.Wait()
	return errors.Join(errs...)
}

// protect makes a bug in one job the failure of that job, and not of the process.
func protect(fn func() error) (err error) {
	defer recoverInto(&err)
	return fn()
}

func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("internal error", "panic", cause, "stack", string(debug.Stack()))
		*err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause).
			Hint("This is a bug in asof. The server's log has the stack trace.")
	}
}
