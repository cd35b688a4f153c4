package sql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

func TestStrings(t *testing.T) {
	for text, want := range map[string]string{
		`''`:                      "",
		`'it''s'`:                 "it's",
		`'a\n'`:                   `a\n`,
		`'; -- /*'`:               "; -- /*",
		"'a' -- c\n  'b'":         "ab",
		"''\n'b'":                 "b",
		`E'a\x41\101\n\'\\\q\xz'`: "aAA\n'\\qxz",
		`e'\u00e9\U0001F600\é'`:   "é😀é",
		`E'\uD83D\uDE00\xc3\xa9'`: "😀é",
		`$$it's$$`:                "it's",
		`$a$ $$ $b$ $a$`:          " $$ $b$ ",
		"'\uFFFD'":                "\uFFFD",
	} {
		assert.Equal(t, &ast.Literal{Pos: 8, Kind: ast.String, Text: want}, parseExpr(t, text), text)
	}
}

func TestNumbersStayAsWritten(t *testing.T) {
	for _, text := range []string{"007", "1.50", ".5", "5.", "1.e5", "1E-3", "-2147483648", strings.Repeat("9", 200)} {
		assert.Equal(t, &ast.Literal{Pos: 8, Kind: ast.Number, Text: text}, parseExpr(t, text))
	}
}

func TestNamesFoldUnlessQuoted(t *testing.T) {
	for text, want := range map[string]ast.Ident{
		"orderId":   {Pos: 8, Name: "orderid", Spelling: "orderId"},
		"ÉtÉ_A$1":   {Pos: 8, Name: "ÉtÉ_a$1", Spelling: "ÉtÉ_A$1"},
		`"a ""B"""`: {Pos: 8, Name: `a "B"`, Spelling: `a "B"`},
		"`From`":    {Pos: 8, Name: "From", Spelling: "From"},
		`"null"`:    {Pos: 8, Name: "null", Spelling: "null"},
	} {
		assert.Equal(t, &ast.ColumnRef{Pos: 8, Column: want}, parseExpr(t, text), text)
	}
}

func TestUnreservedWordsAreNames(t *testing.T) {
	for word := range strings.FieldsSeq(`key rank zone rate name position state since limits value values interval
		timestamp time date double index keys range rows row comment watermark metadata if job div mod xor regexp
		exists extract count first nulls escape at between period unknown replace dual system_time p0 e u`) {
		named := func(text string) string { return strings.ReplaceAll(text, "#", word) }
		query := named("SELECT #, #.# AS # FROM # AS # WHERE (# = #) ORDER BY # DESC NULLS FIRST")
		assert.Equal(t, query, showQuery(parseOne[*ast.Select](t, query)))
		assert.Equal(t, word, parseOne[*ast.CreateTable](t, named("CREATE TABLE # (# int, PRIMARY KEY (#))")).Columns[0].Name.Name)
		assert.Equal(t, word, parseOne[*ast.Insert](t, named("INSERT INTO # (#) VALUES (1)")).Columns[0].Name)
		assert.Equal(t, word, parseOne[*ast.Update](t, named("UPDATE # SET # = #")).Set[0].Column.Name)
	}
}

func TestBadTokens(t *testing.T) {
	for _, text := range []string{
		"§'a", `§E'a\'`, `§E'a\`, `§"a`, "§`a", `§""`, "§$$a$", "§$a", "1 §/* /* */", "1 §/*+ a('*/", "§1a", "§0x1F", "§1e+", "§{1}", `§\d`,
		`E'§\u0000'`, `E'§\UFFFFFFFF'`, `E'§\uD83Dx'`, "1 §" + strings.Repeat("+", 5000) + "1",
	} {
		requireError(t, sqlerr.SyntaxError, "SELECT "+text)
	}
	for _, text := range []string{"'§\xff'", "1 §\x00", `§E'\xff'`, `§E'\0'`} {
		requireError(t, sqlerr.CharacterNotInRepertoire, "SELECT "+text)
	}
	requireError(t, sqlerr.InvalidEscapeSequence, `SELECT E'§\u12'`)
	requireError(t, sqlerr.UndefinedParameter, "SELECT §$0")
}
