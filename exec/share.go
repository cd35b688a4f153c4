package exec

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
)

// surveyEvery is how often a member asks where the group's partitions stand.
const surveyEvery = time.Second

// share is a job's part in a group.
//
// The job reads facts only in a term, from where the group says that its
// partitions stand. Each checkpoint also cuts a commit: the output since the
// last, and for each partition the first offset that is not yet joined. When a
// term ends, all that it has not committed is dropped, and is made again by
// whoever holds those partitions next. The job's own checkpoints hold no fact
// and no output. They only spare it from reading its dimensions again.
type share struct {
	membership
	group connector.Group
	facts *source

	// leave ends the present membership, and is nil if there is none or it is ending.
	leave context.CancelFunc
	// serving is set from the request to join until the group has been left.
	serving bool
	// offered is a term that has not begun, and term the one that has.
	offered, term connector.Term
	// littered is set while the stages or the sink may hold rows of a term that is over.
	littered bool
	// stopReading ends the goroutines of the term's reader, and waits for them.
	stopReading func()
	// all follows every partition of the group, as far as it is committed.
	all *tracker

	// cutAt has the offsets in the term's last commit.
	cutAt map[string]int64
	// letters are the dead letters that no commit has taken yet.
	letters     []letter
	letterBytes int64

	mu sync.Mutex
	// commits has one for each epoch in the outbox.
	commits []*commit
}

// joins returns the joins that the facts pass.
func (j *Job) joins() (all []*operator.TemporalJoin) {
	for _, s := range j.stages {
		if join, ok := s.op.(*operator.TemporalJoin); ok {
			all = append(all, join)
		}
	}
	return all
}

// loading returns a dimension that has never been current, or nil.
func (j *Job) loading() *source {
	for _, s := range j.sources {
		if s.plan.Dimension && !s.ended() && s.current == 0 {
			return s
		}
	}
	return nil
}

// tendShare joins the group and begins a term, when it is time to.
func (j *Job) tendShare() error {
	sh := j.share
	switch {
	case !sh.serving && j.pace == flowing:
		if s := j.loading(); s != nil {
			j.wakeAt(s.askBy(1))
			return nil
		}
		ctx, leave := context.WithCancel(j.ctx)
		sh.serving, sh.leave = true, leave
		j.spawn(func(context.Context) error {
			defer leave()
			if err := j.serve(ctx); ctx.Err() == nil {
				return sh.named(err)
			}
			return j.call(j.ctx, func() { sh.serving = false })
		})
	case sh.offered != nil && !sh.littered:
		return j.beginTerm()
	}
	return nil
}

func (sh *share) named(err error) error { return wrap(err, "cannot work in group %q", sh.name) }

// serve is a member of the group until ctx ends. It runs beside the loop.
func (j *Job) serve(ctx context.Context) error {
	sh := j.share
	member, err := sh.group.Join()
	if err != nil {
		return err
	}
	defer member.Leave()
	var surveying sync.WaitGroup
	defer surveying.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	surveying.Go(func() { j.survey(ctx, member) })
	for pause := shortestPause; ctx.Err() == nil; {
		since := operator.Now()
		term, err := member.Next(ctx)
		if err != nil {
			if !sqlerr.Transient(err) {
				return err
			}
			_ = j.call(ctx, func() { j.noteTrouble(err, since) }) // It fails only if ctx has ended, as below.
			sleep(ctx, pause)
			pause = min(2*pause, longestPause)
			continue
		}
		pause = shortestPause
		_ = j.call(ctx, func() {
			if sh.leave != nil {
				sh.offered = term
			}
		})
		select {
		case <-term.Over():
			_ = j.call(ctx, j.endTerm)
		case <-ctx.Done():
		}
	}
	return nil
}

func (j *Job) noteTrouble(err error, since operator.Moment) {
	sh := j.share
	if sh.facts.outage.err == nil {
		j.spec.Log.Warn("waiting for the group", "group", sh.name, "error", err)
	}
	sh.facts.outage.note(err, since)
}

// survey keeps share.all up to date. While it cannot, history is only kept for longer.
func (j *Job) survey(ctx context.Context, member connector.Member) {
	for ; ctx.Err() == nil; sleep(ctx, surveyEvery) {
		a := answer{asked: operator.Now()}
		var committed []connector.Position
		committed, a.ends, a.err = member.Survey(ctx)
		a.answered = operator.Now()
		_ = j.call(ctx, func() { j.share.all.follow(committed, a) })
	}
}

