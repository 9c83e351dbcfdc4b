package simulation_test

import (
	"math"
	"slices"
)

// verdict is whether a session has something. Where the rules leave the engine a choice, it is maybe.
type verdict uint8

const (
	no verdict = iota
	maybe
	yes
)

const (
	nearbyClass = iota
	everywhereClass
	ownerOnlyClass
	followerClass
	lingeringClass
	slowClass
	urgentClass
	classes

	defaultCull = 150
	urgentCull  = 60
	lingerTicks = 6
	// A longer chain of owners or parents is a cycle.
	longestChain = 40
	// A view looks for a position this far up a chain of parents.
	mostParents = 32
)

// moment is what a session may have of an actor, from one tick until the next moment.
type moment struct {
	from int
	standing
}

type standing struct {
	// parts says whether it has each subobject if it has the actor, and first whether it has the actor.
	parts          [maxParts]verdict
	switched       [maxParts]audience
	audiences      audience
	oldest, newest int
}

// view is one session's history of one actor, and how far through it the client has got.
type view struct {
	moments []moment
	// nearAt is the last tick in which it may have been relevant without lingering.
	nearAt int
	// judged is the verdict of the tick judgedAt.
	judged   verdict
	judgedAt int

	moment, version int
	// floor is the tick that the client's state must be from, at the earliest.
	floor int
	// nextKey is the lowest number of a key that the server may still run.
	nextKey int
}

func (s *session) view(a *object) *view {
	for int(a.serial) >= len(s.views) {
		s.views = append(s.views, nil)
	}
	if s.views[a.serial] == nil {
		s.views[a.serial] = &view{moments: []moment{{}}, nearAt: math.MinInt32}
	}
	return s.views[a.serial]
}

func (v *view) latest() *moment { return &v.moments[len(v.moments)-1] }

// at returns the index of the moment that holds a tick.
func (v *view) at(tick int) int {
	i := len(v.moments) - 1
	for v.moments[i].from > tick {
		i--
	}
	return i
}

// always reports whether something has been so from a tick until now.
func (v *view) always(since int, holds func(*moment) bool) bool {
	return !slices.ContainsFunc(v.moments[v.at(since):], func(m moment) bool { return !holds(&m) })
}

func (p *player) viewTarget() *object {
	switch {
	case p.isFixed:
		return nil
	case p.target.isLive():
		return p.target
	case p.pawn.isLive():
		return p.pawn
	default:
		return nil
	}
}

func (p *player) look() {
	if at, known := p.viewTarget().viewpoint(mostParents); known {
		p.eye, p.hasEye = at, true
	} else if p.isFixed {
		p.eye, p.hasEye = p.point, true
	}
}

// anywhere is the eye of a player who may be looking from a ghost, or not.
var anywhere = place{X: math.Inf(1)}

// viewpoint returns where a player looks from, who looks from an actor.
func (o *object) viewpoint(parentsLeft int) (at place, known bool) {
	switch {
	case o == nil || o.ended:
		return place{}, false
	case o.isGhost:
		return anywhere, true
	case parentsLeft == 0 || o.hasPlace && !o.attached:
		return o.place, o.hasPlace
	}
	parent, parentIsKnown := o.parent.viewpoint(parentsLeft - 1)
	if parentIsKnown {
		return parent, true
	}
	return o.place, o.hasPlace
}

func squaredDistance(a, b place) float64 { return (a.X-b.X)*(a.X-b.X) + (a.Y-b.Y)*(a.Y-b.Y) }

func (o *object) owningPlayer() *player {
	o = o.actor
	for range longestChain {
		if o.controls != nil || !o.owner.isLive() {
			return o.controls
		}
		o = o.owner
	}
	return nil
}

func (s *session) audience(a *object) audience {
	switch p := a.owningPlayer(); {
	case p == nil || p.session != s:
		return stranger
	case a.controls != nil || a.drivenBy != nil:
		return driver
	default:
		return owner
	}
}

func (o *object) wasDrivenBy(s *session) bool {
	return o.lastDriver != nil && o.lastDriver.session == s
}

func (s *session) isIn(group int) bool {
	return slices.ContainsFunc(s.players, func(p *player) bool { return p.in[group] })
}

func (s *session) isAmong(machines uint8) bool { return machines>>s.machine&1 != 0 }

func (o *object) followsOwner() bool { return o.class == followerClass && o.owner.isLive() }

// leader returns the actor whose relevancy another follows, or nil.
func (o *object) leader() *object {
	switch {
	case o.controls != nil || o.class == ownerOnlyClass:
		return nil
	case o.followsOwner():
		return o.owner
	case o.parent != nil && !o.parent.ended:
		return o.parent
	default:
		return nil
	}
}

// isLedInCircles is maybe if the circle has a ghost in it, since others may follow that through its last tick, or not.
func (o *object) isLedInCircles() verdict {
	circles := yes
	for range longestChain {
		o = o.leader()
		if o == nil {
			return no
		} else if o.isGhost {
			circles = maybe
		}
	}
	return circles
}

