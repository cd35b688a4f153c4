package blackhole_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/blackhole"
	. "github.com/asofdb/asof/connector/format/formattest"
)

func TestNothingIsHeldOrPublished(t *testing.T) {
	table := connector.Table{Columns: []connector.Column{Column("a", Int4)}}
	s, err := blackhole.Connector.Sink(table, connector.Env{})
	require.NoError(t, err)
	w, err := s.Open(connector.WriteSpec{})
	require.NoError(t, err)
	b := Batch(table.Columns, []string{"1"})
	w.Encode(b)
	held, err := w.Write(t.Context(), b)
	require.NoError(t, err)
	assert.Zero(t, held)
	assert.Equal(t, 1, b.Len, "the row still counts as written")
	data, err := w.Cut()(t.Context())
	require.NoError(t, err)
	assert.Nil(t, data)
}

func TestOptionsAndMetadataAreRefused(t *testing.T) {
	_, err := blackhole.Connector.Check(connector.Table{Options: connector.Options{"path": "x"}}, connector.Env{})
	assert.ErrorContains(t, err, "unknown option 'path'")
	_, err = blackhole.Connector.Check(connector.Table{Columns: []connector.Column{Metadata("offset", Int8)}}, connector.Env{})
	assert.ErrorContains(t, err, "has none")
}
