package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	partsInFlight = 2
	maxParts      = 10_000 // S3's limit
	maxUploadID   = 4 << 10
)

// markerPattern matches the key of a marker, and captures that of its upload.
//
// S3 keeps, and charges for, the parts of an upload that never ends, and no
// listing of objects shows them. So a marker object holds the upload's id from
// before the first part until the end, and deleting a marker aborts its upload.
var markerPattern = regexp.MustCompile(`(?s)^(.+)\.[A-Z2-7]{26,}\.upload$`)

// An upload is the writer of one Create. It holds up to a part in memory, and
// becomes a multipart upload only if more comes.
type upload struct {
	bucket     *bucket
	ctx        context.Context
	key, token string
	buffer     []byte
	err        error // the first failure of Write

	id        string // empty until the upload has parts
	parts     []*types.CompletedPart
	senders   *errgroup.Group
	sending   context.Context // ends when a part fails
	stop      context.CancelFunc
	completed bool
}

func (b *bucket) newUpload(ctx context.Context, key string) *upload {
	return &upload{bucket: b, ctx: ctx, key: key, token: rand.Text()}
}

func (u *upload) marker() string { return u.key + "." + u.token + ".upload" }

func (u *upload) Write(p []byte) (n int, err error) {
	size := u.bucket.limits.partSize
	for n < len(p) && u.err == nil {
		if len(u.buffer) == size {
			u.err = u.sendPart()
			u.buffer = make([]byte, 0, size)
			continue
		}
		m := min(len(p)-n, size-len(u.buffer))
		if len(u.buffer)+m > cap(u.buffer) { // doubling copies less than append's growth does
			u.buffer = slices.Grow(u.buffer, min(max(m, len(u.buffer)), size-len(u.buffer)))
		}
		u.buffer = append(u.buffer, p[n:n+m]...)
		n += m
	}
	return n, u.err
}

func (u *upload) begin() error {
	b := u.bucket
	err := b.request(u.ctx, 0, func(ctx context.Context, c *s3.Client) error {
		out, err := c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
			Bucket: &b.name, Key: &u.key, Metadata: map[string]string{tokenField: u.token},
		})
		if err != nil {
			return err
		}
		if u.id = aws.ToString(out.UploadId); u.id == "" {
			return b.unavailable("it gave no id for a multipart upload")
		}
		return nil
	})
	if err != nil {
		return err
	}
	u.sending, u.stop = context.WithCancel(u.ctx)
	u.senders, u.sending = errgroup.WithContext(u.sending)
	u.senders.SetLimit(partsInFlight)
	return b.put(u.ctx, u.marker(), u.token, []byte(u.id))
}

// sendPart hands the buffer to a sender, and waits if all of them are busy.
func (u *upload) sendPart() error {
	if u.id == "" {
		if err := u.begin(); err != nil {
			return err
		}
	}
	b, data := u.bucket, u.buffer
	if len(u.parts) == maxParts {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a file in S3 can hold at most %d bytes", maxParts*b.limits.partSize)
	}
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	u.parts, u.buffer = append(u.parts, part), nil
	u.senders.Go(func() error {
		return b.request(u.sending, len(data), func(ctx context.Context, c *s3.Client) error {
			out, err := c.UploadPart(ctx, &s3.UploadPartInput{
				Bucket: &b.name, Key: &u.key, UploadId: &u.id, PartNumber: part.PartNumber, Body: bytes.NewReader(data),
			})
			if _, code := answer(err); code == "NoSuchUpload" {
				return b.unavailable(describe(err))
			}
			if err == nil {
				part.ETag = out.ETag
			}
			return err
		})
	})
	if u.sending.Err() != nil {
		return u.senders.Wait()
	}
	return nil
}

// commit makes what was written an object, unless the name is taken.
func (u *upload) commit() error {
	b := u.bucket
	if u.err != nil {
		return u.err
	}
	if u.id == "" {
		return b.put(u.ctx, u.key, u.token, u.buffer)
	}
	if len(u.buffer) > 0 {
		if err := u.sendPart(); err != nil {
			return err
		}
	}
	if err := u.senders.Wait(); err != nil {
		return err
	}
	var whole types.CompletedMultipartUpload
	for _, part := range u.parts {
		whole.Parts = append(whole.Parts, *part)
	}
	// Joining the parts can take a while, so it gets as long as sending one.
	return b.request(u.ctx, b.limits.partSize, func(ctx context.Context, c *s3.Client) error {
		_, err := c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &b.name, Key: &u.key, UploadId: &u.id, MultipartUpload: &whole, IfNoneMatch: aws.String("*"),
		})
		u.completed = err == nil
		return b.settle(ctx, c, u.key, u.token, err)
	})
}

// close stops the senders and removes all but the object.
func (u *upload) close() {
	if u.id == "" {
		return
	}
	u.stop()
	_ = u.senders.Wait() // its error has been returned, or follows from one that has
	u.bucket.tidy(u.ctx, func(ctx context.Context) error {
		if !u.completed {
			if err := u.bucket.abort(ctx, u.key, u.id); err != nil {
				return err
			}
		}
		return u.bucket.remove(ctx, u.marker())
	})
}

// abort discards the parts of an upload, if it has not ended.
func (b *bucket) abort(ctx context.Context, key, id string) error {
	return b.request(ctx, 0, func(ctx context.Context, c *s3.Client) error {
		_, err := c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: &id})
		if _, code := answer(err); code == "NoSuchUpload" {
			return nil
		}
		return err
	})
}

// abandonMarked aborts the upload that a marker names, and removes the marker.
func (b *bucket) abandonMarked(ctx context.Context, marker string) error {
	r, _, err := b.Open(ctx, marker)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer r.Close()
	id, err := io.ReadAll(io.LimitReader(r, maxUploadID))
	if err == nil && len(id) > 0 {
		err = b.abort(ctx, markerPattern.FindStringSubmatch(b.key(marker))[1], string(id))
	}
	if err != nil {
		return err
	}
	return b.remove(ctx, b.key(marker))
}
