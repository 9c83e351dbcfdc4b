// Package typescript writes a schema's bindings for the TypeScript client: a type for each item, the description that the
// client compiles, and a handle for each item.
//
// Text from the schema reaches the file only as a quoted string, or as an identifier of letters and digits.
package typescript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cellcast/cellcast/cmd/cellcast/internal/bindings"
	"github.com/cellcast/cellcast/wire/describe"
)

// group is one of the file's exported objects of handles.
type group struct {
	name, comment string
	// method is that of the schema which makes a handle.
	method string
	keys   *bindings.Names
	// types and values have a line for each handle. The types are written out, as isolatedDeclarations demands.
	types, values []string
}

// emitter collects the parts of one file.
type emitter struct {
	types                                 *typeWriter
	components, calls, actions, movements group
	// places has, by the name of an item, where its custom fields find their codecs.
	componentPlaces, callPlaces map[string]places
}

// Emit returns the bindings of a valid schema whose items are in the order of the wire.
func Emit(s describe.Schema, options bindings.Options) ([]byte, error) {
	manifest, err := bindings.Manifest(s)
	if err != nil {
		return nil, err
	}
	e := emitter{
		types:           newTypeWriter(),
		components:      newGroup("components", "component", "The components."),
		calls:           newGroup("calls", "handle", "The calls, channels and requests."),
		actions:         newGroup("actions", "handle", "The predicted actions."),
		movements:       newGroup("movements", "handle", "The movement models. The state of each is also a component."),
		componentPlaces: map[string]places{},
		callPlaces:      map[string]places{},
	}
	e.addComponents(s)
	e.addCalls(s)

	var file strings.Builder
	fmt.Fprintf(&file, "/* eslint-disable */\n\nimport * as cellcast from %s;\n\n", bindings.Quote(cmp.Or(options.Runtime, "cellcast")))
	file.WriteString(e.types.declarations.String())
	schema := fmt.Sprintf("new cellcast.Schema(%s, [\n%s])", e.description(s), hashes(manifest))
	if len(e.types.codecs) == 0 {
		e.writeConstants(&file, schema)
	} else {
		e.writeFactory(&file, schema)
	}
	return []byte(file.String()), nil
}

func newGroup(name, method, comment string) group {
	return group{name: name, method: method, comment: comment, keys: bindings.NewNames()}
}

// take returns the key of an item's handle, and the path that names its custom fields.
func (g *group) take(item string) (key, path string) {
	key = g.keys.Take(bindings.Camel(item))
	return key, g.name + "." + key
}

func (g *group) addHandle(key, item, handleType string) {
	g.types = append(g.types, fmt.Sprintf("%s: cellcast.%s;", key, handleType))
	g.values = append(g.values, fmt.Sprintf("%s: schema.%s(%s),", key, g.method, bindings.Quote(item)))
}

// braced puts lines between braces.
func braced(lines []string) string {
	if len(lines) == 0 {
		return "{}"
	}
	return indent("{\n"+strings.Join(lines, "\n")) + "\n}"
}

// addComponents adds the components and the movement models. Those that only prediction reads get no handle.
func (e *emitter) addComponents(s describe.Schema) {
	models := map[string]bindings.Movement{}
	hidden := map[string]bool{"prediction.ledger": true, "prediction.origin": true, "movement.anchor": true}
	for _, model := range bindings.Movements(s) {
		models[model.Name] = model
		hidden[model.Name+".verdict"], hidden[model.Name+".stamp"] = true, true
	}
	for _, c := range s.Components {
		if hidden[c.Name] {
			continue
		}
		key, path := e.components.take(c.Name)
		state := e.types.declare(c.Name, "The component", path, &c.Type)
		e.componentPlaces[c.Name] = places{"": path}
		e.components.addHandle(key, c.Name, fmt.Sprintf("Component<%s>", state))
		if model, found := models[c.Name]; found {
			e.addMovement(model, state, path)
		}
	}
}

func (e *emitter) addMovement(model bindings.Movement, state, statePath string) {
	key, path := e.movements.take(model.Name)
	input := e.types.declare(model.Name+".input", "The movement's", path, &model.Input)
	e.movements.addHandle(key, model.Name, fmt.Sprintf("MovementModel<%s, %s>", state, input))
	e.componentPlaces[model.Name+".verdict"] = places{".State": statePath}
	e.callPlaces[model.Name+".moves"] = places{".Moves.Input": path, ".Batch.Moves.Input": path}
}