// follow takes in how far others have read. A partition that is new holds the
// watermark back before any of them moves it.
func (t *tracker) follow(committed []connector.Position, a answer) {
	for _, end := range a.ends {
		t.partition(end.Start)
	}
	for _, p := range committed {
		if known := t.partition(p.Partition); known.Offset != p.Offset || known.watermark < p.Watermark {
			t.advance(p.Partition, p.Watermark)
		}
	}
	t.hear(a)
}

func (j *Job) beginTerm() (err error) {
	sh, s := j.share, j.share.facts
	sh.term, sh.offered, sh.cutAt = sh.offered, nil, map[string]int64{}
	if err := s.stand(sh.term.Starts()); err != nil {
		return err
	}
	if s.reader, err = sh.term.Open(s.spec); err != nil {
		return s.named(err)
	}
	var names []string
	for _, p := range s.partitions {
		names = append(names, p.Name)
	}
	j.spec.Log.Info("has its share of the group", "group", sh.name, "partitions", names)
	if len(names) == 0 {
		j.sink.outbox.noteOutage(nil, 0)
	}
	ctx, cancel := context.WithCancel(j.ctx)
	var reading sync.WaitGroup
	sh.stopReading = func() { cancel(); reading.Wait() }
	for _, run := range []func(context.Context, func()) error{s.read, s.watch} {
		reading.Add(1)
		j.spawn(func(context.Context) error {
			defer reading.Done()
			if err := run(ctx, j.wake); ctx.Err() == nil {
				return s.named(err)
			}
			return nil
		})
	}
	signal(s.asks)
	j.checkpoints.dirty = true
	return nil
}

// endTerm drops what the term has not committed. The rows that are past the
// joins leave with the next cut, which no other term begins before.
func (j *Job) endTerm() {
	sh, s := j.share, j.share.facts
	if sh.offered = nil; sh.term == nil {
		return
	}
	if sh.stopReading != nil {
		sh.stopReading()
	}
	s.close()
	for len(s.answers) > 0 {
		<-s.answers
	}
	s.reader, s.prompted, sh.term, sh.stopReading = nil, 0, nil, nil
	s.forget()
	for _, join := range j.joins() {
		j.counts.Read -= join.DropWaiting()
	}
	j.dropLetters()
	sh.littered, j.checkpoints.dirty, j.checkpoints.urgent = true, true, true
	for _, f := range j.flushes {
		if f.goal == toFlush || f.goal == toCover {
			f.ends, f.through, f.round, f.cut, f.epoch = map[*source][]connector.End{}, 0, 0, -1, -1
		}
	}
}

// leaveGroup reports whether the job is out of its group, and sees to it that it will be.
func (j *Job) leaveGroup() bool {
	if sh := j.share; sh.leave != nil {
		j.endTerm()
		sh.leave()
		sh.leave, sh.facts.outage = nil, outage{}
	}
	return !j.share.serving
}

// awaitTerm is prepareFlush for a member that has no term. It waits for one,
// except behind a dimension that has never had a record.
func (j *Job) awaitTerm(f *flush) (ready bool, err error) {
	awaited := j.share.facts
	if s := j.loading(); s != nil {
		if awaited = s; s.guard.empty() && s.reached >= f.since {
			return true, nil
		}
		s.ask(f.since)
	}
	return false, j.unreachable([]*source{awaited}, f.since, f.patience)
}

// awaitedShare says why a member holds no partition, or is empty if it holds one.
func (j *Job) awaitedShare() string {
	switch sh, s := j.share, j.loading(); {
	case sh.term == nil && s != nil:
		hold := s.explainHold(operator.Status{Hold: operator.HeldAtGate})
		return fmt.Sprintf("its dimensions, before it joins group %q: %s", sh.name, hold)
	case sh.term == nil:
		return fmt.Sprintf("group %q to share out the partitions of %s", sh.name, sh.facts.plan.Table.Name)
	case len(sh.facts.partitions) == 0:
		return fmt.Sprintf("a partition of %s: group %q has more members than partitions, and this one stands by", sh.facts.plan.Table.Name, sh.name)
	}
	return ""
}
