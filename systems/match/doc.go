// Package match gives a game rounds: a lobby, a match and its end on each map, with a state for each player.
//
// It works inside the Receive and Send of the end that it is given, so the game's loop does not change.
//
//   - Declare its components: put [Items] in the schema.
//   - Run matches: [NewServer], with [Config] to make pawns and say when to start and end.
//   - Move one by hand: [Server.Start], [Server.End], [Server.Abort]. Go to the next: server.Server.Travel.
//   - Follow it: [Server.OnState], and [NewClient] with [Client.OnState] and [Client.Time].
//   - Keep a name or a score that everyone sees: add components to [Server.PlayerState].
//   - Let a player watch: [Server.SetSpectator]. Give one a new pawn: [Server.Respawn].
//   - Set actors up and tear them down: OnBeginPlay and OnEndPlay, on either end.
package match
