package enrich

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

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
	// query is the job, unless that is the plain join.
	query *Query
}

// Open returns a data set from the cache, and generates it if it is not there.
func Open(spec Spec) (Data, error) {
	dir, err := peers.Cached(filepath.Join("bench", spec.Name()), func(dir string) error {
		return Data{Dir: dir}.write(spec)
	})
	if err != nil {
		return Data{}, err
	}
	answer, err := readAnswer(dir)
	return Data{Dir: dir, Answer: answer}, err
}

func (d Data) dir(input string) string { return filepath.Join(d.Dir, input) }

func (d Data) file(input string, partition int) string {
	return filepath.Join(d.dir(input), fmt.Sprintf("part-%d.json", partition))
}

func (d Data) write(spec Spec) (err error) {
	var writers [1 + Partitions]io.Writer
	for i := range writers {
		path := d.file(customers, 0)
		if i > 0 {
			path = d.file(orders, i-1)
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		file, createErr := os.Create(path)
		if createErr != nil {
			return createErr
		}
		// Syncing keeps the kernel from writing the data out during a timed run.
		defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
		writers[i] = file
	}
	answer, err := Generate(spec, writers[0], [Partitions]io.Writer(writers[1:]))
	if err != nil {
		return err
	}
	return writeAnswer(d.Dir, answer)
}

// warm reads the data set, so that no engine pays for bringing it into memory.
func (d Data) warm() error {
	return errors.Join(eachLineUnder(d.dir(orders), ignore), eachLineUnder(d.dir(customers), ignore))
}

func ignore([]byte) error { return nil }

// Load writes the data set to new topics.
func (d Data) Load(ctx context.Context, kafka *peers.Kafka) error {
	err := d.load(ctx, kafka, customers, customers, 1, func(line []byte) (key, value []byte, err error) {
		return customerKey(line), bytes.Clone(line), nil
	})
	if err != nil {
		return err
	}
	return d.load(ctx, kafka, orders, orders, Partitions, func(line []byte) (key, value []byte, err error) {
		return nil, bytes.Clone(line), nil
	})
}

// load writes a record for each line of an input to a new topic, uncompressed
// as the Java client would.
func (d Data) load(ctx context.Context, kafka *peers.Kafka, input, topic string, partitions int, record func(line []byte) (key, value []byte, err error)) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := kafka.CreateTopic(ctx, topic, partitions); err != nil {
		return err
	}
	var sent kgo.FirstErrPromise
	for partition := range partitions {
		err := eachLine(d.file(input, partition), func(line []byte) error {
			key, value, err := record(line)
			if err != nil {
				return err
			}
			client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: value}, sent.Promise())
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return sent.Err()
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
	return d.check(got)
}

// checkTopic fails unless the committed records of a topic hold the answer.
func (d Data) checkTopic(ctx context.Context, kafka *peers.Kafka, topic string) error {
	var got Answer
	if err := kafka.ReadCommitted(ctx, topic, func(r *kgo.Record) error { return got.Add(r.Value) }); err != nil {
		return err
	}
	return d.check(got)
}

func (d Data) check(got Answer) error {
	if got != d.Answer {
		return fmt.Errorf("wrong output: it has %v, and the answer has %v", got, d.Answer)
	}
	return nil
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
		return eachLine(path, visit)
	})
}

// eachLine visits the lines of a file. A line is borrowed for the call.
func eachLine(path string, visit func([]byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	for lines.Scan() {
		if err := visit(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