// handleTypes has the type of a handle by its call's direction.
var handleTypes = map[string]string{"server": "ServerCall", "client": "ClientCall", "multicast": "ClientCall", "channel": "Channel"}

func (e *emitter) addCalls(s describe.Schema) {
	for _, action := range bindings.Actions(s) {
		key, path := e.actions.take(action.Name)
		e.actions.addHandle(key, action.Name, fmt.Sprintf("Action<%s>", e.types.declare(action.Name, "The arguments of", path, &action.Arguments)))
		e.callPlaces[action.Name] = places{".Arguments": path}
	}
	for _, request := range bindings.Requests(s) {
		key, path := e.calls.take(request.Name)
		arguments := e.types.declare(request.Name, "The arguments of", path, &request.Arguments)
		answer := e.types.declare(request.Name+".answer", "The value of", "answers."+key, &request.Answer)
		e.calls.addHandle(key, request.Name, fmt.Sprintf("RequestCall<%s, %s>", arguments, answer))
		e.callPlaces[request.Name], e.callPlaces[request.Name+".answer"] = places{"": path}, places{"": "answers." + key}
	}
	for _, call := range s.Calls {
		isPlumbing := call.Name == "prediction.probe" || call.Name == "prediction.reading"
		if e.callPlaces[call.Name] != nil || isPlumbing || handleTypes[call.Direction] == "" {
			continue
		}
		key, path := e.calls.take(call.Name)
		arguments := e.types.declare(call.Name, "The arguments of", path, &call.Type)
		e.calls.addHandle(key, call.Name, fmt.Sprintf("%s<%s>", handleTypes[call.Direction], arguments))
		e.callPlaces[call.Name] = places{"": path}
	}
}

func (e *emitter) groups() []group { return []group{e.components, e.calls, e.actions, e.movements} }

const schemaConstant = "/** What a client is made with. */\nexport const schema: cellcast.Schema = %s;\n"

func (e *emitter) writeConstants(file *strings.Builder, schema string) {
	fmt.Fprintf(file, schemaConstant, schema)
	for _, g := range e.groups() {
		fmt.Fprintf(file, "\n/** %s */\nexport const %s: %s = %s;\n", g.comment, g.name, braced(g.types), braced(g.values))
	}
}

// writeFactory is for a schema with custom fields, whose types depend on the codecs that the game gives.
func (e *emitter) writeFactory(file *strings.Builder, schema string) {
	file.WriteString("/** The game's codecs for its custom fields. A field with none holds its bytes. */\nexport interface Codecs {\n")
	for _, path := range e.types.codecs {
		fmt.Fprintf(file, "  %s?: cellcast.Codec<unknown>;\n", bindings.Quote(path))
	}
	types, values := []string{"schema: cellcast.Schema;"}, []string{"schema,"}
	for _, g := range e.groups() {
		types = append(types, fmt.Sprintf("/** %s */\n%s: %s;", g.comment, g.name, braced(g.types)))
		values = append(values, fmt.Sprintf("%s: %s,", g.name, braced(g.values)))
	}
	result := e.types.names.Take("Bindings")
	fmt.Fprintf(file, "}\n\n/** The schema and its handles. */\nexport interface %s<C = unknown> %s\n\n", result, braced(types))
	file.WriteString("/** Returns the schema and its handles, with the game's own types in custom fields. */\n")
	body := braced([]string{"const schema = " + schema + ";", "return " + braced(values) + ";"})
	fmt.Fprintf(file, "export function withCodecs<C extends Codecs>(codecs: C): %s<C> %s\n\n", result, body)

	file.WriteString("const withBytes = withCodecs({});\n\n")
	fmt.Fprintf(file, schemaConstant, "withBytes.schema")
	for _, g := range e.groups() {
		fmt.Fprintf(file, "\n/** %s */\nexport const %s: %s[%[2]q] = withBytes.%[2]s;\n", g.comment, g.name, result)
	}
}

// indent moves in every line but the first.
func indent(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }

func hashes(manifest []bindings.Entry) string {
	var lines strings.Builder
	for _, entry := range manifest {
		fmt.Fprintf(&lines, "  0x%016xn, // %s\n", entry.Hash, bindings.Quote(entry.Name))
	}
	return lines.String()
}
