package releasetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"testing"
)

// pack keeps the modes and the empty folders, which git would not, and takes the padding out.
func pack(t *testing.T, dir string) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	must(t, errors.Join(files.AddFS(os.DirFS(dir)), files.Close(), zipped.Close()))
	return archive.Bytes()
}

// unpack gives a new folder.
func unpack(t *testing.T, archive []byte) string {
	t.Helper()
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer root.Close()
	zipped, err := gzip.NewReader(bytes.NewReader(archive))
	must(t, err)
	for files := tar.NewReader(zipped); ; {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return root.Name()
		}
		must(t, err)
		if mode := h.FileInfo().Mode(); mode.IsDir() {
			must(t, root.MkdirAll(h.Name, mode.Perm()))
		} else {
			content, err := io.ReadAll(files)
			must(t, errors.Join(err, root.WriteFile(h.Name, content, mode.Perm()), root.Chtimes(h.Name, h.ModTime, h.ModTime)))
		}
	}
}
