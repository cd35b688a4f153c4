package sqltests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	inlineCode  = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`^#+ +(.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the names that GitHub gives a page's headings.
func (p page) anchors() (names []string) {
	for _, line := range p.prose {
		if match := heading.FindStringSubmatch(line); match != nil {
			names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
		}
	}
	return names
}

// eachLink leaves out links to other sites.
func (p page) eachLink(visit func(line int, path, anchor string)) {
	for i, line := range p.prose {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(line, ""), -1) {
			switch path, anchor, _ := strings.Cut(match[1], "#"); {
			case path == "":
				visit(i+1, p.path, anchor)
			case !strings.Contains(path, "://"):
				visit(i+1, filepath.Join(filepath.Dir(p.path), path), anchor)
			}
		}
	}
}

func TestTheManualsLinksResolve(t *testing.T) {
	for _, p := range manual(t) {
		p.eachLink(func(line int, path, anchor string) {
			_, err := os.Stat(path)
			if assert.NoError(t, err, "%s:%d", p.path, line) && anchor != "" {
				assert.Contains(t, readPage(t, path).anchors(), anchor, "%s:%d", p.path, line)
			}
		})
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	var listed []string
	readPage(t, "../README.md").eachLink(func(_ int, path, _ string) { listed = append(listed, path) })
	for _, p := range manual(t) {
		if filepath.Dir(p.path) == "../docs" {
			assert.Contains(t, listed, p.path)
		}
	}
}
