package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/secret"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func (j *job) groupName() string { return config.Group.Get(j.settings.Load()) }

// checkGroup refuses a new job that cannot run in the group that its settings name, if any. It does no I/O.
func (j *job) checkGroup() error {
	name := j.groupName()
	if name == "" {
		return nil
	}
	facts, err := j.sharedFacts()
	if err != nil {
		return j.refuseGroup(err)
	}
	if other := j.catalog.find(func(o *object) bool { return o.job != nil && o.job.groupName() == name }); other != nil {
		return sqlerr.New(sqlerr.DuplicateObject, "%s is already in group %q, and a group runs one job", other, name).
			Hint("SET '%s' to another name for each job.", config.Group.Name())
	}
	source, err := j.catalog.openSource(facts.Table)
	if err != nil {
		return err
	}
	sink, err := j.catalog.openSink(j.plan.Target)
	if err != nil {
		return err
	}
	write := connector.WriteSpec{AtLeastOnce: config.CheckpointMode.Get(j.settings.Load()) == config.AtLeastOnce}
	if _, err = source.(connector.Grouping).Group(connector.GroupSpec{Name: name, Write: write}, sink); err != nil {
		return j.refuseGroup(err)
	}
	return nil
}

func (j *job) refuseGroup(reason error) error {
	err := sqlerr.From(fmt.Errorf("%s cannot run in group %q: %w", j.object, j.groupName(), reason))
	return err.Hint("%s", strings.TrimSpace(fmt.Sprintf("%s To run it in this process alone, SET '%s' = ''.", err.HintText, config.Group.Name())))
}

// sharedFacts returns the scan whose partitions a group shares, or why the job has none that can move.
func (j *job) sharedFacts() (*planner.Scan, error) {
	refuse := func(format string, args ...any) (*planner.Scan, error) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, format, args...)
	}
	if j.plan.Target == nil {
		return refuse("its rows are kept in one process, which would have only its own share of them")
	}
	for _, scan := range j.plan.Scans() {
		switch t := scan.Table; {
		case t.Kind != planner.ConnectorTable:
			return refuse("%q is stored in each process, so the members could see different rows", t.Name)
		case scan.Dimension && slices.Contains([]string{"latest-offset", "group-offsets"}, strings.ToLower(t.Options["scan.startup.mode"])):
			return refuse("%q starts at its %s, which would be another place for each member", t.Name, t.Options["scan.startup.mode"])
		case t.Options["properties.group.id"] == j.groupName():
			return refuse("%q has that name as its 'properties.group.id', and only the members may commit to the group", t.Name)
		}
	}
	var joined *planner.TemporalJoin
	for n := j.plan.Root; ; n = n.Inputs()[0] {
		switch n := n.(type) {
		case *planner.Filter, *planner.Project:
		case *planner.Expand, *planner.TimeWindows:
			if joined != nil {
				return refuse("it makes several rows of a fact before the join with %q, and an offset cannot say that only some of them are joined", joined.Name)
			}
		case *planner.TemporalJoin:
			if joined = n; n.Policy.MissWait > 0 {
				return refuse("%q has 'join.miss-wait', and a parked fact would stay behind when its partition moves", n.Name)
			}
		case *planner.Normalize:
			return refuse(changingFacts, (&planner.Plan{Root: n}).Scans()[0].Table.Name)
		case *planner.Union:
			return refuse("it has a UNION of facts, and a group shares the partitions of one table; that may name several topics")
		case *planner.Scan:
			if n.Stream != types.AppendOnly {
				return refuse(changingFacts, n.Table.Name)
			} else if !strings.EqualFold(n.Table.Connector, "kafka") {
				return refuse("its facts, %q, are not in Kafka, whose consumer groups share out the work", n.Table.Name)
			}
			return n, nil
		default:
			return refuse("%s would stay behind when a partition moves; a member keeps only dimensions", stateName(n))
		}
	}
}

const changingFacts = "its facts, %q, can change, and what was given to a row would stay behind when its partition moves"

func stateName(n planner.Node) string {
	switch n.(type) {
	case *planner.Aggregate, *planner.Sessions:
		return "the state of its aggregate"
	case *planner.Join:
		return "the state of its join, which is not FOR SYSTEM_TIME AS OF,"
	case *planner.Rank:
		return "the state of its top-N or de-duplication"
	case *planner.Limit:
		return "the count of its LIMIT"
	}
	return "the state of its query"
}

// group returns nil for a job that is in none.
func (j *job) group() (*exec.Group, error) {
	if j.groupName() == "" {
		return nil, nil
	}
	facts, err := j.sharedFacts()
	if err != nil {
		return nil, j.refuseGroup(err)
	}
	texts := []string{j.text}
	for _, t := range j.plan.Relations {
		if t.Kind == planner.View {
			texts = append(texts, j.catalog.relation(t.Name).text)
		}
	}
	var query, dimensions []string
	for i, text := range texts {
		statements, err := sql.Parse(text, sql.Limits{})
		if err != nil {
			return nil, err
		}
		// The job's name, and whether it has replaced another, do not count.
		canonical := statements[0].Canonical
		if i == 0 {
			canonical = canonical[max(0, strings.Index(canonical, "insert into ")):]
		}
		query = append(query, canonical)
	}
	for _, scan := range j.plan.Scans() {
		if scan.Dimension {
			dimensions = append(dimensions, meaning(scan.Table)...)
		}
	}
	return &exec.Group{Facts: facts.ID, Mask: j.engine.secrets.Text, Definition: []connector.Aspect{
		aspect("its query", query), aspect("the table of its facts", meaning(facts.Table)),
		aspect("the tables of its dimensions", dimensions), aspect("the table that it writes", meaning(j.plan.Target)),
	}}, nil
}

func aspect(name string, lines []string) connector.Aspect {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", lines))
	return connector.Aspect{Name: name, Digest: hex.EncodeToString(digest[:6])}
}

// meaning lists what decides the rows of a table. It leaves out how the table is
// reached and as whom, which may differ between members. Members of different
// releases compare it, so a change here needs a new version of the group protocol.
func meaning(t *planner.Table) []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	p := t.Policy
	lines := []string{strings.ToLower(t.Connector), fmt.Sprintf("%d %d %d %t %t %d %d %t %d",
		t.Key, p.OnError, p.MaxWait, p.SnapshotAsStamped, p.FailOnKeyUpdate, p.SchemaChange, p.History, p.JoinEmpty, p.IdleTimeout)}
	for _, c := range t.Columns {
		if lines = append(lines, fmt.Sprintf("%s %s %t %s %t", c.Spelling, c.Type, c.NotNull, c.Metadata, c.Virtual)); c.Computed != nil {
			lines = append(lines, scalar.Format(c.Computed, names))
		}
	}
	if t.Watermark != nil {
		lines = append(lines, names[t.Watermark.Column], scalar.Format(t.Watermark.Expr, names))
	}
	for _, key := range slices.Sorted(maps.Keys(t.Options)) {
		if !aboutAccess(key) {
			lines = append(lines, key+"="+t.Options[key])
		}
	}
	return lines
}

func aboutAccess(key string) bool {
	if strings.HasPrefix(key, "properties.") {
		return key != "properties.isolation.level"
	}
	last := key[strings.LastIndex(key, ".")+1:]
	return secret.Named(key) || strings.Contains(key, "auth.") || strings.Contains(key, "ssl") || strings.HasPrefix(key, "s3.") ||
		slices.Contains([]string{"url", "uri", "hostname", "host", "port", "username"}, last) || key == "slot.name"
}
