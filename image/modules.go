package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// modules finds a kernel's modules, and puts them in an order in which they load.
type modules struct {
	dir string
	// files has each module's path below dir, and done those that are built in or already placed.
	files map[string]string
	done  map[string]bool
	root  tree
	order []byte
}

// moduleName is what the kernel calls the module in a file. It takes - and _ for the same.
func moduleName(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return strings.ReplaceAll(name, "-", "_")
}

// addModules adds the modules, unpacked, and the list by which init loads them.
func (s *system) addModules(wanted []row) error {
	const lists = "usr/lib/modules/*/modules."
	loadable, err := s.shelf.read(lists + "order")
	if err != nil {
		return err
	}
	builtIn, err := s.shelf.read(lists + "builtin")
	if err != nil {
		return err
	}
	kernel, found := s.shelf.find(lists + "order")
	if len(found) > 1 {
		return fmt.Errorf("%s has the modules of %d kernels: build it anew, from clean", kernel.dir, len(found))
	}
	m := modules{dir: filepath.Join(kernel.dir, path.Dir(found[0])), files: map[string]string{}, done: map[string]bool{}, root: s.root}
	for _, name := range strings.Fields(string(loadable)) {
		m.files[moduleName(name)] = name
	}
	for _, name := range strings.Fields(string(builtIn)) {
		m.done[moduleName(name)] = true
	}
	for _, module := range wanted {
		name := moduleName(module.name)
		option, optional := strings.CutSuffix(module.rest, " optional")
		if optional && m.files[name] == "" {
			continue
		}
		if err := m.add(name); err != nil {
			return fmt.Errorf("%w: build the kernel with CONFIG_%s, or correct image/recipe/modules.txt", err, option)
		}
	}
	s.root["etc/unseenet/modules"] = file(m.order)
	return nil
}

func (m *modules) add(name string) error {
	if m.done[name] {
		return nil
	}
	m.done[name] = true
	if m.files[name] == "" {
		return fmt.Errorf("the kernel has no module %s", name)
	}
	data, err := m.read(name)
	if err != nil {
		return err
	}
	needs, err := dependencies(data)
	if err != nil {
		return fmt.Errorf("the module %s: %w", name, err)
	}
	for _, need := range needs {
		if err := m.add(moduleName(need)); err != nil {
			return err
		}
	}
	m.root["usr/lib/modules/"+name+".ko"] = file(data)
	m.order = fmt.Appendf(m.order, "/lib/modules/%s.ko\n", name)
	return nil
}

func (m *modules) read(name string) ([]byte, error) {
	plain := filepath.Join(m.dir, strings.TrimSuffix(m.files[name], ".xz"))
	if _, err := os.Stat(plain); err == nil {
		return os.ReadFile(plain)
	}
	return output(tool("xz", "--decompress", "--stdout", plain+".xz"))
}

// dependencies names the modules whose symbols a module uses.
func dependencies(module []byte) ([]string, error) {
	header, err := arm64(module)
	if err != nil {
		return nil, err
	}
	section := header.Section(".modinfo")
	if section == nil {
		return nil, nil
	}
	info, err := section.Data()
	for field := range strings.SplitSeq(string(info), "\x00") {
		if list, ok := strings.CutPrefix(field, "depends="); ok && list != "" {
			return strings.Split(list, ","), nil
		}
	}
	return nil, err
}
