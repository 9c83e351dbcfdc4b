package bot

import "fmt"

// Tally counts what has happened to bots.
type Tally struct {
	// Heard and Chests count the lines of chat and the openings of chests that have reached them.
	Heard, Chests int
}

// Add counts another tally in.
func (t *Tally) Add(other Tally) {
	t.Heard += other.Heard
	t.Chests += other.Chests
}

func (t Tally) String() string {
	return fmt.Sprintf("%d lines of chat heard, %d chests seen to open", t.Heard, t.Chests)
}
