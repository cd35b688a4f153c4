package storage

import (
	"context"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Ranged is implemented by remote storage, whose open objects cannot seek.
type Ranged interface {
	// ReadRange fills p with the bytes of an object from offset on, which must all exist.
	ReadRange(ctx context.Context, name string, p []byte, offset int64) error
}

func (b *bucket) ReadRange(ctx context.Context, name string, p []byte, offset int64) error {
	if len(p) == 0 {
		return ctx.Err()
	}
	in := s3.GetObjectInput{
		Bucket: &b.name, Key: aws.String(b.key(name)), Range: aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1)),
	}
	return b.request(ctx, len(p), func(ctx context.Context, c *s3.Client) error {
		out, err := c.GetObject(ctx, &in)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		if aws.ToInt64(out.ContentLength) != int64(len(p)) {
			return sqlerr.New(sqlerr.IOError, "%s did not answer with the bytes that were asked for", b.server())
		}
		if _, err := io.ReadFull(out.Body, p); err != nil {
			return b.unavailable(describe(err))
		}
		return nil
	})
}
