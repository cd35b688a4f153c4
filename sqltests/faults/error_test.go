package faults

import (
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/sql/sqlerr"
)

// rehearse returns the points of a run with no fault that match.
func rehearse(s *site, match func(point) bool) []point {
	c := s.client("a", func(point) error { return nil })
	c.runTo(len(script))
	s.requireExactOutput()
	require.Empty(s.t, s.orphans("a"))
	return c.trace.where(match)
}

// persevere does the whole script, and tries each step until it works. An error
// must name the fault, with its code, and no job may need a person. A server may
// stop itself only over a commit that is in doubt, and is then started again.
func (c *client) persevere(code sqlerr.Code, cause string) {
	t := c.site.t
	t.Cleanup(func() { _ = c.stop() })
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); c.step() < len(script); {
		var err error
		if c.engine != nil && c.engine.Err() != nil {
			require.ErrorIs(t, c.engine.Err(), checkpoint.ErrInDoubt)
			_ = c.stop() // It has stopped itself.
			c.unsure = true
		}
		if name := script[c.step()].name; name != start && name != stop {
			err = c.start()
		}
		if err == nil {
			err = c.advance()
		}
		if err == nil {
			continue
		}
		require.NotErrorIs(t, err, errWrongRows)
		require.ErrorContains(t, err, cause)
		require.Equal(t, code, sqlerr.From(err).Code, err)
		require.True(t, time.Now().Before(deadline), "step %d still fails: %v", c.step(), err)
		<-tick.C
	}
}

func writes(p point) bool { return !p.reads() }

func TestErrorAtEveryWriteAndSync(t *testing.T) {
	strike(t, sample(rehearse(newSite(t, newDisk()), writes)), func(t *testing.T, at point) bool {
		s := newSite(t, newDisk())
		var c *client
		c = s.client("a", func(p point) error {
			if p != at {
				return nil
			}
			c.hurried.Store(true)
			return syscall.EIO
		})
		c.persevere(sqlerr.IOError, syscall.EIO.Error())
		s.requireRestartCleansUp("a")
		return c.hurried.Load()
	})
}

func takesSpace(p point) bool { return p.is("create", "write", "mkdir", "link", "rename") }

func TestDiskFillsAtEveryWrite(t *testing.T) {
	// Room is made after this many refusals, which is enough to fail what is tried next as well.
	const refusals = 6
	strike(t, sample(rehearse(newSite(t, newDisk()), takesSpace)), func(t *testing.T, at point) bool {
		s := newSite(t, newDisk())
		var c *client
		var left atomic.Int64
		c = s.client("a", func(p point) error {
			if p == at {
				left.Store(refusals)
				c.hurried.Store(true)
			}
			if takesSpace(p) && left.Add(-1) >= 0 {
				return syscall.ENOSPC
			}
			return nil
		})
		c.persevere(sqlerr.DiskFull, syscall.ENOSPC.Error())
		s.requireRestartCleansUp("a")
		return c.hurried.Load()
	})
}
