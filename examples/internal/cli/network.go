package cli

import (
	"cmp"
	"flag"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// Network is the flags that make the bots' network worse than it is.
type Network struct {
	simnet.Conditions
}

// Declare adds -latency, -jitter and -loss.
func (n *Network) Declare(flags *flag.FlagSet) {
	flags.DurationVar(&n.Latency, "latency", 0, "delay that each bot's packets get, each way: 100ms is a 200 ms round trip")
	flags.DurationVar(&n.Jitter, "jitter", 0, "the most random delay on top of -latency, each way")
	flags.Float64Var(&n.Loss, "loss", 0, "share of each bot's packets that is lost, each way: 0.05 is 5%")
}

// Check reports a flag that is out of range.
func (n *Network) Check() error {
	return cmp.Or(
		InRange("latency", n.Latency, 0, time.Second),
		InRange("jitter", n.Jitter, 0, time.Second),
		InRange("loss", n.Loss, 0, 0.5),
	)
}

// Impair puts the conditions on a dialer's connections.
func (n *Network) Impair(dialer wire.Dialer, seed uint64) wire.Dialer {
	if n.Conditions == (simnet.Conditions{}) {
		return dialer
	}
	impaired := simnet.Impair(dialer, seed)
	impaired.SetConditions(n.Conditions, n.Conditions)
	return impaired
}
