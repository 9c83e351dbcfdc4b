package simulation_test

import "fmt"

// call is one call or message, in either direction.
type call struct {
	number, tick, size int
	// target is nil for a channel's message.
	target, about *object
	// session is nil for a multicast.
	session            *session
	reliable, toServer bool
	deliveries         []*delivery
}

// delivery is a call that one end may run.
type delivery struct {
	*call
	to        *session
	must, ran bool
	// overtaken is whether a later call on the same actor has run.
	overtaken bool
	// lostOwner is whether the target has lost its owning player. It may have one again by the end of that tick.
	lostOwner bool
}

func (c *call) String() string {
	target := int32(0)
	if c.target != nil {
		target = c.target.serial
	}
	return fmt.Sprintf("call %d (tick %d, target %d, reliable %v, to the server %v)", c.number, c.tick, target, c.reliable, c.toServer)
}

func (c *call) actor() *object {
	if c.target == nil {
		return nil
	}
	return c.target.actor
}

func (m *model) addCall(c *call) {
	m.calls = append(m.calls, c)
	switch a := c.actor(); {
	case c.toServer:
		c.deliver(c.session, false)
	case a != nil:
		a.flushed, a.calledAt = true, m.tick
		if c.session != nil {
			c.session.pinned = append(c.session.pinned, a)
		}
	}
}

func (c *call) deliver(s *session, must bool) {
	d := &delivery{call: c, to: s, must: must && c.reliable}
	c.deliveries = append(c.deliveries, d)
	if c.reliable {
		s.calls[c.actor()] = append(s.calls[c.actor()], d)
	}
}

// dispatch gives the server's calls of this tick their audiences.
func (m *model) dispatch() {
	for _, c := range m.calls[m.dispatched:] {
		for _, s := range m.playing {
			switch {
			case c.toServer || c.session != nil && c.session != s:
			case c.target == nil:
				c.deliver(s, true)
			case !c.target.ended:
				if has := s.view(c.actor()).latest().has(c.target); has != no {
					c.deliver(s, has == yes)
				}
			}
		}
	}
	m.dispatched = len(m.calls)
}

func (m *moment) has(o *object) verdict { return min(m.parts[0], m.parts[o.part]) }

// run checks a call that a handler has been given, with the serials of its target and its reference.
func (m *model) run(s *session, number int, target, about int32) *call {
	if number >= len(m.calls) {
		failf("session %d ran call %d, which was never made", s.number, number)
	}
	c := m.calls[number]
	d := c.deliveryTo(s)
	switch {
	case d == nil:
		failf("session %d ran %v, which was not for it", s.number, c)
	case d.ran:
		failf("session %d ran %v twice", s.number, c)
	case d.overtaken:
		failf("session %d ran %v after a later one", s.number, c)
	case c.target != nil && c.target.serial != target:
		failf("session %d ran %v on object %d", s.number, c, target)
	case about != 0 && (c.about == nil || c.about.serial != about):
		failf("session %d ran %v with a reference to object %d", s.number, c, about)
	case about == 0 && c.awaitsReference(s):
		failf("session %d ran %v without object %d, which has been relevant ever since", s.number, c, c.about.serial)
	case c.toServer && c.target != nil && (c.target.ended || s.audience(c.actor()) == stranger):
		failf("the server ran %v for session %d, which does not own the target", c, s.number)
	}
	d.ran = true
	if c.reliable {
		s.overtake(d)
	}
	return c
}

func (c *call) deliveryTo(s *session) *delivery {
	for _, d := range c.deliveries {
		if d.to == s {
			return d
		}
	}
	return nil
}

func (c *call) awaitsReference(s *session) bool {
	return c.reliable && !c.toServer && c.about != nil && !c.about.ended && len(s.players) > 0 &&
		s.view(c.about.actor).always(c.tick, func(m *moment) bool { return m.has(c.about) == yes })
}

func (s *session) overtake(by *delivery) {
	var waiting []*delivery
	for _, d := range s.calls[by.actor()] {
		switch {
		case d.toServer != by.toServer || d.number > by.number:
			waiting = append(waiting, d)
		case d != by && d.isOwed():
			failf("session %d ran %v before %v", s.number, by.call, d.call)
		default:
			d.overtaken = true
		}
	}
	s.calls[by.actor()] = waiting
}

// disown notes that a player is leaving, in the calls that are on their way to what it owns.
func (p *player) disown() {
	for a, deliveries := range p.session.calls {
		for _, d := range deliveries {
			d.lostOwner = d.lostOwner || a != nil && a.owningPlayer() == p
		}
	}
}

// disownOrphans notes the calls whose target's owner was torn off as the last tick ended, which no moment shows if the
// game gives the target another owner in this one.
func (m *model) disownOrphans() {
	for _, s := range m.playing {
		for a, deliveries := range s.calls {
			for _, d := range deliveries {
				d.lostOwner = d.lostOwner || a != nil && s.audience(a) == stranger
			}
		}
	}
}

// isOwed reports whether a call has yet to run, and must if its connection lasts.
func (d *delivery) isOwed() bool {
	switch {
	case d.ran || !d.reliable:
		return false
	case !d.toServer:
		return d.must
	case d.target == nil:
		return true
	default:
		return !d.target.ended && !d.lostOwner && d.to.view(d.actor()).always(d.tick-1, func(m *moment) bool {
			return m.has(d.target) == yes && m.audiences != stranger
		})
	}
}

// owedCall describes a call that a session has yet to run or have run, or is empty.
func (m *model) owedCall(s *session) string {
	for _, c := range m.calls {
		if d := c.deliveryTo(s); d != nil && d.isOwed() {
			return fmt.Sprintf("%v has not run", c)
		}
	}
	return ""
}
