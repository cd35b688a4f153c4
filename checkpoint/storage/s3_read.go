package storage

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Open streams the object for as long as ctx lasts.
func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	d := &download{bucket: b, ctx: ctx, key: b.key(name)}
	if d.key == "" {
		return nil, 0, fs.ErrNotExist
	}
	if err := b.retry(ctx, d.connect); err != nil {
		return nil, 0, err
	}
	return d, d.size, nil
}

// A download reads one version of an object. When its connection breaks or
// falls silent it carries on from the same byte on another.
type download struct {
	bucket       *bucket
	ctx          context.Context
	key          string
	etag         *string
	size, offset int64

	body     io.ReadCloser // nil without a connection
	hangUp   context.CancelFunc
	watchdog *time.Timer // hangs up; runs only while the server is awaited
}

func (d *download) connect(c *s3.Client) error {
	in := s3.GetObjectInput{Bucket: &d.bucket.name, Key: &d.key, IfMatch: d.etag}
	if d.offset > 0 {
		in.Range = aws.String(fmt.Sprintf("bytes=%d-", d.offset))
	}
	var ctx context.Context
	ctx, d.hangUp = context.WithCancel(d.ctx)
	d.watchdog = time.AfterFunc(d.bucket.limits.silence, d.hangUp)
	out, err := c.GetObject(ctx, &in)
	silent := !d.watchdog.Stop()
	if err == nil {
		d.body = out.Body
	}
	switch status, _ := answer(err); {
	case silent:
		err = context.DeadlineExceeded
	case status == http.StatusPreconditionFailed:
		err = sqlerr.New(sqlerr.IOError, "it was replaced while it was being read")
	case err != nil:
	case out.ContentLength == nil, d.size > 0 && *out.ContentLength != d.size-d.offset:
		err = sqlerr.New(sqlerr.IOError, "%s did not answer with the bytes that were asked for: check s3.endpoint", d.bucket.server())
	default:
		d.size, d.etag = d.offset+*out.ContentLength, out.ETag
		return nil
	}
	_ = d.Close()
	return err
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.offset == d.size {
		return 0, io.EOF
	}
	err = d.bucket.retry(d.ctx, func(c *s3.Client) (err error) {
		if d.body == nil {
			if err := d.connect(c); err != nil {
				return err
			}
		}
		d.watchdog.Reset(d.bucket.limits.silence)
		n, err = d.body.Read(p)
		if !d.watchdog.Stop() {
			err = context.DeadlineExceeded
		}
		d.offset += int64(n)
		if err != nil {
			_ = d.Close()
		}
		if err != nil && n == 0 {
			return d.bucket.unavailable(describe(err))
		}
		return nil
	})
	return n, err
}

// Close ends the connection. It cannot fail, since nothing was written.
func (d *download) Close() error {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
	d.hangUp()
	return nil
}
