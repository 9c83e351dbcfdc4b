package prediction_test

import (
	"fmt"
	"log"
	"time"

	"github.com/mlange-42/arche/ecs"
	"github.com/mlange-42/arche/generic"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire/simnet"
)

type Wallet struct {
	Coins int32 `net:"owner"`
}

type Purchase struct {
	Price int32 `net:"min=1,max=1000"`
}

const ErrTooPoor = prediction.FirstGameReason

var buy = prediction.NewAction[Purchase]("buy")

// The client takes the price off what it shows at once. The world keeps the server's value, and each pending price is
// held beside it until its key ends, so the sum is right in every frame.
func Example() {
	srv, cl, play := connect(rep.NewSchema("shop/1", rep.Component[Wallet]("wallet"), buy))
	wallets, seen := generic.NewMap[Wallet](srv.World()), generic.NewMap[Wallet](cl.World())

	atServer := prediction.NewServer(srv)
	prediction.Handle(atServer, buy, func(w *prediction.Window, p Purchase) error {
		wallet := wallets.Get(w.Actor())
		if wallet.Coins < p.Price {
			return ErrTooPoor
		}
		wallet.Coins -= p.Price
		return nil
	})

	atClient := prediction.NewClient(cl)
	var spent int32
	prediction.Handle(atClient, buy, func(w *prediction.Window, p Purchase) error {
		spent += p.Price
		return w.Attach(prediction.SideEffect{
			OnReject:  func(error) { spent -= p.Price },
			OnCatchUp: func() { spent -= p.Price },
		})
	})

	pawns := generic.NewMap2[rep.Actor, Wallet](srv.World())
	srv.OnJoin(func(p *server.Player) { p.Possess(pawns.NewWith(&rep.Actor{}, &Wallet{Coins: 10})) })
	play()
	play()
	pawn := cl.Player().Pawn()
	show := func() { fmt.Println("coins:", seen.Get(pawn).Coins-spent) }

	for range 2 {
		if _, err := prediction.Do(atClient, buy, pawn, Purchase{Price: 6}); err != nil {
			fmt.Println(err)
		}
		show()
	}
	play()
	show()
	fmt.Println("rejected:", atClient.Stats().Rejected)
	// Output:
	// coins: 4
	// coins: -2
	// coins: 4
	// rejected: 1
}

// connect returns a server and a client that are 100 ms apart, and a function that runs both for a second.
func connect(schema *rep.Schema) (srv *server.Server, cl *client.Client, play func()) {
	network := simnet.New(simnet.Config{Conditions: simnet.Conditions{Latency: 100 * time.Millisecond}})
	serverWorld, clientWorld := ecs.NewWorld(), ecs.NewWorld()
	srv, err := server.New(&serverWorld, schema, network.Listen("game"), server.Config{})
	check(err)
	cl, err = client.New(&clientWorld, schema, network.Dialer("game"), client.Config{})
	check(err)
	return srv, cl, func() {
		for range 30 {
			now := network.Advance(srv.TickInterval())
			check(srv.Receive(now))
			srv.Send(now)
			check(cl.Receive(now))
			cl.Send(now)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
