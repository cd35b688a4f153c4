package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/asofdb/asof/sql/sqlerr"
)

// LoadFile sets, AtStartup, the keys of a YAML file. They may be nested, dotted
// or a mix of both. After an error s is unchanged.
func (s *Settings) LoadFile(path string) (notices []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		code := sqlerr.IOError
		if errors.Is(err, fs.ErrNotExist) {
			code = sqlerr.UndefinedFile
		}
		return nil, sqlerr.New(code, "cannot read the settings: %w", err)
	}
	l := loader{path: path, settings: s.Clone(), lines: map[*setting]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			*s = *l.settings
			return l.notices, nil
		} else if err != nil {
			if strings.Contains(err.Error(), "unknown anchor") {
				// The message quotes the value, which may be a secret.
				return nil, sqlerr.New(sqlerr.BadFileFormat, "%s: a value starts with * and names no anchor", path).
					Hint("Put the value in quotes.")
			}
			return nil, sqlerr.New(sqlerr.BadFileFormat, "%s: %w", path, err)
		}
		for _, root := range document.Content {
			if root.Tag == "!!null" {
				continue
			}
			if err := l.mapping("", root); err != nil {
				return nil, err
			}
		}
	}
}

type loader struct {
	path     string
	settings *Settings
	notices  []string
	// lines holds the line on which each setting was given.
	lines map[*setting]int
}

func (l *loader) mapping(prefix string, n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return l.at(n, sqlerr.New(sqlerr.BadFileFormat, "expected lines of the form \"key: value\""))
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if value.Kind == yaml.MappingNode {
			if err := l.mapping(prefix+key.Value+".", value); err != nil {
				return err
			}
		} else if err := l.set(prefix+key.Value, value, key.Line); err != nil {
			return l.at(key, err)
		}
	}
	return nil
}

func (l *loader) set(key string, value *yaml.Node, line int) error {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	text := value.Value
	if row := find(key); row != nil {
		var ok bool
		if text, ok = valueOf(row, value); !ok {
			return sqlerr.New(sqlerr.InvalidParameterValue, "setting %q needs one value", key)
		}
		if first, ok := l.lines[row]; ok {
			return sqlerr.New(sqlerr.InvalidParameterValue, "setting %q was already given on line %d", row.name, first)
		}
		l.lines[row] = line
	}
	notice, err := l.settings.Set(key, text, AtStartup)
	if notice != "" {
		l.notices = append(l.notices, notice)
	}
	return err
}

// valueOf returns the text of a scalar or, for a setting that is a list, of a sequence of them.
func valueOf(row *setting, n *yaml.Node) (text string, ok bool) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode && row.typeName == listType {
		items = n.Content
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return "", false
		}
		texts[i] = item.Value
	}
	return strings.Join(texts, ","), true
}

func (l *loader) at(n *yaml.Node, err error) error {
	return sqlerr.From(fmt.Errorf("%s:%d: %w", l.path, n.Line, err))
}
