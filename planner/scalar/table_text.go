package scalar

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const textNotes = "Places count characters from 1. As in the C collation, only the letters A to Z have a case. `||`, `length`, `substring`,\n" +
	"`position`, `overlay` and `trim` also take `bytea`, and count its bytes."

// onStrings returns the rows that build makes for text and for bytea.
func onStrings(build func(k types.Kind) *Function, optional int) []*Function {
	return each(strung, func(k types.Kind) []*Function { return build(k).optional(optional) })
}

func textEntries() []entry {
	return []entry{
		describe("a || b", "The two joined; one may be of any type but an array",
			row("||", "concatenate", text, anyKind, text).total(), row("||", "concatenate", text, text, anyKind).total(),
			row("||", "concatenate", text, text, text).total(), row("||", "concatenate", bytea, bytea, bytea).total()),
		describe("concat(a, ...), concat_ws(separator, a, ...)", "Those that are not NULL, joined; in Flink a NULL makes `CONCAT` NULL",
			row("concat", "concat", text, anyValue).repeating().total(), row("concat_ws", "concat_ws", text, text, anyValue).repeating().total()),
		describe("format(template, a, ...)", "The template with `%s` and `%L` filled in, which may have a place and a width, as in `%2$-8s`",
			row("format", "format", text, text), row("format", "format", text, text, anyValue).repeating()),
		describe("quote_literal(x), quote_nullable(x)", "`x` as a SQL string; the second gives `NULL` for NULL",
			each([]string{"quote_literal", "quote_nullable"}, func(name string) []*Function {
				return []*Function{row(name, name, text, text).total(), row(name, name, text, anyKind).total()}
			})...),
		describe("length(s), char_length(s), character_length(s)", "How many characters", totals([]*Function{
			row("length", "length", int4, text), row("length", "length", int4, bytea),
			row("char_length", "length", int4, text), row("character_length", "length", int4, text),
		})...),
		describe("octet_length(s), bit_length(s)", "How many bytes, or bits", each(strung, func(k types.Kind) []*Function {
			return []*Function{row("octet_length", "octet_length", int4, k).total(), row("bit_length", "bit_length", int4, k)}
		})...),
		describe("lower(s), upper(s), initcap(s)", "In small letters, in capitals, or with a capital to start each word",
			row("lower", "lower", text, text).total(), row("upper", "upper", text, text).total(), row("initcap", "initcap", text, text).total()),
		describe("substring(s FROM start FOR count), substr(s, start, count)", "A part; without `count`, all the rest",
			alias("substr", onStrings(func(k types.Kind) *Function { return row("substring", "substring", k, k, int4, int4) }, 1)...)...),
		describe("left(s, n), right(s, n)", "The first or last `n` characters; if `n` is negative, all but that many",
			row("left", "left", text, text, int4).total(), row("right", "right", text, text, int4).total()),
		describe("position(part IN s), strpos(s, part)", "Where `part` first is, or 0",
			row("position", "position", int4, text, text).total(), row("position", "position", int4, bytea, bytea).total(), row("strpos", "position", int4, text, text).total()),
		describe("starts_with(s, prefix), s ^@ prefix", "Whether it does", alias("^@", row("starts_with", "starts_with", boolean, text, text).total())...),
		describe("overlay(s PLACING new FROM start FOR count)", "`s` with a part replaced, by default as long as `new`",
			onStrings(func(k types.Kind) *Function { return row("overlay", "overlay", k, k, k, int4, int4) }, 1)...),
		describe("trim(BOTH set FROM s), btrim(s, set), ltrim(s, set), rtrim(s, set)", "`s` without the characters of `set`, or spaces, at its ends",
			each([]string{"btrim", "ltrim", "rtrim"}, func(name string) []*Function {
				return append(row(name, "trim", text, text, text).total().optional(1), row(name, "trim", bytea, bytea, bytea).total())
			})...),
		describe("lpad(s, n, fill), rpad(s, n, fill)", "`s` cut or filled to `n` characters, by default with spaces",
			slices.Concat(row("lpad", "pad", text, text, int4, text).optional(1), row("rpad", "pad", text, text, int4, text).optional(1))...),
		describe("replace(s, old, new)", "`s` with every `old` replaced", row("replace", "replace", text, text, text, text)),
		describe("translate(s, from, to)", "`s` with each character of `from` replaced by that of `to`, or dropped", row("translate", "translate", text, text, text, text).total()),
		describe("repeat(s, n), reverse(s)", "`s` many times, or backwards", row("repeat", "repeat", text, text, int4), row("reverse", "reverse", text, text).total()),
		describe("split_part(s, separator, n)", "Field `n`, counted from the end if negative, or `''`", row("split_part", "split_part", text, text, text, int4)),
		describe("string_to_array(s, separator, null_text)", "The fields, or with a NULL separator the characters; `null_text` is optional",
			row("string_to_array", "string_to_array", textArray, text, text, text).total().optional(1)...),
		describe("ascii(s), chr(n)", "The code of the first character, and the character of a code", row("ascii", "ascii", int4, text).total(), row("chr", "chr", text, int4)),
	}
}

var shaNames = []string{"sha224", "sha256", "sha384", "sha512"}

func byteEntries() []entry {
	return []entry{
		describe("md5(s)", "The hash of text or bytes, in hexadecimal", row("md5", "md5", text, text).total(), row("md5", "md5", text, bytea).total()),
		describe("sha224(b), sha256(b), sha384(b), sha512(b)", "The hash of bytes",
			each(shaNames, func(name string) []*Function { return []*Function{row(name, name, bytea, bytea).total()} })...),
		describe("SHA1(s), SHA224(s), SHA256(s), SHA384(s), SHA512(s)", "Flink: the hash of text, in hexadecimal. A bare literal is taken as bytes",
			each(append([]string{"sha1"}, shaNames...), func(name string) []*Function { return []*Function{row(name, name, text, text).total().extra()} })...),
		describe("encode(b, format), decode(s, format)", "Bytes as `'base64'`, `'hex'` or `'escape'`, and back",
			row("encode", "encode", text, bytea, text), row("decode", "decode", bytea, text, text)),
		describe("convert_from(b, 'UTF8'), convert_to(s, 'UTF8')", "The text that bytes hold, and the bytes of text",
			row("convert_from", "convert", text, bytea, text).refinedBy(knownCharset), row("convert_to", "convert", bytea, text, text).refinedBy(knownCharset)),
		describe("get_byte(b, n)", "A byte, counted from 0", row("get_byte", "get_byte", int4, bytea, int4)),
		describe("to_hex(n)", "An integer in hexadecimal", row("to_hex", "to_hex", text, int4).total(), row("to_hex", "to_hex", text, int8).total()),
		describe("gen_random_uuid(), UUID()", "Volatile: a UUID of version 4; Flink's is text",
			row("gen_random_uuid", "random_uuid", uuid).total().volatile(), row("uuid", "random_uuid", text).total().volatile().extra()),
	}
}

// CheckCharset refuses the name of any encoding of text but UTF-8.
func CheckCharset(name string) error {
	if strings.EqualFold(name, "utf8") || strings.EqualFold(name, "utf-8") {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "the encoding %q is not supported", name).Hint("Text is always 'UTF8'.")
}

func knownCharset(c *Call) (bool, error) {
	if name, ok := constantText(c, 1); ok {
		return true, CheckCharset(name)
	}
	return true, nil
}
