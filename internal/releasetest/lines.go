package releasetest

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Values gives a line for each value in v's JSON, so that a field that is added later changes none.
// Empty ones are left out: they would be found in nothing too.
func Values[T any](t *testing.T, name string, v T) []string {
	t.Helper()
	text, err := json.Marshal(v)
	must(t, err)
	return values(name, gjson.ParseBytes(text))
}

func values(path string, v gjson.Result) (lines []string) {
	switch {
	case v.IsArray():
		for i, item := range v.Array() {
			lines = append(lines, values(path+"["+strconv.Itoa(i)+"]", item)...)
		}
	case v.IsObject():
		for key, member := range v.Map() {
			lines = append(lines, values(path+"."+key, member)...)
		}
	case v.Type == gjson.String && v.Str != "" && !strings.HasPrefix(v.Str, "0001-01-01"):
		lines = []string{path + " = " + strconv.Quote(v.Str)}
	case v.Type == gjson.True, v.Num != 0:
		lines = []string{path + " = " + v.Raw}
	}
	return lines
}

// Fields gives a line for each place in the JSON of a type, with the kind of value there.
func Fields(path string, of reflect.Type) (lines []string) {
	switch kind := of.Kind(); {
	case kind == reflect.Pointer:
		return Fields(path, of.Elem())
	case of.Implements(reflect.TypeFor[encoding.TextMarshaler]()), kind == reflect.String, kind == reflect.Slice && of.Elem().Kind() == reflect.Uint8:
		return []string{path + " text"}
	case kind == reflect.Slice, kind == reflect.Array:
		return Fields(path+"[]", of.Elem())
	case kind == reflect.Map:
		return Fields(path+".*", of.Elem())
	case kind == reflect.Bool:
		return []string{path + " switch"}
	case kind != reflect.Struct:
		return []string{path + " number"}
	}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, Fields(path, field.Type)...)
		case field.IsExported() && name != "-":
			lines = append(lines, Fields(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return lines
}
