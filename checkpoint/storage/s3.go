package storage

import (
	"context"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/singleflight"

	"github.com/asofdb/asof/sql/sqlerr"
)

// bucket is storage under a prefix of an S3 bucket.
type bucket struct {
	location uri
	name     string
	prefix   string
	client   func() (*s3.Client, error)
	limits   limits

	probing singleflight.Group
	probed  atomic.Bool // the server is known to refuse a name that is taken
}

// limits bounds the time and memory of a call.
type limits struct {
	partSize int           // a larger object is uploaded in parts of this size
	silence  time.Duration // how long an answer, or more of one, may take
	attempts int           // for one request
	backoff  time.Duration // before the second attempt, and doubled for each later one
	patience time.Duration // no attempt starts later than this after the first
}

var defaultLimits = limits{
	partSize: 8 << 20,
	silence:  10 * time.Second,
	attempts: 5,
	backoff:  100 * time.Millisecond,
	patience: 15 * time.Second,
}

var bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func openS3(u uri, o S3Options) (Storage, error) {
	if !bucketPattern.MatchString(u.host) {
		return nil, badLocation("an S3 location must start with a bucket's name, of letters, digits, dots, hyphens and underscores").
			Hint("Write s3://bucket/prefix. The server goes in s3.endpoint, and credentials in s3.access-key and s3.secret-key.")
	}
	prefix, err := url.PathUnescape(u.path)
	if err != nil {
		return nil, badLocation("a percent sign in an S3 location must be written %%25")
	}
	if o, err = o.with(u.query); err != nil {
		return nil, err
	}
	return &bucket{location: u, name: u.host, prefix: prefix, client: sync.OnceValues(o.client), limits: defaultLimits}, nil
}

func (b *bucket) Locate(name string) string { return b.location.join(name).String() }

func (b *bucket) key(name string) string { return path.Join("/", b.prefix, name)[1:] }

func (b *bucket) List(ctx context.Context, folder string) ([]string, error) {
	prefix := strings.TrimPrefix(b.key(folder)+"/", "/")
	in := s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: aws.String("/")}
	var names []string
	add := func(key *string) {
		// A key that is the prefix itself is how some tools mark a folder.
		if name := strings.TrimSuffix(strings.TrimPrefix(aws.ToString(key), prefix), "/"); name != "" {
			names = append(names, name)
		}
	}
	for more := true; more; {
		var page *s3.ListObjectsV2Output
		err := b.request(ctx, 0, func(ctx context.Context, c *s3.Client) (err error) {
			page, err = c.ListObjectsV2(ctx, &in)
			return err
		})
		if err != nil {
			return nil, err
		}
		// The SDK takes any web page for an empty listing, and a job would start afresh.
		more = aws.ToBool(page.IsTruncated)
		if page.IsTruncated == nil || more && aws.ToString(page.NextContinuationToken) == aws.ToString(in.ContinuationToken) {
			return nil, sqlerr.New(sqlerr.IOError, "%s did not answer with a listing of bucket %q: check s3.endpoint", b.server(), b.name)
		}
		for _, object := range page.Contents {
			add(object.Key)
		}
		for _, sub := range page.CommonPrefixes {
			add(sub.Prefix)
		}
		in.ContinuationToken = page.NextContinuationToken
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	key := b.key(name)
	if key == "" {
		return ctx.Err()
	}
	if markerPattern.MatchString(key) {
		return b.abandonMarked(ctx, name)
	}
	return b.remove(ctx, key)
}

func (b *bucket) remove(ctx context.Context, key string) error {
	return b.request(ctx, 0, func(ctx context.Context, c *s3.Client) error {
		_, err := c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
		if _, code := answer(err); code == "NoSuchKey" {
			return nil
		}
		return err
	})
}
