package simulation_test

type abilities struct{}

func (g *game) equip(*player)            {}
func (m *machine) startAbilities()       {}
func (m *machine) checkAbilities()       {}
func (m *machine) playAbilities()        {}
func (m *machine) abilitiesLack() string { return "" }
func (m *machine) checkAbilitiesEnded()  {}
