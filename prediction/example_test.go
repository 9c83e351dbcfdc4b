package prediction_test

import (
	"fmt"
	"time"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/playtest"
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
	game := playtest.New(rep.NewSchema("shop/1", rep.Component[Wallet]("wallet"), buy), 1, playtest.Slow)
	srv, cl := game.Server, game.Dial()

	atServer := prediction.NewServer(srv)
	prediction.Handle(atServer, buy, func(w *prediction.Window, p Purchase) error {
		wallet := playtest.Get[Wallet](srv.World(), w.Actor())
		if wallet.Coins < p.Price {
			return ErrTooPoor
		}
		wallet.Coins -= p.Price
		return nil
	})

	atClient := prediction.NewClient(cl.Client)
	var spent int32
	prediction.Handle(atClient, buy, func(w *prediction.Window, p Purchase) error {
		spent += p.Price
		return w.Attach(prediction.SideEffect{
			OnReject:  func(error) { spent -= p.Price },
			OnCatchUp: func() { spent -= p.Price },
		})
	})

	cl.Await()
	cl.Player.Possess(playtest.Spawn(srv.World(), Wallet{Coins: 10}))
	game.Run(time.Second)
	pawn := cl.Pawn()
	show := func() { fmt.Println("coins:", playtest.Get[Wallet](cl.World(), pawn).Coins-spent) }

	for range 2 {
		if _, err := prediction.Do(atClient, buy, pawn, Purchase{Price: 6}); err != nil {
			fmt.Println(err)
		}
		show()
	}
	game.Run(time.Second)
	show()
	fmt.Println("rejected:", atClient.Stats().Rejected)
	// Output:
	// coins: 4
	// coins: -2
	// coins: 4
	// rejected: 1
}
