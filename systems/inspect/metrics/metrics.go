package metrics

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cellcast/cellcast/systems/inspect/internal/stopwatch"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// sampleInterval is how often, in the server's time, the connections and the bytes by component are read.
const sampleInterval = time.Second

// Config sets up a [Collector]. The zero value is the default.
type Config struct {
	// Labels are put on every metric, as in {"zone": "north"}. New panics on a name that a metric already uses.
	Labels map[string]string
	// Usage adds the bytes sent by component and by call, which keeps [server.Server.Meter] running.
	Usage bool
}

// Collector is a [prometheus.Collector] for one server. The tick leaves it copies, so neither a scrape nor the tick
// ever waits for the other.
type Collector struct {
	srv      *server.Server
	families []family
	// live are the metrics that the tick updates directly, with atomic operations.
	live                           []prometheus.Collector
	tick, roundTrip, loss, backlog prometheus.Histogram
	stages                         [len(stopwatch.Stages)]prometheus.Observer
	joins, overruns                prometheus.Counter
	leaves                         *prometheus.CounterVec
	componentBytes, callBytes      *prometheus.Desc

	// These belong to the tick.
	stops      []func()
	metering   bool
	lastSample time.Time
	usage      []server.Usage

	mu        sync.Mutex
	published snapshot
}

type snapshot struct {
	stats server.Stats
	usage []server.Usage
}

// New returns a collector of the server's figures. Call it on the goroutine that owns the server.
func New(srv *server.Server, config Config) *Collector {
	if srv == nil {
		panic("cellcast: metrics.New needs a server; make that first")
	}
	c := &Collector{srv: srv, metering: config.Usage, published: snapshot{stats: srv.Stats()}}
	c.declare(maps.Clone(config.Labels))
	c.stops = []func(){
		stopwatch.Start(srv, c.addTick),
		srv.AfterReceive(c.publish),
		srv.OnJoin(func(*server.Player) { c.joins.Inc() }),
		srv.OnLeave(func(l *server.Leave) {
			reason, _ := errors.AsType[wire.Reason](l.Err)
			c.leaves.WithLabelValues(reasonLabel(reason)).Inc()
		}),
	}
	if config.Usage {
		c.stops = append(c.stops, srv.Meter())
	}
	return c
}

// Close takes the collector off its server, and leaves its figures as they are. Call it on the goroutine that owns the
// server. A collector that lasts as long as its server need not be closed.
func (c *Collector) Close() {
	for _, stop := range c.stops {
		stop()
	}
	c.stops = nil
}

func (c *Collector) addTick(lap *stopwatch.Lap) {
	for stage, d := range lap {
		c.stages[stage].Observe(d.Seconds())
	}
	c.tick.Observe(lap.Total().Seconds())
	if lap.Total() > c.srv.TickInterval() {
		c.overruns.Inc()
	}
}

func (c *Collector) publish() {
	if now := c.srv.Now(); now.Sub(c.lastSample).Abs() >= sampleInterval {
		c.lastSample = now
		c.sample()
	}
	// If a scrape is copying, the next tick publishes.
	if c.mu.TryLock() {
		c.published = snapshot{c.srv.Stats(), c.usage}
		c.mu.Unlock()
	}
}

func (c *Collector) sample() {
	for p := range c.srv.Players {
		link := p.Link()
		c.roundTrip.Observe(link.RoundTrip.Seconds())
		c.loss.Observe(link.Loss)
		c.backlog.Observe(float64(link.Backlog))
	}
	if c.metering {
		c.usage = c.srv.Usage()
	}
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(to chan<- *prometheus.Desc) {
	for _, live := range c.live {
		live.Describe(to)
	}
	for _, f := range c.families {
		to <- f.desc
	}
	to <- c.componentBytes
	to <- c.callBytes
}

// Collect implements [prometheus.Collector]. Any goroutine may call it.
func (c *Collector) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	latest := c.published
	c.mu.Unlock()
	for _, live := range c.live {
		live.Collect(to)
	}
	for _, f := range c.families {
		f.collect(to, &latest.stats)
	}
	byComponent, byCall := map[string]uint64{}, map[string]uint64{}
	for _, u := range latest.usage {
		if u.Call != "" {
			byCall[u.Call] += u.Bytes
		} else {
			byComponent[u.Component] += u.Bytes
		}
	}
	for desc, sums := range map[*prometheus.Desc]map[string]uint64{c.componentBytes: byComponent, c.callBytes: byCall} {
		for name, bytes := range sums {
			to <- constant(desc, prometheus.CounterValue, float64(bytes), name)
		}
	}
}

func constant(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) prometheus.Metric {
	metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, err)
	}
	return metric
}
