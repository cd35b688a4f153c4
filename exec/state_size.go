package exec

import (
	"context"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
)

// sizeGuard holds a job's store to state.max-size. A store grows by about what is
// written to it at most, so it is measured only when the writes since the last time could
// have filled the room that was left. The job takes no step meanwhile.
type sizeGuard struct {
	// due is the store's position at which it is next measured.
	due       int64
	measuring bool
}

// guardSize reports whether the job may take a step.
func (j *Job) guardSize() bool {
	g, limit := &j.size, config.StateSize.Get(j.spec.Settings)
	if limit == 0 || j.series == nil || g.measuring || j.store.Position() < g.due {
		return !g.measuring
	}
	g.measuring = true
	measure, position := j.store.Measure(), j.store.Position()
	j.spawn(func(ctx context.Context) error {
		size, err := measure(ctx, limit)
		if err != nil {
			return err
		}
		if size > limit {
			const kb = 1 << 10
			name := config.StateSize.Name()
			return sqlerr.New(sqlerr.ConfigurationLimitExceeded, "the state of job %q takes %s on disk, and %s is %s",
				j.spec.Name, config.FormatSize((size+kb-1)/kb*kb), name, config.FormatSize(limit)).
				Hint("Nothing is lost. SET '%s' to more, and RESUME JOB in the same session.", name)
		}
		// A store that is nearly full may go a little over, or it would be merged at every step.
		return j.call(ctx, func() { g.measuring, g.due = false, position+max(limit-size, limit/4) })
	})
	return false
}
