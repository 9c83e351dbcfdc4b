package layout

// Audience is what a connection is to an actor.
type Audience uint8

const (
	// Other is a connection that does not own the actor.
	Other Audience = iota
	// Owner owns the actor, and simulates it.
	Owner
	// Driver owns the actor as a controller or a possessed pawn.
	Driver
	// AudienceCount is the number of audiences.
	AudienceCount
)

// Audiences is a set of [Audience] values.
type Audiences uint8

// Everyone is the set of all audiences.
const Everyone Audiences = 1<<AudienceCount - 1

// Has reports whether the set holds the audience.
func (set Audiences) Has(a Audience) bool { return set>>a&1 != 0 }

// Condition says who gets a value.
type Condition uint8

// The conditions, in the order of their tags.
const (
	Always Condition = iota
	Never
	InitialOnly
	OwnerOnly
	SkipOwner
	InitialOrOwner
	AutonomousOnly
	SimulatedOnly
	ConditionCount
)

const owners Audiences = 1<<Owner | 1<<Driver

var conditions = [ConditionCount]struct {
	tag              string
	initial, updates Audiences
}{
	Always:         {"always", Everyone, Everyone},
	Never:          {"never", 0, 0},
	InitialOnly:    {"initial", Everyone, 0},
	OwnerOnly:      {"owner", owners, owners},
	SkipOwner:      {"skipowner", 1 << Other, 1 << Other},
	InitialOrOwner: {"initialorowner", Everyone, owners},
	AutonomousOnly: {"autonomous", 1 << Driver, 1 << Driver},
	SimulatedOnly:  {"simulated", 1<<Other | 1<<Owner, 1<<Other | 1<<Owner},
}

// Initial returns who gets the value when an actor arrives.
func (c Condition) Initial() Audiences { return conditions[c].initial }

// Updates returns who gets the value's changes.
func (c Condition) Updates() Audiences { return conditions[c].updates }

// IsInitial reports whether anyone gets the first value and none of its changes.
func (c Condition) IsInitial() bool { return c.Initial() != c.Updates() }

// EndsBetween reports whether a client loses the value when it falls from one audience to a lower one. One that rises
// keeps what it had, since it goes on from there by itself.
func (c Condition) EndsBetween(from, to Audience) bool {
	return to < from && c.Initial().Has(from) && !c.Initial().Has(to)
}

// String returns the condition's tag.
func (c Condition) String() string { return conditions[c].tag }
