package exec

import (
	"bytes"
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
)

// mostLetterBytes of dead letters that no commit has taken pause a member's facts.
const mostLetterBytes = 16 << 20

// commit is a member's work between two cuts.
type commit struct {
	connector.Commit
	term        connector.Term
	letterBytes int64
}

// letter is a dead letter that waits until the facts before it are joined.
type letter struct {
	connector.Letter
	partition string
	offset    int64
}

func (l letter) size() int64 { return int64(len(l.Payload)+len(l.Reason)) + 256 }

// sharedChunk is a chunk of a member's facts, with how its partition stood before it.
type sharedChunk struct {
	connector.Chunk
	watermark int64
	shape     []field
}

func (c *sharedChunk) offset(record int32) int64 { return c.Chunk.(connector.Numbered).Offset(record) }

// remember is called before a batch of shared facts moves its partition.
func (s *source) remember(t task) {
	if s.shared && t.chunk.Chunk != nil {
		p := s.partition(t.chunk.After())
		t.Origin.Records = &sharedChunk{Chunk: t.chunk.Chunk, watermark: p.watermark, shape: p.shape}
	}
}

func position(at connector.Partition, watermark int64, shape []field) connector.Position {
	var e codec.Encoder
	if shape != nil {
		saveShape(&e, shape)
	}
	return connector.Position{Partition: at, Watermark: watermark, Shape: e.Data}
}

// standing returns the positions past all that a source has read.
func (s *source) standing() []connector.Position {
	all := make([]connector.Position, len(s.partitions))
	for i, p := range s.partitions {
		all[i] = position(p.Partition, p.watermark, p.shape)
	}
	return all
}

// unjoined returns, for each partition of the term, the position of its first
// fact that has not left the joins. Facts leave in order, so all before it have.
func (j *Job) unjoined() map[string]connector.Position {
	first := map[string]connector.Position{}
	for _, p := range j.share.facts.standing() {
		first[p.Name] = p
	}
	for _, join := range j.joins() {
		join.EachWaiting(func(origin *operator.Origin, record int32) {
			c := origin.Records.(*sharedChunk)
			if at := c.After(); c.offset(record) < first[at.Name].Offset {
				at.Offset = c.offset(record)
				first[at.Name] = position(at, c.watermark, c.shape)
			}
		})
	}
	return first
}

// cutCommit returns nil outside a term. The first commit of one has every partition.
func (j *Job) cutCommit() *commit {
	sh := j.share
	if sh.littered = false; sh.term == nil {
		j.dropLetters()
		return nil
	}
	c, first := &commit{term: sh.term}, j.unjoined()
	for _, held := range sh.facts.partitions {
		p := first[held.Name]
		if offset, ok := sh.cutAt[p.Name]; !ok || offset != p.Offset {
			c.Positions, sh.cutAt[p.Name] = append(c.Positions, p), p.Offset
		}
	}
	sh.letters = slices.DeleteFunc(sh.letters, func(l letter) bool {
		due := l.offset < first[l.partition].Offset
		if due {
			c.Letters, c.letterBytes = append(c.Letters, l.Letter), c.letterBytes+l.size()
		}
		return due
	})
	sh.letterBytes -= c.letterBytes
	for _, l := range c.Letters {
		if j.counts.DeadLetters++; bits.OnesCount64(uint64(j.counts.DeadLetters)) == 1 {
			j.spec.Log.Warn("dead letter", "count", j.counts.DeadLetters, "source", l.Source, "position", l.Position, "reason", l.Reason)
		}
	}
	return c
}

// post keeps a dead letter of the facts for the commit that passes it. Until then it counts as waiting.
func (j *Job) post(origin *operator.Origin, record int32, dead DeadLetter) {
	sh, c := j.share, origin.Records.(*sharedChunk)
	l := letter{partition: c.After().Name, offset: c.offset(record), Letter: connector.Letter{
		Source: dead.Source, Position: dead.Position, Reason: j.spec.Group.Mask(dead.Reason), Payload: bytes.Clone(dead.Payload),
	}}
	sh.letters, sh.letterBytes = append(sh.letters, l), sh.letterBytes+l.size()
	j.checkpoints.urgent = j.checkpoints.urgent || sh.letterBytes >= mostLetterBytes
}

func (j *Job) dropLetters() {
	sh := j.share
	j.counts.Read -= int64(len(sh.letters))
	sh.letters, sh.letterBytes = nil, 0
}

// stageCommit hands a cut's output to the publisher at once: it does not depend
// on the checkpoint, and is not stored in it. It runs beside the loop.
func (j *Job) stageCommit(c *cut, output []byte, held int64) error {
	sh, outbox := j.share, j.sink.outbox
	switch {
	case c.commit == nil:
		output = nil
	case len(c.commit.Positions) > 0:
		c.commit.Output, output, held = output, []byte{}, held+c.commit.letterBytes
		outbox.size.Add(c.commit.letterBytes)
		sh.mu.Lock()
		sh.commits = append(sh.commits, c.commit)
		sh.mu.Unlock()
	case output != nil || len(c.commit.Letters) > 0:
		return sqlerr.New(sqlerr.InternalError, "there is output for the group, though no partition has moved")
	}
	outbox.stage(output, held, &c.contents)
	outbox.release(c.lastEpoch())
	return nil
}

// publishCommits empties the outbox of a member. An epoch that cannot be
// committed ends its term, and leaves the outbox too.
func (j *Job) publishCommits(ctx context.Context) error {
	sh, outbox := j.share, j.sink.outbox
	for {
		_, pending := outbox.publishable()
		if len(pending) == 0 {
			select {
			case <-outbox.ready:
				continue
			case <-ctx.Done():
				return nil
			}
		}
		sh.mu.Lock()
		c := sh.commits[0]
		sh.commits = slices.Delete(sh.commits, 0, 1)
		sh.mu.Unlock()
		since := operator.Now()
		failure := c.term.Commit(ctx, c.Commit)
		switch {
		case failure == nil:
			outbox.noteOutage(nil, 0)
		case errors.Is(failure, connector.ErrTermOver):
		case !sqlerr.Transient(failure):
			return failure
		case outbox.noteOutage(failure, since):
			j.spec.Log.Warn("cannot commit; the facts will be read again", "group", sh.name, "error", failure)
		}
		// A flush must hear that its term is over before it sees its epoch gone.
		err := j.call(ctx, func() {
			if failure != nil && sh.term == c.term {
				j.endTerm()
			}
			j.fail(outbox.confirm(pending[0].Epoch))
		})
		if err != nil {
			return err
		}
	}
}
