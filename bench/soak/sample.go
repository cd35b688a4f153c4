package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// gauge is something that must not grow.
type gauge struct {
	name string
	// It is read from a metric, or else is the size of a folder.
	metric string
	folder func(*server) string
	unit   float64
	// slack is the rise, in units, that is noise whatever the size.
	slack float64
}

const mib = 1 << 20

var gauges = []gauge{
	{name: "Resident MiB", metric: "process_resident_memory_bytes", unit: mib, slack: 4},
	{name: "Data MiB", folder: func(s *server) string { return s.data }, unit: mib, slack: 1},
	{name: "Checkpoints MiB", folder: func(s *server) string { return s.checkpoints }, unit: mib, slack: 1},
	{name: "Goroutines", metric: "go_goroutines", unit: 1, slack: 2},
	{name: "Descriptors", metric: "process_open_fds", unit: 1, slack: 2},
}

// sample has a value for each gauge.
type sample []float64

// watch returns the samples of each part of a run.
func (s *server) watch(ctx context.Context, duration time.Duration) (taken [parts][]sample, err error) {
	err = during(ctx, duration, max(duration/400, time.Second), func(elapsed time.Duration) error {
		now, err := s.sample(ctx)
		part := elapsed * parts / duration
		taken[part] = append(taken[part], now)
		return err
	})
	return taken, err
}

func (s *server) sample(ctx context.Context) (sample, error) {
	metrics, err := s.metrics(ctx)
	if err != nil {
		return nil, err
	}
	var values sample
	for _, g := range gauges {
		value, found := metrics[g.metric]
		if g.folder != nil {
			value, err = sizeOf(g.folder(s))
		} else if !found {
			err = fmt.Errorf("the server has no metric %s", g.metric)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value/g.unit)
	}
	return values, nil
}

func (s *server) metrics(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.http+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	values, lines := map[string]float64{}, bufio.NewScanner(response.Body)
	for lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			values[name] = value
		}
	}
	return values, lines.Err()
}

// sizeOf adds up the files in a folder, as they come and go. Each hard link counts.
func sizeOf(folder string) (total float64, err error) {
	err = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				total += float64(info.Size())
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return total, err
}

// A run is cut into parts. The first is the warm-up, and a gauge is flat if its
// mean in the last is within tolerance, and its slack, of that in the second.
const (
	parts     = 4
	tolerance = 0.1
)

// report writes the mean and the peak of each gauge in each part, and names those that are not flat.
func report(w io.Writer, taken [parts][]sample, duration time.Duration) error {
	if slices.ContainsFunc(taken[:], func(part []sample) bool { return len(part) == 0 }) {
		return errors.New("the server was too slow to be sampled in each part of the run")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "Mean (peak) up to")
	for part := range parts {
		fmt.Fprint(table, "\t", duration*time.Duration(part+1)/parts)
	}
	var grown []error
	for i, g := range gauges {
		fmt.Fprint(table, "\n", g.name)
		var means []float64
		for _, part := range taken {
			var sum, peak float64
			for _, s := range part {
				sum, peak = sum+s[i], max(peak, s[i])
			}
			means = append(means, sum/float64(len(part)))
			fmt.Fprintf(table, "\t%.1f (%.1f)", means[len(means)-1], peak)
		}
		if early, late := means[1], means[parts-1]; late > early*(1+tolerance)+g.slack {
			grown = append(grown, fmt.Errorf("%s grew from %.1f to %.1f", g.name, early, late))
		}
	}
	fmt.Fprintln(table)
	return errors.Join(table.Flush(), errors.Join(grown...))
}
