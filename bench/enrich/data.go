package enrich

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/asofdb/asof/interop/peers"
)

// These name the inputs' directories and their topics.
const (
	orders    = "orders"
	customers = "customers"
)

const answerFile = "answer.json"

// Data is a data set on disk.
type Data struct {
	// Dir holds a directory for each input, with a file for each partition.
	Dir string
	// Answer is the right output.
	Answer Answer
	spec   Spec
	// query is the job, unless that is the plain join.
	query *Query
}

// Open returns a data set from the cache, and generates it if it is not there.
func Open(spec Spec) (Data, error) {
	dir, err := peers.Cached(filepath.Join("bench", spec.Name()), func(dir string) error {
		return Data{Dir: dir, spec: spec}.write()
	})
	if err != nil {
		return Data{}, err
	}
	answer, err := readAnswer(dir)
	return Data{Dir: dir, Answer: answer, spec: spec}, err
}

func (d Data) dir(input string) string { return filepath.Join(d.Dir, input) }

func (d Data) file(input string, partition int) string {
	return filepath.Join(d.dir(input), fmt.Sprintf("part-%d.json", partition))
}

// write generates the data set. One that has orders gets its dimensions as
// links to those of one that has none, so that they are on disk only once.
func (d Data) write() (err error) {
	inputs := map[string]int{orders: Partitions}
	if d.spec.Orders > 0 {
		if err := d.linkDimensions(); err != nil {
			return err
		}
	} else {
		clear(inputs)
		for _, dimension := range d.spec.dimensions() {
			inputs[dimension.table] = 1
		}
	}
	writers := map[string]io.Writer{}
	for input, partitions := range inputs {
		if err := os.Mkdir(d.dir(input), 0o755); err != nil {
			return err
		}
		for partition := range partitions {
			file, createErr := os.Create(d.file(input, partition))
			if createErr != nil {
				return createErr
			}
			// Syncing keeps the kernel from writing the data out during a timed run.
			defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
			writers[file.Name()] = file
		}
	}
	answer, err := generate(d.spec, func(input string, partition int) io.Writer { return writers[d.file(input, partition)] }, func(sale) {})
	if err != nil {
		return err
	}
	return writeAnswer(d.Dir, answer)
}

func (d Data) linkDimensions() error {
	shared, err := Open(d.spec.withoutOrders())
	if err != nil {
		return err
	}
	for _, dimension := range d.spec.dimensions() {
		if err := os.Mkdir(d.dir(dimension.table), 0o755); err != nil {
			return err
		}
		if err := os.Link(shared.file(dimension.table, 0), d.file(dimension.table, 0)); err != nil {
			return err
		}
	}
	return nil
}

func writeAnswer(dir string, answer Answer) error {
	text, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, answerFile), text, 0o644)
}

func readAnswer(dir string) (answer Answer, err error) {
	text, err := os.ReadFile(filepath.Join(dir, answerFile))
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

// warm reads the data set, so that no engine pays for bringing it into memory.
func (d Data) warm() error {
	return eachLineUnder(d.Dir, func([]byte) error { return nil })
}

// CheckFiles fails unless the committed files under dir hold the answer.
func (d Data) CheckFiles(dir string) error {
	var got Answer
	add := got.Add
	if d.query != nil {
		add = got.addResult
	}
	if err := eachLineUnder(dir, add); err != nil {
		return err
	}
	return got.mustBe(d.Answer)
}

// eachLineUnder visits the files under dir. It leaves out those whose names
// start with a dot or an underscore, which a sink has not committed.
func eachLineUnder(dir string, visit func([]byte) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != dir && strings.ContainsAny(entry.Name()[:1], "._")
		switch {
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden || entry.IsDir():
			return nil
		}
		return eachLine(visit, path)
	})
}

// eachOrder visits the orders as they were dealt to the partitions, which is by their ids.
func (d Data) eachOrder(visit func([]byte) error) error {
	var paths []string
	for partition := range Partitions {
		paths = append(paths, d.file(orders, partition))
	}
	return eachLine(visit, paths...)
}

// eachLine visits a line of each file in turn, until one of the files ends. A
// line is borrowed for the call.
func eachLine(visit func([]byte) error, paths ...string) error {
	files := make([]*bufio.Scanner, len(paths))
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		files[i] = bufio.NewScanner(file)
		files[i].Buffer(make([]byte, 1<<20), 1<<20)
	}
	for {
		for _, lines := range files {
			if !lines.Scan() {
				return lines.Err()
			}
			if err := visit(lines.Bytes()); err != nil {
				return err
			}
		}
	}
}
