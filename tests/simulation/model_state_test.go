package simulation_test

import (
	"fmt"
	"strings"
)

// sighting is an actor as a client's world has it.
type sighting struct {
	// A part whose serial is zero is absent.
	parts    [maxParts]values
	audience audience
	// isNew is whether it has only just arrived, and so has its initial-only fields as of the same tick.
	isFrozen, isNew bool
	// holds reports whether the client has an object. It is nil if references are not to be checked.
	holds func(serial int32) bool
}

// check finds the earliest tick, from the last one found on, at which a session was allowed what its client has.
func (m *model) check(s *session, a *object, seen *sighting) {
	v := s.view(a)
	for i := max(v.moment, v.at(v.floor)); i < len(v.moments); i++ {
		at := &v.moments[i]
		for n := max(v.version, at.oldest); n <= at.newest && at.parts[0] != no; n++ {
			if m.difference(seen, at, &a.versions[n]) == "" {
				v.moment, v.version = i, n
				return
			}
		}
	}
	var story strings.Builder
	for i := v.moment; i < len(v.moments) && i < v.moment+30; i++ {
		at, why := &v.moments[i], "not relevant"
		if at.parts[0] != no {
			why = m.difference(seen, at, &a.versions[at.newest])
		}
		fmt.Fprintf(&story, "\n  from tick %d %v: %s", at.from, at.standing, why)
	}
	failf("session %d has actor %d torn, gone back or not allowed; it must be from tick %d or later\n  it has %v as %d\n  newest %v%s",
		s.number, a.serial, v.floor, seen.parts, seen.audience, a.versions[len(a.versions)-1], story.String())
}

// difference names something in which a sighting is not a version, or is empty.
func (m *model) difference(seen *sighting, at *moment, v *version) string {
	if !seen.isFrozen && seen.audience&at.audiences == 0 {
		return "the role"
	}
	for part, want := range v {
		got := &seen.parts[part]
		switch {
		case got.serial == 0 && (want == nil || at.parts[part] != yes):
			continue
		case got.serial == 0 || want == nil || at.parts[part] == no:
			return "the subobjects"
		case got.public != want.public:
			return "a public field"
		case seen.holds != nil && got.friend != want.friend && (got.friend != 0 || seen.holds(want.friend) && !m.objects[want.friend].ended):
			return "the reference"
		}
		for field, stamp := range got.veiled {
			isInitial := seen.isNew && (field == initialField || field == initialOrOwnerField)
			if stamp != want.veiled[field] && (isInitial || at.audiences&^updatedFor(field, at.switched[part]) == 0) {
				return "a field with a condition"
			}
			if stamp != 0 && !seen.isFrozen && isPrivate(field) && seen.audience&updatedFor(field, 0) == 0 && !m.isOfTheMap(got.serial, field, stamp) {
				return "a field that only its owner may have"
			}
		}
	}
	return ""
}

// isPrivate reports whether a client loses a field when it stops being the owner or the driver.
func isPrivate(field int) bool {
	return field == ownerField || field == autonomousField || field == diaryField
}

// isOfTheMap reports whether a client has a stamp from its own loading of the map.
func (m *model) isOfTheMap(serial int32, field int, stamp int32) bool {
	o := m.objects[serial]
	return o.isPlaced && stamp == o.versions[0][0].veiled[field]
}

// mayBeWithdrawn reports whether a stamp is what a former owner goes back to.
func (m *model) mayBeWithdrawn(serial int32, field int, stamp int32) bool {
	return (isPrivate(field) || field == switchedField) && (stamp == 0 || m.isOfTheMap(serial, field, stamp))
}

// checkStamps holds the fields with conditions, those that are switched off included, to what the session was allowed.
// The earlier values are those of the same entity.
func (m *model) checkStamps(s *session, earlier, got *values) {
	o := m.objects[got.serial]
	for field, stamp := range got.veiled {
		was := earlier.veiled[field]
		switch {
		case stamp == was:
		case stamp != 0 && !s.allowed[stamp] && !m.isOfTheMap(got.serial, field, stamp):
			failf("session %d was never allowed stamp %d, in field %d of object %d", s.number, stamp, field, o.serial)
		case stamp < was && !m.mayBeWithdrawn(got.serial, field, stamp):
			failf("session %d went back from stamp %d to %d, in field %d of object %d", s.number, was, stamp, field, o.serial)
		case field == initialField && was != 0 && !o.actor.isPlaced && !s.mayHaveLost(o):
			failf("session %d was sent a change to the initial-only field of object %d", s.number, o.serial)
		}
	}
}

// mayHaveLost reports whether an object has ever stopped being a session's, which its client need not have heard.
func (s *session) mayHaveLost(o *object) bool {
	moments := s.view(o.actor).moments
	for i := 1; i < len(moments); i++ {
		for part, had := range moments[i-1].parts {
			if had != no && moments[i].parts[part] != yes && (part == 0 || o != o.actor) {
				return true
			}
		}
	}
	return false
}

// claim takes the engine's word for the tick that an update is from.
func (m *model) claim(s *session, a *object, tick int) {
	v := s.view(a)
	if tick < 1 || tick >= m.tick || v.moments[v.at(tick)].parts[0] == no {
		failf("session %d was sent actor %d in tick %d, when it was not relevant", s.number, a.serial, tick)
	}
	v.floor = max(v.floor, tick)
}

// isCurrent reports whether a sighting is of the last tick.
func (m *model) isCurrent(s *session, a *object, seen *sighting) bool {
	at := s.view(a).latest()
	for n := at.oldest; n <= at.newest && at.parts[0] != no && !a.ended; n++ {
		if m.difference(seen, at, &a.versions[n]) == "" {
			return true
		}
	}
	return false
}
