// Package openapi holds the OpenAPI document of both daemons' web ports.
//
// Its source, openapi.yaml, leaves out what would be repeated on every line:
//   - A word in a schema's place is a type, or the name of a shared schema.
//   - An object has all of its "properties", may have its "optional" ones, and has no others.
//   - An operation's "reply" is the schema of its 200, and any reply that it does not list is an Error.
//   - A parameter is given by name, and those in a path are implied.
package openapi

import (
	_ "embed" // for the source
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

//go:embed openapi.yaml
var source []byte

type object = map[string]any

// Document returns the document in full, as JSON.
var Document = sync.OnceValues(func() (json.RawMessage, error) {
	var document object
	if err := yaml.Unmarshal(source, &document); err != nil {
		return nil, err
	}
	for path, item := range document["paths"].(object) {
		for _, operation := range item.(object) {
			completeOperation(path, operation.(object))
		}
	}
	components := document["components"].(object)
	for name, shared := range components["schemas"].(object) {
		components["schemas"].(object)[name] = schemaOf(shared)
	}
	for name, parameter := range components["parameters"].(object) {
		p := object{"name": name, "in": "query", "schema": "string"}
		if maps.Copy(p, parameter.(object)); p["in"] == "path" {
			p["required"] = true
		}
		components["parameters"].(object)[name] = p
	}
	completeSchemas(document)
	return json.Marshal(document)
})

func ref(kind, name string) object { return object{"$ref": "#/components/" + kind + "/" + name} }

var pathVariable = regexp.MustCompile(`\{(\w+)\}`)

func completeOperation(path string, operation object) {
	parameters := []any{}
	for _, match := range pathVariable.FindAllStringSubmatch(path, -1) {
		parameters = append(parameters, ref("parameters", match[1]))
	}
	names, _ := operation["parameters"].(string)
	for name := range strings.FieldsSeq(names) {
		parameters = append(parameters, ref("parameters", name))
	}
	responses := object{"default": ref("responses", "Error")}
	listed, _ := operation["responses"].(object)
	if maps.Copy(responses, listed); operation["reply"] != nil {
		responses["200"] = object{"description": "OK", "content": object{"application/json": object{"schema": operation["reply"]}}}
	}
	operation["parameters"], operation["responses"] = parameters, responses
	delete(operation, "reply")
}

// completeSchemas writes out whatever is under a key named schema.
func completeSchemas(node any) {
	fields, _ := node.(object)
	for key, value := range fields {
		if key == "schema" {
			fields[key] = schemaOf(value)
		} else {
			completeSchemas(value)
		}
	}
}

func schemaOf(short any) object {
	switch short {
	case "string", "boolean", "number":
		return object{"type": short}
	case "integer":
		return object{"type": short, "format": "int64"}
	}
	if name, ok := short.(string); ok {
		return ref("schemas", name)
	}
	schema := short.(object)
	required, _ := schema["properties"].(object)
	optional, _ := schema["optional"].(object)
	alternatives, _ := schema["oneOf"].([]any)
	for i, alternative := range alternatives {
		alternatives[i] = schemaOf(alternative)
	}
	switch {
	case schema["enum"] != nil:
		schema["type"] = "string"
	case schema["items"] != nil:
		schema["type"], schema["items"] = "array", schemaOf(schema["items"])
	case required != nil || optional != nil:
		properties := object{}
		for _, some := range []object{required, optional} {
			for name, property := range some {
				properties[name] = schemaOf(property)
			}
		}
		schema["type"], schema["properties"], schema["additionalProperties"] = "object", properties, schema["additionalProperties"] == true
		if delete(schema, "optional"); required != nil {
			schema["required"] = slices.Sorted(maps.Keys(required))
		}
	}
	return schema
}
