package releasetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

const module = "unseenet-box/"

// built is a package as go list gives it. Export is the file in which the compiler has left its types.
type built struct {
	ImportPath, Name, Dir, Export string
	GoFiles                       []string
	source                        []byte
}

// program gives the packages that go list is asked for, and all that they import.
func program(t *testing.T, more ...string) map[string]built {
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps", "-json=ImportPath,Name,Dir,Export,GoFiles"}, more...)...)
	list.Dir, list.Stderr = top(t), t.Output()
	out, err := list.Output()
	must(t, err)
	all := map[string]built{}
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p built
		if must(t, packages.Decode(&p)); strings.HasPrefix(p.ImportPath, module) {
			// What a test has read itself, go test watches for changes.
			_, err := os.ReadDir(p.Dir)
			must(t, err)
			for _, name := range p.GoFiles {
				text, err := os.ReadFile(filepath.Join(p.Dir, name))
				must(t, err)
				p.source = append(p.source, text...)
			}
		}
		all[p.ImportPath] = p
	}
	return all
}

func TestSurfaceOfTheEnvironment(t *testing.T) {
	var lines []string
	named := regexp.MustCompile(`(Unsetenv\()?"(UNSEENET_[A-Z_]+)["=]`)
	for _, p := range program(t, "./cmd/unseenet-box") {
		for _, match := range named.FindAllSubmatch(p.source, -1) {
			if match[1] == nil {
				lines = append(lines, string(match[2]))
			}
		}
	}
	Surface(t, "environment", lines)
}

// promised is true of every package that another module can import.
func promised(p built) bool {
	return strings.HasPrefix(p.ImportPath, module) && !strings.Contains(p.ImportPath, "/internal/") &&
		p.Name != "main" && len(p.GoFiles) > 0
}

func TestSurfaceOfTheGoNames(t *testing.T) {
	arguments := []string{"-export"}
	for path, p := range program(t, "./...") {
		if promised(p) {
			arguments = append(arguments, path)
		}
	}
	all := program(t, arguments...)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(all[path].Export) })
	n := names{seen: map[*types.TypeName]bool{}}
	for _, path := range arguments[1:] {
		p, err := compiled.Import(path)
		must(t, err)
		for _, name := range p.Scope().Names() {
			if o := p.Scope().Lookup(name); o.Exported() {
				n.declare(o)
			}
		}
	}
	Surface(t, "go", n.lines)
}

// names gathers what a program can write. That takes in the fields and methods of each of the module's
// types that an exported name leads to, wherever it is declared.
type names struct {
	lines []string
	seen  map[*types.TypeName]bool
}

func short(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }

func (n *names) add(of types.Object, text string) {
	n.lines = append(n.lines, short(of.Pkg())+"."+of.Name()+text)
}

func (n *names) declare(o types.Object) {
	switch o := o.(type) {
	case *types.Const:
		n.add(o, " const "+n.spell(o.Type()))
	case *types.Var:
		n.add(o, " var "+n.spell(o.Type()))
	case *types.TypeName:
		n.declareType(o)
	default:
		n.add(o, " "+n.spell(o.Type()))
	}
}

func (n *names) declareType(o *types.TypeName) {
	if o.Pkg() == nil || !strings.HasPrefix(o.Pkg().Path(), module) || n.seen[o] {
		return
	}
	if n.seen[o] = true; o.IsAlias() {
		n.add(o, " type = "+n.spell(types.Unalias(o.Type())))
		return
	}
	switch under := o.Type().Underlying().(type) {
	case *types.Struct:
		n.add(o, " type struct")
		n.fields(o, under)
	case *types.Interface: // on one line, since a further method breaks those who implement it
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name()+strings.TrimPrefix(n.spell(m.Type()), "func"))
		}
		n.add(o, " type interface{"+strings.Join(methods, "; ")+"}")
	default:
		n.add(o, " type "+n.spell(under))
	}
	ofValue := types.NewMethodSet(o.Type())
	for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		if method := m.Obj(); method.Exported() {
			n.add(o, "."+method.Name()+" method"+strings.TrimPrefix(n.spell(method.Type()), "func"))
			if ofValue.Lookup(nil, method.Name()) != nil {
				n.add(o, "."+method.Name()+" needs no pointer")
			}
		}
	}
}

func (n *names) fields(of *types.TypeName, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if field.Exported() {
			n.add(of, "."+field.Name()+" field "+n.spell(field.Type()))
			if name, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ","); name != "" && name != "-" {
				n.add(of, fmt.Sprintf(".%s json %q", field.Name(), name))
			}
		}
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() && !field.Exported() {
			n.fields(of, inner)
		}
	}
}

// spell writes a type without the names of parameters, which no caller sees.
func (n *names) spell(t types.Type) string { return types.TypeString(n.follow(t), short) }

// follow declares the types that t mentions, and gives it without those names.
func (n *names) follow(t types.Type) types.Type {
	bare := func(list *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range list.Variables() {
			all = append(all, types.NewParam(token.NoPos, nil, "", n.follow(v.Type())))
		}
		return types.NewTuple(all...)
	}
	switch t := t.(type) {
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, bare(t.Params()), bare(t.Results()), t.Variadic())
	case *types.Alias: // the same type, whichever of its names is used
		return n.follow(types.Unalias(t))
	case *types.Named:
		n.declareType(t.Obj())
	case *types.Map:
		return types.NewMap(n.follow(t.Key()), n.follow(t.Elem()))
	case *types.Pointer:
		return types.NewPointer(n.follow(t.Elem()))
	case *types.Slice:
		return types.NewSlice(n.follow(t.Elem()))
	case interface{ Elem() types.Type }:
		n.follow(t.Elem())
	}
	return t
}
