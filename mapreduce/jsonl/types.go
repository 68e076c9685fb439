package jsonl

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// The methods with which a type reads or writes itself. The one for text, which a map's key may have, is last.
var (
	unmarshalers = []reflect.Type{reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]()}
	marshalers   = []reflect.Type{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[encoding.TextMarshaler]()}
)

// check refuses a type that JSON cannot hold, or of which it would drop a field without a word.
func check(t reflect.Type, methods []reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || slices.ContainsFunc(methods, reflect.PointerTo(t).Implements) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Errorf("JSON cannot hold a %v", t)
	case reflect.Map:
		if key := reflect.Zero(t.Key()); key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() && !reflect.PointerTo(t.Key()).Implements(methods[1]) {
			return fmt.Errorf("JSON cannot hold a %v, since its keys are text", t)
		}
		return check(t.Elem(), methods, seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return check(t.Elem(), methods, seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Name == "_" || field.Tag.Get("json") == "-" {
				continue
			}
			if !field.IsExported() && (!field.Anonymous || field.Type.Kind() != reflect.Struct) {
				return fmt.Errorf("JSON would leave out the field %s of %v; start its name with a capital, or tag it `json:\"-\"`", field.Name, t)
			}
			if err := check(field.Type, methods, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
