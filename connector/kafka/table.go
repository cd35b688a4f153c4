package kafka

import (
	"cmp"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// table is a definition that has been checked.
type table struct {
	connector.Table
	properties
	env     connector.Env
	log     *slog.Logger
	upsert  bool
	notices []string

	// Either topics or pattern is set.
	topics      []string
	pattern     *regexp.Regexp
	start, stop boundary

	// key has no columns if the table has no key format.
	key, value side
	binding    *format.Binding // of the value
}

// side is the key or the value of a record.
type side struct {
	format  format.Format
	options connector.Options
	isKey   bool
	// columns are indexes into Table.Columns, in the order in which they are written.
	columns []int
}

func newTable(def connector.Table, env connector.Env, upsert bool, formats format.Set) (*table, error) {
	t := &table{Table: def, env: env, upsert: upsert, log: cmp.Or(env.Log, slog.New(slog.DiscardHandler))}
	if err := refuseMechanism(def.Options); err != nil {
		return nil, err
	}
	known, err := t.findFormats(formats)
	if err != nil {
		return nil, err
	}
	if t.notices, err = def.Options.Check(slices.Concat(tableOptions(upsert), known)); err != nil {
		return nil, err
	}
	if t.properties, err = parseProperties(def.Options); err != nil {
		return nil, err
	}
	t.fitBuffers(def.Options, env.BufferSize)
	if t.security, err = t.parseSecurity(); err != nil {
		return nil, err
	}
	if err = t.parseTopics(); err != nil {
		return nil, err
	}
	if t.start, err = t.parseBoundary(startupOptions); err != nil {
		return nil, err
	}
	if t.stop, err = t.parseBoundary(boundedOptions); err != nil {
		return nil, err
	}
	if err = t.bindColumns(); err != nil {
		return nil, err
	}
	if guarantee := optGuarantee.Get(def.Options); t.acks == "0" && guarantee != noGuarantee ||
		t.acks == "1" && guarantee != noGuarantee && guarantee != atLeastOnce {
		t.noEffect(optAcks, "it needs a weaker '"+optGuarantee.Key+"'")
	}
	return t, nil
}

func (t *table) has(o connector.Option) bool {
	_, ok := t.Options[o.Key]
	return ok
}

func (t *table) noEffect(o connector.Option, reason string) {
	t.notices = append(t.notices, fmt.Sprintf("option '%s' has no effect: %s", o.Key, reason))
}

// findFormats returns the options that the table's formats add.
func (t *table) findFormats(formats format.Set) (known []connector.Option, err error) {
	find := func(s *side, o connector.Option) error {
		if s.format, err = formats.Find(o.Get(t.Options)); err != nil {
			return err
		}
		prefix := strings.TrimSuffix(o.Key, "format") + s.format.Name + "."
		s.options = t.Options.Under(prefix)
		known = append(known, connector.Prefixed(prefix, s.format.Options)...)
		return nil
	}
	switch {
	case t.has(optFormat) && t.has(optValueFormat):
		return nil, conflictingOptions(optFormat, optValueFormat)
	case t.has(optFormat):
		err = find(&t.value, optFormat)
	case t.has(optValueFormat):
		err = find(&t.value, optValueFormat)
	default:
		return nil, t.missingFormat()
	}
	if err == nil && t.has(optKeyFormat) {
		t.key.isKey = true
		err = find(&t.key, optKeyFormat)
	}
	return known, err
}

func (t *table) missingFormat() error {
	for key := range t.Options {
		if nearest, ok := sqlerr.Nearest(key, []string{optFormat.Key, optValueFormat.Key}); ok && key != optKeyFormat.Key {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unknown option '%s'", key).Suggest(key, []string{nearest})
		}
	}
	return missingOption(optFormat).Hint("Add 'format' or 'value.format', as in 'format' = 'json'.")
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (t *table) parseTopics() error {
	if t.has(optTopicPattern) {
		if t.has(optTopic) {
			return conflictingOptions(optTopic, optTopicPattern)
		}
		pattern := optTopicPattern.Get(t.Options)
		_, err := regexp.Compile(pattern)
		if err == nil {
			t.pattern, err = regexp.Compile(`^(?:` + pattern + `)$`)
		}
		if err != nil {
			return optTopicPattern.Invalid(pattern).Hint("It is not a regular expression in RE2 syntax: %v.", err)
		}
		return nil
	}
	t.topics = slices.Compact(slices.Sorted(slices.Values(list(optTopic.Get(t.Options), ";"))))
	if len(t.topics) == 0 {
		return missingOption(optTopic).Hint("Add 'topic' or 'topic-pattern'.")
	}
	for _, topic := range t.topics {
		if !topicName.MatchString(topic) || topic == "." || topic == ".." {
			return optTopic.Invalid(topic).
				Hint("A topic's name has up to 249 letters, digits, dots, hyphens and underscores. Put ';' between topics.")
		}
	}
	return nil
}

// bindColumns shares out the physical columns between the key and the value.
func (t *table) bindColumns() (err error) {
	if t.key.columns, err = t.keyColumns(); err != nil {
		return err
	}
	var omit []int
	if optFieldsInclude.Get(t.Options) == exceptKey {
		omit = t.key.columns
	}
	if prefix := optKeyPrefix.Get(t.Options); prefix != "" {
		if omit == nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' needs '%s' and '%s' = '%s'",
				optKeyPrefix.Key, optKeyFormat.Key, optFieldsInclude.Key, exceptKey)
		}
		for _, i := range t.key.columns {
			if name := t.Columns[i].Name; !strings.HasPrefix(name, prefix) || name == prefix {
				return sqlerr.New(sqlerr.InvalidTableDefinition, "key column %q is not '%s' followed by a field's name", name, prefix)
			}
		}
	}
	for i, c := range t.Columns {
		if err := checkHeadersColumn(c); err != nil {
			return err
		}
		if c.Metadata == "" && !slices.Contains(omit, i) {
			t.value.columns = append(t.value.columns, i)
		}
	}
	host := t.host(t.value)
	host.Omit = omit
	if t.binding, err = format.Bind(t.value.format, t.Table, t.env, host); err != nil {
		return err
	}
	all := make([]int, len(t.Columns))
	for i := range all {
		all[i] = i
	}
	_, err = t.newDecoder(all)
	return err
}

