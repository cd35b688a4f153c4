package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// groupVersion counts the ways in which members have worked together. Two that
// differ in it are never in one group.
const groupVersion = 1

const lettersSuffix = ".dead-letters"

// group implements connector.Group, on a consumer group of the facts' cluster.
type group struct {
	books
	spec connector.GroupSpec
	sink *sink
}

// Group implements connector.Grouping.
func (s *source) Group(spec connector.GroupSpec, to connector.Sink) (connector.Group, error) {
	refuse := func(format string, args ...any) *sqlerr.Error {
		return sqlerr.New(sqlerr.FeatureNotSupported, format, args...)
	}
	out, ok := to.(*sink)
	letters := spec.Name + lettersSuffix
	switch {
	case !ok:
		return nil, refuse("its output does not go to Kafka, so it cannot be committed together with the facts' offsets")
	case s.stop.mode != modeUnbounded:
		return nil, refuse("%q has '%s', and no member could tell when the others have ended", s.Name, boundedOptions.mode.Key)
	case out.topic == letters || slices.Contains(s.subscribed(layout{letters: {}}), letters):
		return nil, refuse("it would read or write topic %q, which is for the group's dead letters", letters)
	case out.guarantee(spec.Write) != exactlyOnce:
		return nil, refuse("%q is written %s, and a group always commits its output exactly once", out.Name, out.guarantee(spec.Write)).
			Hint("Give that table '%s' = '%s'.", optGuarantee.Key, exactlyOnce)
	}
	return &group{books: newBooks(s.table, spec.Name), spec: spec, sink: out}, nil
}

func (g *group) Writer() connector.Writer {
	return &transactionalWriter{encoder: g.sink.encoder, sink: g.sink}
}

func (g *group) Enter(ctx context.Context, starts []connector.Position, exact bool) error {
	c, err := g.connect()
	if err != nil {
		return err
	}
	defer c.close()
	if err := g.prepareSink(ctx, c); err != nil {
		return err
	}
	described, err := g.describe(ctx, c)
	if err == nil {
		err = g.disagreement(described)
	}
	if err != nil {
		return err
	}
	// A member commits only after the founding, so offsets that come before it are somebody else's.
	committed, err := g.committed(ctx, c, nil, false)
	if err != nil {
		return err
	}
	for _, topic := range []*progress{g.charterTopic, g.markerTopic} {
		if err := topic.ensure(ctx, c); err != nil {
			return err
		}
	}
	charter, err := g.charter(ctx, c)
	if err == nil && !charter.founded {
		if len(committed) > 0 || len(described.Members) > 0 {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "consumer group %q is in use by something else", g.name).
				Hint("Choose another name. To start from its offsets, name it in the facts' '%s'.", optGroup.Key)
		}
		charter, err = g.amend(ctx, c, entry{author: g.spec.Write.Run, starts: starts})
	}
	samePlace := func(a, b connector.Position) bool { return a.Name == b.Name && a.Offset == b.Offset }
	switch {
	case err != nil:
		return err
	case charter.heir != "":
		return g.disbanded()
	case exact && !slices.EqualFunc(charter.starts, starts, samePlace):
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "group %q has already started, and not from where this job stands", g.name).
			Hint("Going on would lose or repeat rows. Move the job into a group with a new name, and only then start the other members.")
	}
	return nil
}

