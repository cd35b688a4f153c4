package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/asofdb/asof/sql/sqlerr"
)

// tokenField is the metadata field that says which call of Create wrote an object.
const tokenField = "asof-token"

// Create makes the object with If-None-Match, which the server refuses if the
// name is taken. A refusal does not say by whom: an earlier attempt of this
// call may have succeeded and had its answer lost. So each call marks its
// object with a random token, and after a refusal looks whose token is there.
// Comparing content would not do, since two claims can be the same bytes.
func (b *bucket) Create(ctx context.Context, name string, write func(io.Writer) error) error {
	key := b.key(name)
	if err := b.probeOnce(ctx, key); err != nil {
		return err
	}
	u := b.newUpload(ctx, key)
	defer u.close()
	if err := write(u); err != nil {
		return err
	}
	return u.commit()
}

// put creates an object in one request.
func (b *bucket) put(ctx context.Context, key, token string, data []byte) error {
	return b.request(ctx, len(data), func(ctx context.Context, c *s3.Client) error {
		_, err := c.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &b.name, Key: &key, Body: bytes.NewReader(data),
			IfNoneMatch: aws.String("*"), Metadata: map[string]string{tokenField: token},
		})
		return b.settle(ctx, c, key, token, err)
	})
}

// settle returns the outcome of a conditional write that ended with err.
func (b *bucket) settle(ctx context.Context, c *s3.Client, key, token string, err error) error {
	switch status, code := answer(err); {
	case status == http.StatusNotImplemented:
		return b.unconditional("does not implement If-None-Match")
	case status == http.StatusPreconditionFailed, code == "PreconditionFailed":
	case status == http.StatusConflict: // another write of the name is under way, and may yet fail
	case code == "NoSuchUpload": // completed by an earlier attempt, or aborted
	default:
		return err
	}
	head, headErr := c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	switch status, _ := answer(headErr); {
	case status == http.StatusNotFound:
		return b.unavailable(describe(err))
	case headErr != nil:
		return headErr
	case head.Metadata[tokenField] != token:
		return fs.ErrExist
	}
	return nil
}

func (b *bucket) unconditional(fault string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s %s, so two servers could overwrite each other's checkpoints", b.server(), fault).
		Hint("Set s3.endpoint to a server that has conditional writes, or upgrade this one.")
}

// probeOnce returns nil once the server has been seen to honour If-None-Match.
// Callers share one probe, which outlives any of them that gives up.
func (b *bucket) probeOnce(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil || b.probed.Load() {
		return err
	}
	outcome := b.probing.DoChan("", func() (any, error) {
		if b.probed.Load() {
			return nil, nil
		}
		ctx := context.WithoutCancel(ctx)
		err := b.probe(ctx, key)
		if err != nil && sqlerr.From(err).Code == sqlerr.FeatureNotSupported {
			err = b.probe(ctx, key) // another process may have cleaned the first one's object away
		}
		b.probed.Store(err == nil)
		return nil, err
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-outcome:
		return result.Err
	}
}

// probe creates an object, and then tries to replace it in both ways of
// writing. The object is named like the remains of a Create of key, so it is
// cleaned away if this process dies.
func (b *bucket) probe(ctx context.Context, key string) error {
	key += "." + rand.Text() + ".tmp"
	if err := b.put(ctx, key, rand.Text(), nil); err != nil {
		return err
	}
	defer b.tidy(ctx, func(ctx context.Context) error { return b.remove(ctx, key) })
	refused := func(err error, fault string) error {
		switch {
		case err == nil:
			return b.unconditional(fault)
		case errors.Is(err, fs.ErrExist):
			return nil
		}
		return err
	}
	if err := refused(b.put(ctx, key, rand.Text(), nil), "ignores If-None-Match"); err != nil {
		return err
	}
	u := b.newUpload(ctx, key)
	defer u.close()
	u.buffer = []byte{0}
	if err := u.sendPart(); err != nil {
		return err
	}
	return refused(u.commit(), "ignores If-None-Match on multipart uploads")
}

// tidy makes a brief effort to remove what a Create no longer needs, even when
// ctx has ended. If that stays, List shows it to whoever cleans.
func (b *bucket) tidy(ctx context.Context, remove func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), b.limits.silence/2)
	defer cancel()
	_ = remove(ctx)
}
