// Package atomicfile replaces files whole, and several together or not at all.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// TempPrefix starts the names of files in transit, which only a killed process
// leaves behind.
const TempPrefix = ".gust-"

// File is the new content of a path.
type File struct {
	Path    string
	Content io.WriterTo
}

// Check reports whether [Write] could replace path, and changes nothing. It
// returns the absolute path, free of links, that would be replaced.
func Check(path string) (string, error) {
	r, err := begin(path)
	if err != nil {
		return "", failure(path, err)
	}
	r.clean()
	return r.target, nil
}

// Write replaces the files, following symbolic links and keeping permissions.
// After an error every one of them is as it was.
func Write(files ...File) error {
	var all []*replacement
	for _, file := range files {
		r, err := begin(file.Path)
		if err != nil {
			return failure(file.Path, err)
		}
		defer r.clean()
		if err := r.fill(file.Content); err != nil {
			return failure(file.Path, err)
		}
		all = append(all, r)
	}
	for i, r := range all {
		// Nothing can fail after the last file, so it needs no backup.
		if err := r.commit(i < len(all)-1); err != nil {
			err = failure(files[i].Path, err)
			for _, done := range slices.Backward(all[:i+1]) {
				err = errors.Join(err, done.undo())
			}
			return err
		}
	}
	return nil
}

// failure names the caller's path, not the temporary one.
func failure(path string, err error) error {
	return &fs.PathError{Op: "write", Path: path, Err: cmp.Or(errors.Unwrap(err), err)}
}

type replacement struct {
	target    string
	old       fs.FileInfo // nil if the target is new
	temp      *os.File
	backup    string
	committed bool
}

func begin(path string) (*replacement, error) {
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	r := &replacement{target: target}
	r.old, err = os.Stat(target)
	if err == nil {
		if !r.old.Mode().IsRegular() {
			return nil, errors.New("not a regular file")
		}
		// Renaming would overrule the file's own protection.
		f, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		_ = f.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.temp, err = os.OpenFile(r.tempName(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return r, err
}

// resolve is [filepath.EvalSymlinks] for a path whose file need not exist.
func resolve(path string) (string, error) {
	for range 40 {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", err
		}
		link, err := os.Readlink(filepath.Join(folder, name))
		if err != nil {
			return filepath.Abs(filepath.Join(folder, name))
		}
		path = link
		if !filepath.IsAbs(link) {
			path = folder + string(filepath.Separator) + link
		}
	}
	return "", errors.New("too many levels of symbolic links")
}

func (r *replacement) tempName() string {
	return filepath.Join(filepath.Dir(r.target), TempPrefix+rand.Text())
}

func (r *replacement) fill(content io.WriterTo) error {
	if r.old != nil {
		_ = r.temp.Chmod(r.old.Mode().Perm()) // Some file systems have no permissions.
	}
	if _, err := content.WriteTo(r.temp); err != nil {
		return err
	}
	if err := r.temp.Sync(); err != nil {
		return err
	}
	return r.temp.Close()
}

func (r *replacement) commit(undoable bool) error {
	if undoable && r.old != nil {
		backup := r.tempName()
		if err := os.Rename(r.target, backup); err != nil {
			return err
		}
		r.backup = backup
	}
	err := os.Rename(r.temp.Name(), r.target)
	r.committed = err == nil
	return err
}

func (r *replacement) undo() error {
	backup := r.backup
	if backup != "" {
		r.backup = "" // If the rename fails, the backup is the only copy, and clean must leave it.
		if err := os.Rename(backup, r.target); err != nil {
			return fmt.Errorf("restore: %w", err)
		}
	} else if r.committed {
		return os.Remove(r.target)
	}
	return nil
}

func (r *replacement) clean() {
	_ = r.temp.Close()
	_ = os.Remove(r.temp.Name())
	if r.backup != "" {
		_ = os.Remove(r.backup)
	}
}
