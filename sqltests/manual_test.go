package sqltests

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/engine"
)

// page is a Markdown file, split into what is fenced and what is not.
type page struct {
	path   string
	prose  []string // by line; empty where it is fenced
	blocks []block
}

type block struct {
	line       int
	info, text string
}

// manual returns the pages that users and developers read.
func manual(t *testing.T) (pages []page) {
	for _, pattern := range []string{"../*.md", "../*/*.md", "../*/*/README.md"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, path := range paths {
			if !strings.HasPrefix(path, "../.") {
				pages = append(pages, readPage(t, path))
			}
		}
	}
	require.NotEmpty(t, pages)
	return pages
}

func readPage(t *testing.T, path string) page {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	p := page{path: path}
	var open *block
	for line := range strings.Lines(string(text)) {
		p.prose = append(p.prose, "")
		switch info, fence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case fence && open == nil:
			open = &block{line: len(p.prose), info: info}
		case fence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			p.prose[len(p.prose)-1] = line
		}
	}
	require.Nil(t, open, "%s ends inside a fence", path)
	return p
}

func (p page) sql() (all string) {
	for _, b := range p.blocks {
		if strings.HasPrefix(b.info, "sql") {
			all += b.text
		}
	}
	return all
}

const brokerOfSite = "env('ASOF_SECRET_BROKER')"

var (
	localBroker = regexp.MustCompile(`'(localhost|127\.0\.0\.1):9092'`)
	ownBroker   = regexp.MustCompile(`bootstrap\.servers'? *= *` + regexp.QuoteMeta(brokerOfSite))
	anyServer   = regexp.MustCompile(`(?i)bootstrap\.servers|hostname|\bur[il]'? *=|://`)
	secretName  = regexp.MustCompile(`ASOF_SECRET_\w+`)
	tableRule   = regexp.MustCompile(`(?m)^-+(\+-+)*\n`)
	rowCount    = regexp.MustCompile(`\(\d+ rows?\)\n$`)
)

// secretValue has the form of the most demanding option that takes one.
const secretValue = `org.apache.kafka.common.security.scram.ScramLoginModule required username="u" password="a long password";`

// The README of this folder says how a block is tested.
func TestTheManualsSQLRuns(t *testing.T) {
	for _, p := range manual(t) {
		if p.sql() == "" {
			continue
		}
		t.Run(strings.TrimSuffix(strings.TrimPrefix(p.path, "../"), ".md"), func(t *testing.T) {
			for _, name := range secretName.FindAllString(p.sql(), -1) {
				t.Setenv(name, secretValue)
			}
			s := newSite(t, "manual")
			s.with(func(e *engine.Engine) { runPage(s, e.NewSession(), p) })
		})
	}
}

func runPage(s *site, session *engine.Session, p page) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	script, planning := assumedTables(s.t, p.sql()), false
	require.NoError(s.t, session.Execute(ctx, script, new(table)))
	var last table
	for _, b := range p.blocks {
		if b.info == "text" && tableRule.MatchString(b.text) && !planning {
			assert.Equal(s.t, parseTable(b.text), last, "%s:%d", p.path, b.line)
		}
		if !strings.HasPrefix(b.info, "sql") {
			continue
		}
		text := localBroker.ReplaceAllLiteralString(b.text, brokerOfSite)
		script += text + ";\n"
		if planning = planning || b.info == "sql plan" || namesAServer(text); planning {
			require.NoError(s.t, engine.Check(script, s.config, new(table)), "%s:%d", p.path, b.line)
		} else {
			require.NoError(s.t, session.Execute(ctx, text+"; FLUSH", &last), "%s:%d", p.path, b.line)
		}
	}
}

// namesAServer reports whether a text could reach any server but the test's own broker.
func namesAServer(text string) bool {
	return anyServer.MatchString(ownBroker.ReplaceAllString(text, ""))
}

// assumedTables returns the paragraphs of manual/shop.sql whose table a page uses and does not create.
func assumedTables(t *testing.T, sql string) (script string) {
	shop, err := os.ReadFile("manual/shop.sql")
	require.NoError(t, err)
	for _, paragraph := range strings.Split(string(shop), "\n\n")[1:] {
		name := strings.Fields(paragraph)[2] + `\b`
		if regexp.MustCompile(`\b`+name).MatchString(sql) && !regexp.MustCompile(`CREATE (TABLE|(MATERIALIZED )?VIEW) `+name).MatchString(sql) {
			script += paragraph + "\n"
		}
	}
	return script
}

// parseTable reads a result as psql shows it.
func parseTable(text string) (rows table) {
	for line := range strings.Lines(rowCount.ReplaceAllString(tableRule.ReplaceAllString(text, ""), "")) {
		cells := strings.Split(line, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		rows = append(rows, cells)
	}
	return rows
}

func TestAnExampleThatNamesAServerIsNotRun(t *testing.T) {
	own := "'properties.bootstrap.servers' = " + brokerOfSite
	assert.False(t, namesAServer(own))
	for _, option := range []string{
		"'properties.bootstrap.servers' = 'kafka:9092'", "hostname = 'localhost'", "'avro-confluent.url' = env('ASOF_SECRET_URL')", "'warehouse' = 's3://lake'",
	} {
		assert.True(t, namesAServer(own+", "+option), option)
	}
}
