//go:build !ark

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/cellcast/cellcast/examples/internal/cli"
	"github.com/cellcast/cellcast/examples/internal/entities"
	"github.com/cellcast/cellcast/examples/internal/mmo/game"
	"github.com/cellcast/cellcast/examples/internal/mmo/realm"
	"github.com/cellcast/cellcast/examples/internal/mmo/site"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire/udp"
	"github.com/cellcast/cellcast/wire/web"
)

// host is the zone's server, with its sockets.
type host struct {
	url     string
	realm   *realm.Realm
	site    *site.Site
	web     *http.Server
	printer *cli.Printer
	status  status
	// hasOwnBots is whether bots in this process report a check of their own.
	hasOwnBots bool
	// saveNow is nil without -save.
	saveNow func() error
}

func newHost(o *options, printer *cli.Printer) (h *host, err error) {
	address, err := net.ResolveTCPAddr("tcp", o.address)
	if err != nil || address.IP == nil || address.IP.IsUnspecified() {
		return nil, fmt.Errorf("-address is %q, and must be a port at the one IP address by which players reach this machine", o.address)
	}
	socket, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with -address", err)
	}
	defer closeOnError(socket, &err)
	ip := address.AddrPort().Addr().Unmap()
	listener, err := udp.Listen(netip.AddrPortFrom(ip, uint16(o.udpPort)).String(), udp.Config{PublicAddresses: strings.Fields(o.public)})
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with -udp-port or -public", err)
	}
	defer closeOnError(listener, &err)
	browsers, err := web.Listen(netip.AddrPortFrom(ip, uint16(o.webTransportPort)).String(), web.Config{Issuer: listener.Issuer()})
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with -webtransport-port", err)
	}
	defer closeOnError(browsers, &err)

	h = &host{url: "http://" + socket.Addr().String(), site: site.New(), printer: printer, hasOwnBots: o.mode == both}
	if h.realm, err = realm.New(listener, realm.Config{Actors: o.actors, Seed: o.seed, Workers: o.workers}); err != nil {
		return nil, err
	}
	if o.save != "" {
		if h.saveNow, err = h.realm.KeepIn(o.save); err != nil {
			return nil, fmt.Errorf("%w; choose another file with -save", err)
		}
	}
	h.realm.Server.AddTransport(browsers)
	h.web = &http.Server{Handler: routes(h.realm, listener, browsers, h.site, !ip.IsLoopback()), ReadHeaderTimeout: time.Minute}
	go func() {
		if err := h.web.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			printer.Printf("the web server stopped: %v", err)
		}
	}()
	actors := len(entities.With[game.Look](h.realm.Server.World()))
	printer.Printf("zone: %d actors. Open %s to watch it and walk in. Ctrl-C ends it.", actors, h.url)
	return h, nil
}

func closeOnError(socket interface{ Close() error }, err *error) {
	if *err != nil {
		_ = socket.Close()
	}
}

// runUntil runs the zone until the context ends, checks the bots that are left, lets the players go, and closes it.
func (h *host) runUntil(ctx context.Context) error {
	err := h.tickUntil(func() bool { return ctx.Err() != nil })
	if err == nil {
		err = h.checkBots()
	}
	h.realm.Server.Drain(server.DrainConfig{Message: "the zone is closing"})
	err = cmp.Or(err, h.tickUntil(h.realm.Server.Drained))
	h.site.Close()
	err = cmp.Or(err, h.realm.Server.Close(), h.web.Close())
	if h.saveNow != nil {
		err = errors.Join(err, h.saveNow())
	}
	return err
}

func (h *host) tickUntil(done func() bool) error {
	return cli.RealTime(h.realm.Server.TickInterval())(done, func(start time.Time) error {
		if err := h.realm.Tick(start); err != nil {
			return err
		}
		if line := h.status.record(h.realm.Server.Stats(), start, time.Since(start)); line != "" {
			h.printer.Printf("%s", line)
		}
		return nil
	})
}

// checkBots compares the worlds of the bots that are connected, from whatever process, with the server's.
func (h *host) checkBots() error {
	h.realm.CheckBots()
	if h.realm.Audits.InProgress() {
		h.printer.Printf("check: pausing the zone, and letting traffic drain")
		if err := h.tickUntil(h.realm.ChecksAreOver); err != nil {
			return err
		}
	} else if h.hasOwnBots {
		return nil
	}
	h.printer.Printf("%v", &h.realm.Audits.Result)
	return h.realm.Audits.Result.Err()
}
