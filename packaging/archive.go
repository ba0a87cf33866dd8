package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// writeArchive lays the files out for /usr/local, under one folder. It lists
// no folders, so that unpacking it there changes the mode of none.
func (r release) writeArchive(path string, files tree) error {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	archive, top := tar.NewWriter(packer), strings.TrimSuffix(filepath.Base(path), ".tar.gz")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		if name == unitPath {
			content = bytes.Replace(content, []byte("=/usr/bin/"), []byte("=/usr/local/bin/"), 1)
		}
		name = strings.Replace(name, "zsh/vendor-completions", "zsh/site-functions", 1)
		err := archive.WriteHeader(&tar.Header{Name: top + "/" + name, Mode: int64(modeOf(name)), Size: int64(len(content)), ModTime: r.Date})
		if err == nil {
			_, err = archive.Write(content)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), packer.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}
