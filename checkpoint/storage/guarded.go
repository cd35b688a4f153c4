package storage

import (
	"context"
	"io"
)

// guarded is local storage that asks before it touches each path.
type guarded struct {
	Storage
	allow func(path string) error
}

func (g guarded) Create(ctx context.Context, name string, write func(io.Writer) error) error {
	if err := g.allow(g.Locate(name)); err != nil {
		return err
	}
	return g.Storage.Create(ctx, name, write)
}

func (g guarded) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	if err := g.allow(g.Locate(name)); err != nil {
		return nil, 0, err
	}
	return g.Storage.Open(ctx, name)
}

func (g guarded) List(ctx context.Context, folder string) ([]string, error) {
	if err := g.allow(g.Locate(folder)); err != nil {
		return nil, err
	}
	return g.Storage.List(ctx, folder)
}

func (g guarded) Delete(ctx context.Context, name string) error {
	if err := g.allow(g.Locate(name)); err != nil {
		return err
	}
	return g.Storage.Delete(ctx, name)
}