func (t *table) keyColumns() ([]int, error) {
	switch {
	case t.upsert && len(t.Key) == 0:
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "an upsert-kafka table needs a primary key").
			Hint("Add PRIMARY KEY (...) NOT ENFORCED; its columns make the record's key.")
	case !t.has(optKeyFormat) && (t.upsert || t.has(optKeyFields)):
		return nil, missingOption(optKeyFormat).Hint("Say how a record's key is written, as in 'key.format' = 'json'.")
	case !t.has(optKeyFormat):
		return nil, nil
	case t.key.format.Changes:
		return nil, optKeyFormat.Invalid(t.key.format.Name).Hint("A key needs a format of plain rows, such as 'json'.")
	case t.upsert && t.value.format.Changes:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "upsert-kafka cannot use format '%s', which carries changes of its own",
			t.value.format.Name).Hint("Use 'connector' = 'kafka'.")
	case t.upsert:
		for _, i := range t.Key {
			if c := t.Columns[i]; c.Metadata != "" {
				return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "metadata column %q cannot be in a record's key", c.Name)
			}
		}
		return t.Key, nil
	}
	var columns []int
	for _, name := range list(optKeyFields.Get(t.Options), ";") {
		i, err := t.physicalColumn(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(columns, i) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "option '%s' names column %q twice", optKeyFields.Key, name)
		}
		columns = append(columns, i)
	}
	if len(columns) == 0 {
		return nil, missingOption(optKeyFields).Hint("List the columns of a record's key, with ';' between them.")
	}
	return columns, nil
}

func (t *table) physicalColumn(name string) (int, error) {
	var names []string
	found := -1
	for i, c := range t.Columns {
		if c.Metadata != "" {
			continue
		}
		if c.Name == name || found < 0 && strings.EqualFold(c.Name, name) {
			found = i
		}
		names = append(names, c.Name)
	}
	if found < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedColumn, "option '%s' names %q, which is not a physical column", optKeyFields.Key, name).
			Suggest(name, names)
	}
	return found, nil
}

// field returns a column under the name that it has in a record.
func (t *table) field(column int) connector.Column {
	c := t.Columns[column]
	if slices.Contains(t.key.columns, column) {
		c.Name = strings.TrimPrefix(c.Name, optKeyPrefix.Get(t.Options))
	}
	return c
}

// host is what the table brings to the format of one side.
func (t *table) host(s side) format.Host {
	h := format.Host{Metadata: metadataKeys, Options: s.options, IsKey: s.isKey}
	if len(t.topics) == 1 {
		h.Topic = t.topics[0]
	}
	return h
}

// spec describes the physical columns of one side to its format.
func (t *table) spec(s side) format.Spec {
	spec := format.Spec{Options: s.options, Env: t.env, Topic: t.host(s).Topic, IsKey: s.isKey}
	for _, column := range s.columns {
		spec.Columns = append(spec.Columns, t.field(column))
	}
	return spec
}
