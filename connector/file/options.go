package file

import (
	"regexp"
	"strings"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

const oneFilePerCheckpoint = "a file is finished at each checkpoint"

var (
	pathOption      = connector.Option{Key: "path"}
	formatOption    = connector.Option{Key: "format"}
	regexPattern    = connector.Option{Key: "source.path.regex-pattern"}
	charsetOption   = connector.Option{Key: "source.charset"}
	monitorInterval = connector.Option{Key: "source.monitor-interval"}
	lastLineWait    = connector.Option{Key: "source.last-line-wait"}
	replacedFiles   = connector.Option{Key: "source.replaced-files", Default: "fail", Values: []string{"fail", "reread"}}

	options = []connector.Option{
		pathOption, formatOption, regexPattern, charsetOption, monitorInterval, lastLineWait, replacedFiles,
		{Key: "source.report-statistics", Values: []string{"NONE", "ALL"}, NoEffect: "plans do not depend on statistics"},
		{Key: "sink.parallelism", NoEffect: "rows are encoded by all of the job's workers"},
		{Key: "sink.rolling-policy.file-size", NoEffect: oneFilePerCheckpoint},
		{Key: "sink.rolling-policy.rollover-interval", NoEffect: oneFilePerCheckpoint},
		{Key: "sink.rolling-policy.inactivity-interval", NoEffect: oneFilePerCheckpoint},
		{Key: "sink.rolling-policy.check-interval", NoEffect: oneFilePerCheckpoint},
	}
)

// following holds the options of a table whose files may still come and grow.
type following struct {
	interval time.Duration
	// wait is how long a last line with no end is held back. It is then a bad record, unless readsLastLine is set.
	wait          time.Duration
	readsLastLine bool
	rereads       bool
}

func (t *table) readSourceOptions(opts connector.Options) (err error) {
	if pattern, ok := opts[regexPattern.Key]; ok {
		if _, err = regexp.Compile(pattern); err == nil {
			t.filter, err = regexp.Compile("^(?:" + pattern + ")$")
		}
		if err != nil {
			return regexPattern.Invalid(pattern).Hint("It is not a regular expression: %v.", err)
		}
	}
	t.charset = t.framing.Charset
	if name, ok := opts[charsetOption.Key]; ok {
		if t.charset, err = format.Charset(charsetOption.Key, name); err != nil {
			return err
		}
	}
	if _, ok := opts[monitorInterval.Key]; ok {
		t.follow, err = readFollowing(opts)
		return err
	}
	for _, o := range []connector.Option{lastLineWait, replacedFiles} {
		if _, ok := opts[o.Key]; ok {
			return sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' needs '%s'", o.Key, monitorInterval.Key)
		}
	}
	return nil
}

func readFollowing(opts connector.Options) (f *following, err error) {
	f = &following{wait: defaultLastLineWait, rereads: replacedFiles.Get(opts) == "reread"}
	interval := monitorInterval.Get(opts)
	if f.interval, err = config.ParseDuration(interval); err != nil || f.interval <= 0 {
		return nil, monitorInterval.Invalid(interval).Hint("Give a time above zero, such as '1 s'.")
	}
	wait, given := opts[lastLineWait.Key]
	if f.readsLastLine = given; strings.EqualFold(wait, "forever") {
		f.wait = forever
	} else if given {
		if f.wait, err = config.ParseDuration(wait); err != nil {
			return nil, lastLineWait.Invalid(wait).Hint("Give a time such as '10 s', or 'forever'.")
		}
	}
	return f, nil
}