func (m *model) judge(s *session, a *object) verdict {
	v := s.view(a)
	if v.judgedAt != m.tick {
		v.judged, v.judgedAt = m.applyRules(s, a), m.tick
		// Others may follow a ghost through its last tick, or not.
		alone := a
		if isGhost(a.parent) || isGhost(a.instigator) {
			alone = new(*a)
			alone.parent, alone.instigator = ifLive(a.parent), ifLive(a.instigator)
			if m.applyRules(s, alone) != v.judged {
				v.judged = maybe
			}
		}
		mayLinger := a.class == lingeringClass && m.tick-v.nearAt <= lingerTicks+1
		if v.judged != no {
			v.nearAt = m.tick
		} else if mayLinger && (m.isOnlyOutOfRange(s, a) || m.isOnlyOutOfRange(s, alone)) {
			v.judged = maybe
		}
		switch {
		case !a.isGhost:
		case a.bornAt != m.tick && v.judged != v.latest().parts[0]:
			v.judged = maybe
		case a.bornAt == m.tick && a.filtered && s.audience(a) == stranger:
			// No filter can be asked about it, and nobody had it.
			v.judged = no
		case a.bornAt == m.tick && (a.attached && hasGone(a.parent) || a.class == followerClass && hasGone(a.owner)):
			// It is hidden if what it followed went after the call.
			v.judged = min(v.judged, maybe)
		}
	}
	return v.judged
}

// isOnlyOutOfRange reports whether an actor that is not relevant would be if it were near.
func (m *model) isOnlyOutOfRange(s *session, a *object) bool {
	everywhere := *a
	everywhere.hasPlace = false
	everywhere.attached = a.attached && a.parent != nil && !a.parent.ended
	return m.applyRules(s, &everywhere) != no
}

// applyRules is the manual's list, in which the first match wins.
func (m *model) applyRules(s *session, a *object) verdict {
	isListed, isDenied, isRestricted, isAdmitted := s.isAmong(a.listedTo) && !a.isGhost, false, false, false
	for group, rule := range a.rules {
		if rule != noRule {
			isMember := s.isIn(group)
			isListed, isDenied = isListed || isMember && rule == listed, isDenied || isMember && rule == denied
			isRestricted, isAdmitted = isRestricted || rule == restricted, isAdmitted || isMember && rule == restricted
		}
	}
	switch {
	case a.journey > s.journey:
		return no
	case s.audience(a) != stranger:
		return yes
	case a.controls != nil:
		return no
	case slices.Contains(s.pinned, a), slices.ContainsFunc(s.players, func(p *player) bool { return p.viewTarget() == a }):
		return yes
	case isDenied, isRestricted && !isAdmitted, a.filtered && s.isAmong(a.filteredFrom):
		return no
	case a.class == everywhereClass, isListed, a.instigator != nil && !a.instigator.ended && s.audience(a.instigator) == driver:
		return yes
	case isGhost(a.instigator) && a.instigator.wasDrivenBy(s):
		return maybe
	case a.class == ownerOnlyClass:
		return no
	}
	byLeader := no
	if circles, leader := a.isLedInCircles(), a.leader(); circles == maybe {
		return maybe
	} else if circles == no && leader != nil {
		byLeader = m.judge(s, leader)
		if a.followsOwner() || a.attached {
			return byLeader
		}
	}
	if a.hidden {
		return byLeader
	}
	if a.attached && !a.hasPlace && (a.parent == nil || a.parent.ended) {
		// That depends on whether the server ever saw it with a parent.
		return maybe
	}
	return max(byLeader, s.byDistance(a))
}

func (s *session) byDistance(a *object) verdict {
	if !a.hasPlace {
		return yes
	}
	cull, best := a.cull, no
	if cull == 0 {
		cull = defaultCull
		if a.class == urgentClass {
			cull = urgentCull
		}
	}
	for _, p := range s.players {
		if squared := squaredDistance(p.eye, a.place); p.hasEye && squared <= cull*cull {
			return yes
		} else if p.hasEye && (squared <= 1.1*1.1*cull*cull || p.eye == anywhere) {
			best = maybe
		}
	}
	return best
}

// observe adds a moment to a session's history of an actor, if anything is different.
func (m *model) observe(s *session, a *object) {
	v, now := s.view(a), standing{}
	last := v.latest()
	now.parts[0] = m.judge(s, a)
	if now.parts[0] != no {
		now.audiences, now.oldest, now.newest = s.audience(a), a.published, len(a.versions)-1
		if a.isGhost && now.audiences == owner {
			// A pawn's ghost may be driven to the last, even if its player has taken another.
			now.audiences |= last.audiences & driver
			if a.wasDrivenBy(s) {
				now.audiences |= driver
			}
		}
		for i, part := range a.parts {
			if part == nil {
				continue
			}
			now.switched[i] = part.switched
			if i == 0 {
				continue
			}
			if part.condition&now.audiences != 0 && s.isIn(part.group) && (!part.unlisted || s.isAmong(part.listedTo)) {
				now.parts[i] = yes
			}
			if (part.isGhost || a.isGhost) && (now.parts[i] != last.parts[i] || part.unlisted || now.audiences == owner|driver) {
				now.parts[i] = maybe
			}
			if part.isGhost && part.group != 0 && last.parts[0] != yes {
				// A group's subobject ends only for those who had it.
				now.parts[i] = min(now.parts[i], maybe)
			}
		}
	}
	if now != last.standing {
		v.moments = append(v.moments, moment{m.tick, now})
		s.allow(a, &now)
	}
}

// updatedFor returns who gets the changes of a field.
func updatedFor(field int, switched audience) audience {
	return [veiledFields]audience{
		ownerField: owner | driver, skipOwnerField: stranger, autonomousField: driver, simulatedField: stranger | owner,
		initialOrOwnerField: owner | driver, switchedField: switched, diaryField: owner | driver,
	}[field]
}

func (s *session) allow(a *object, now *standing) {
	for i := now.oldest; i <= now.newest && now.parts[0] != no; i++ {
		for part, state := range a.versions[i] {
			for field := 0; field < veiledFields && state != nil && now.parts[part] != no; field++ {
				if field == initialField || field == initialOrOwnerField || updatedFor(field, now.switched[part])&now.audiences != 0 {
					s.allowed[state.veiled[field]] = true
				}
			}
		}
	}
}