// prepareSink checks that one transaction can cover the facts and the sink, and creates the topics that it writes.
func (g *group) prepareSink(ctx context.Context, facts *cluster) error {
	out, err := newCluster(&g.sink.properties)
	if err != nil {
		return err
	}
	defer out.close()
	var ids [2]string
	for i, c := range []*cluster{facts, out} {
		err := c.retry(ctx, c.patience, func(ctx context.Context) error {
			req := kmsg.NewPtrMetadataRequest()
			req.Topics = []kmsg.MetadataRequestTopic{}
			resp, err := req.RequestWith(ctx, c.client)
			if err == nil && resp.ClusterID != nil {
				ids[i] = *resp.ClusterID
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if ids[0] != ids[1] {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%q is in the Kafka cluster at %s and %q in another, at %s, and no transaction covers both",
			g.facts.Name, facts.name(), g.sink.Name, out.name())
	}
	if err := g.sink.ensureOutput(ctx, out); err != nil {
		return err
	}
	return g.ensureLetters(ctx, out)
}

// ensureLetters creates the topic for dead letters, which must take batches as large as the sink's.
func (g *group) ensureLetters(ctx context.Context, c *cluster) error {
	configs := map[string]string{}
	if g.sink.has(optMaxRequest) {
		configs["max.message.bytes"] = strconv.FormatInt(g.sink.maxRequest, 10)
	}
	return c.ensureTopic(ctx, g.name+lettersSuffix, brokerDefault, configs)
}

// protocol is the name under which a member asks for partitions. Kafka admits
// nobody to a group whose members use another, and does not rebalance for it.
func (g *group) protocol() string {
	words := []string{"asof", strconv.Itoa(groupVersion)}
	for _, aspect := range g.spec.Definition {
		words = append(words, aspect.Digest)
	}
	return strings.Join(words, "-")
}

// disagreement says how the group's members differ from this process. It is
// nil if they do not, or if Kafka does not say, as during a rebalance.
func (g *group) disagreement(described kadm.DescribedGroup) error {
	if len(described.Members) == 0 || described.Protocol == "" || described.Protocol == g.protocol() {
		return nil
	}
	words := strings.Split(described.Protocol, "-")
	if len(words) < 2 || words[0] != "asof" {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "consumer group %q is in use by something else, at %s", g.name, hosts(described)).
			Hint("Choose another name.")
	}
	if words[1] != strconv.Itoa(groupVersion) || len(words) != 2+len(g.spec.Definition) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the members of group %q speak version %s of the group protocol, and this process version %d",
			g.name, words[1], groupVersion).Hint("Run the same release as they do, or stop them all and then start them with this one.")
	}
	var differing []string
	for i, aspect := range g.spec.Definition {
		if words[2+i] != aspect.Digest {
			differing = append(differing, aspect.Name)
		}
	}
	return g.otherJob("differs in " + strings.Join(differing, " and "))
}

func (g *group) otherJob(how string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the members of group %q run a job that %s", g.name, how).
		Hint("Define the job as they do. To change it, STOP JOB on every member, and then CREATE OR REPLACE JOB on each.")
}

func hosts(described kadm.DescribedGroup) string {
	var all []string
	for _, m := range described.Members {
		all = append(all, strings.TrimPrefix(m.ClientHost, "/"))
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

// describe returns a group with no members if there is none.
func (b books) describe(ctx context.Context, c *cluster) (described kadm.DescribedGroup, err error) {
	err = c.retry(ctx, c.patience, func(ctx context.Context) error {
		groups, err := kadm.NewClient(c.client).DescribeGroups(ctx, b.name)
		if auth, ok := errors.AsType[*kadm.AuthError](err); ok {
			return b.about(auth.Err)
		} else if err != nil {
			return err
		}
		if described = groups[b.name]; errors.Is(described.Err, kerr.GroupIDNotFound) {
			return nil
		}
		return b.about(described.Err)
	})
	return described, err
}

// Disband implements connector.Grouping.
//
// It writes the end of the group and then looks for members, while a member
// joins and then looks for the end, so one of the two sees the other.
func (s *source) Disband(ctx context.Context, name, heir string) ([]connector.Position, error) {
	b := newBooks(s.table, name)
	c, err := b.connect()
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := b.checkEmpty(ctx, c); err != nil {
		return nil, err
	}
	charter, err := b.foundedCharter(ctx, c)
	if err == nil && charter.heir == "" {
		charter, err = b.amend(ctx, c, entry{author: heir, disbands: true})
	}
	if err != nil {
		return nil, err
	}
	if charter.heir != heir {
		return nil, b.disbanded()
	}
	if err := b.checkEmpty(ctx, c); err != nil {
		return nil, err
	}
	var ids []partitionID
	err = c.retry(ctx, c.patience, func(ctx context.Context) error {
		l, err := c.describe(ctx, s.topics...)
		ids = l.partitions(s.subscribed(l))
		return err
	})
	if err != nil {
		return nil, err
	}
	return b.positions(ctx, c, charter, ids)
}

func (b books) checkEmpty(ctx context.Context, c *cluster) error {
	described, err := b.describe(ctx, c)
	if n := len(described.Members); err == nil && n > 0 {
		members := "a member"
		if n > 1 {
			members = fmt.Sprint(n, " members")
		}
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "group %q still has %s, at %s", b.name, members, hosts(described)).
			Hint("Stop or drop the job on every other member first. One that was killed counts until execution.group-timeout has passed.")
	}
	return err
}
