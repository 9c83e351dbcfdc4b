// Package cluster makes one world of many servers, called zones, on NATS with JetStream. Players talk straight to
// their zone; NATS carries the leases, the players' records and the messages between zones. See docs/cluster.md, and
// docs/saving.md for what a crash can lose.
//
//   - Make a server a zone: [Join]. Stop it and save its players: [Zone.Close].
//   - Send clients to the right zone: [OpenDoor], [Door.TokenHandler], [Door.Route].
//   - Meet a player, new or restored: [Zone.OnArrive].
//   - Move a player or an actor: [Zone.Handoff], [Zone.HandoffActor], [Zone.OnDepart].
//   - Make one seamless world: [Config.Region], [Zone.Neighbours], [Zone.ZoneOf].
//   - Save unreplicated data: [Config.Carry]. Save a player: [Zone.Checkpoint].
//   - Exchange messages: [NewMessage], [OnMessage], [SendToZone], [Broadcast], [SendToPlayer].
//   - Act on an actor, in whichever zone it is: [SendToActor].
//   - Redeploy a zone with its players in play: [Config.Replace], [Zone.OnReplace].
//   - Watch: [Zone.Zones], [Zone.OnLease], [Zone.Leased], [Zone.OnSaveFailure], [Zone.Stats].
package cluster
