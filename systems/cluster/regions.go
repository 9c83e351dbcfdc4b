package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/cellcast/cellcast/systems/server"
)

func (c *Config) hasRegion() bool { return c.Region != server.Region{} }

func (e *entry) hasRegion() bool { return e.Region != server.Region{} }

func (c *Config) checkRegion() error {
	switch {
	case c.hasRegion():
		return c.Region.Check()
	case c.Hysteresis != 0 || c.Margin != 0:
		return errors.New("a zone with no Region has no use for Hysteresis or Margin; give it a Region")
	default:
		return nil
	}
}

// takeRegion sets the server up to share a world. The zone has the region only once it has its lease.
func (z *Zone) takeRegion(ctx context.Context, conn *nats.Conn) error {
	if err := z.shareWorld(ctx); err != nil {
		return err
	}
	c := z.config
	if err := z.server.SetRegion(server.RegionConfig{Region: c.Region, Hysteresis: c.Hysteresis, Margin: c.Margin}); err != nil {
		return err
	}
	z.reach = z.server.Reach()
	z.snapshots.KeepsIDs = true
	return z.openBorders(ctx, conn)
}

// rivals returns the other zones that are up and have some of the zone's region.
func (z *Zone) rivals(ctx context.Context) ([]observation, error) {
	if !z.config.hasRegion() {
		return nil, nil
	}
	err := z.directory.refreshAll(ctx)
	return z.directory.observations(func(s observation) bool {
		return s.Name != z.config.Name && s.isUp() && s.hasRegion() && s.Region.Overlaps(z.config.Region)
	}), err
}

func (z *Zone) regionTakenBy(rival observation) error {
	return fmt.Errorf("%w: %+v shares ground with %+v of zone %s", ErrRegionTaken, z.config.Region, rival.Region, rival.Name)
}

// awaitRegion waits until the lease of any zone that has crashed with some of the region has run out.
func (z *Zone) awaitRegion(ctx context.Context) error {
	revisions, changes := map[string]uint64{}, map[string]int{}
	for {
		rivals, err := z.rivals(ctx)
		if err != nil || len(rivals) == 0 {
			return err
		}
		for _, rival := range rivals {
			if rival.Revision != revisions[rival.Name] {
				revisions[rival.Name] = rival.Revision
				changes[rival.Name]++
			}
			// As with a name, it takes a second renewal to show that the process is running.
			if changes[rival.Name] > 2 {
				return z.regionTakenBy(rival)
			}
		}
		if !pause(ctx, rivals[0].Lease/(2*renewalsPerLease)) {
			return errors.Join(context.Cause(ctx), z.regionTakenBy(rivals[0]))
		}
	}
}

// confirmRegion gives up a term that has just been stored, if another zone has taken some of the region at the same time.
// Each stores before it looks, so at least one of the two sees the other.
func (z *Zone) confirmRegion(ctx context.Context, term uint64) error {
	rivals, err := z.rivals(ctx)
	if err != nil || len(rivals) == 0 {
		return err
	}
	return errors.Join(z.regionTakenBy(rivals[0]), z.resign(ctx, term))
}
