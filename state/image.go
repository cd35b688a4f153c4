package state

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Image is a copy of a store's files. It has every write before Position and
// may have some later ones. No write depends on what it overwrites, so replaying
// the changelog from Position to any point after the copy was made gives
// exactly the state at that point.
type Image struct {
	Position int64
	Files    []File
}

// File is one file of an Image.
type File struct {
	Name string
	Size int64
	// Path is where it is on the store's file system, for a hard link.
	Path string
	// CopyTo writes out the content.
	CopyTo func(io.Writer) error
}

// Immutable reports whether the name stands for the same content in all later
// images of the store, and of a store that is opened from this image.
func (f File) Immutable() bool { return strings.HasSuffix(f.Name, ".sst") }

// Origin is an image from which a store starts.
type Origin struct {
	Position int64
	// Fill puts the image's files in a directory. The store changes none that is immutable.
	Fill func(dir string) error
}

// Export calls fn with an image of the store, valid for the call, while writes
// go on. Any goroutine may call it, before Close.
func (s *Store) Export(fn func(Image) error) error {
	f := s.newFrozen(s.applied.Load())
	defer f.Release()
	f.take()
	return f.Use(fn)
}

// Frozen is an image that is being made. It must be released before its store is closed.
type Frozen struct {
	db    *database
	dir   string
	ready chan struct{}
	image Image
}

// Freeze starts on an image with the writes so far and no others, which so needs
// no changelog. It does not wait, but reads of the store wait for it.
func (s *Store) Freeze() *Frozen {
	if s.closed {
		return nil
	}
	f := s.newFrozen(s.Position())
	s.feedLater(f.take)
	return f
}

func (s *Store) newFrozen(position int64) *Frozen {
	dir := s.db.fs.PathJoin(s.db.dir, fmt.Sprint("export-", s.exports.Add(1)))
	return &Frozen{db: s.db, dir: dir, ready: make(chan struct{}), image: Image{Position: position}}
}

func (f *Frozen) take() {
	defer close(f.ready)
	if f.db.err() == nil {
		_ = f.db.check(f.list()) // Use reports it
	}
}

func (f *Frozen) list() error {
	fs := f.db.fs
	if err := f.db.pebble.Flush(); err != nil {
		return err
	}
	if err := f.db.pebble.Checkpoint(f.dir); err != nil {
		return err
	}
	names, err := fs.List(f.dir)
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		path := fs.PathJoin(f.dir, name)
		info, err := fs.Stat(path)
		if err != nil {
			return err
		}
		f.image.Files = append(f.image.Files, File{Name: name, Size: info.Size(), Path: path, CopyTo: func(w io.Writer) error {
			file, err := fs.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.CopyBuffer(w, io.LimitReader(file, info.Size()), make([]byte, min(info.Size()+1, 256<<10)))
			return err
		}})
	}
	return nil
}

// Use calls fn with the image, once it is made.
func (f *Frozen) Use(fn func(Image) error) error {
	<-f.ready
	if err := f.db.err(); err != nil {
		return err
	}
	return fn(f.image)
}

// Release removes the image. On nil it does nothing.
func (f *Frozen) Release() {
	if f != nil {
		<-f.ready
		_ = f.db.fs.RemoveAll(f.dir) // at worst it goes with the store's folder
	}
}
