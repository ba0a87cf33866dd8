package dock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const vaultName = "unseenet.vault"

// Find gives path itself, or the one vault in the folder that it names. It opens no file.
func Find(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", failure(CodeNoVault, "there is nothing at %s; check the path, and that the stick is plugged in%s", path, copyHint(path))
	case err != nil:
		return "", failure(CodeNoVault, "the stick cannot be read: %w", err)
	case !info.IsDir():
		return path, nil
	}
	switch found, err := search(path, vaultName); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", failure(CodeSeveralVaults, "there is more than one vault; name the one to dock: %s", strings.Join(found, " or "))
	case err != nil:
		return "", failure(CodeNoVault, "the stick cannot be read: %w", err)
	}
	hint := ""
	if copies, _ := search(path, vaultName+copySuffix); len(copies) > 0 {
		hint = copyHint(copies[0][:len(copies[0])-len(copySuffix)])
	}
	return "", failure(CodeNoVault, "there is no Unseenet/data/%s or data/%[1]s in %s; if the vault is elsewhere, name the file itself%s", vaultName, path, hint)
}

// search looks for name where sticks keep a vault. FAT gives names in any case.
func search(root, name string) (found []string, err error) {
	var met []fs.FileInfo
	for _, place := range [][]string{{"Unseenet", "data", name}, {"data", name}, {name}} {
		paths, placeErr := descend(root, place)
		err = errors.Join(err, placeErr)
		for _, path := range paths {
			info, statErr := os.Stat(path)
			if statErr == nil && !info.IsDir() && !slices.ContainsFunc(met, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				found, met = append(found, path), append(met, info)
			}
		}
	}
	return found, err
}

func descend(path string, names []string) (found []string, err error) {
	if len(names) == 0 {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil, nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), names[0]) {
			below, belowErr := descend(filepath.Join(path, entry.Name()), names[1:])
			found, err = append(found, below...), errors.Join(err, belowErr)
		}
	}
	return found, err
}
