package layout

import (
	"time"

	"github.com/cellcast/cellcast/internal/bitset"
)

// EndsBetween is [Condition.EndsBetween] for a section that a full record leaves out. A client is not told a dynamic
// section's condition, so it loses that at any fall.
func (s *Section) EndsBetween(from, to Audience) bool {
	return s.Switch != "" && to < from || s.Condition.EndsBetween(from, to)
}

// Withdraw empties a section of a value, and marks its fields as changed.
func (s *Section) Withdraw(v Value, marks []Mark) {
	s.Of(v).Reset(0)
	for i := range s.scalars {
		marks[s.scalars[i].field] |= Received | Changed
	}
	for i := range s.parts {
		marks[s.parts[i].field] |= Received | Changed
	}
}

// Copy gives the fields of some sections of a component the values that they have in another.
func (l *Layout) Copy(sections uint64, from, to Address) {
	for number := range bitset.All(sections) {
		section := &l.Sections[number]
		for i := range section.scalars {
			switch s := &section.scalars[i]; s.operation {
			case target:
				// The component has no memory for it.
			case wholeSeconds, partSecond:
				*At[time.Time](to.Add(s.offset)) = *At[time.Time](from.Add(s.offset))
			default:
				s.copy(from, to)
			}
		}
		for i := range section.parts {
			spec := &section.parts[i]
			source, into := from.Add(spec.offset), to.Add(spec.offset)
			into.Value(spec.goType).Set(source.Value(spec.goType))
			if spec.kind == countedPart {
				spec.list.count.copy(source, into)
			}
		}
	}
}

func (s *scalar) copy(from, to Address) {
	copy(to.Add(s.offset).Bytes(int(s.size)), from.Add(s.offset).Bytes(int(s.size)))
}

// Copy is [Layout.Copy] for sections of the server's layout, between components of the client's type.
func (b *Bridge) Copy(r *Restorer, sections uint64, from, to Address) {
	b.conversion.start(sections, nil, r.Panics)
	b.out(&b.conversion, from, b.standIn())
	b.in(&b.conversion, b.scratch, to)
	b.scratch.Value(b.sent.Type).SetZero()
}
