// Package client mirrors, in a game's own arche world, the actors that a server sends it.
//
// Each frame is [Client.Receive], the game's systems, and [Client.Send]. Hooks run inside Receive, with the world
// unlocked. One goroutine owns a client; nothing here is safe to call from another.
//
//   - Connect: [New]. Leave: [Client.Disconnect], [Client.Close]. Come back or go elsewhere: [Client.Connect].
//   - Follow the local players: [Client.OnJoin], [Client.OnPossess], [Client.AddPlayer].
//   - Follow actors: [Client.OnSpawn], [Client.OnDespawn], [OnChange], [OnField], [OnItem].
//   - Ask about an entity: [Client.Role], [Client.Owner], [Client.Subobject].
//   - Call the server: [Call], [CallOn]. Be called: [Handle], [HandleMulticast].
//   - Exchange messages: [SendMessage], [OnMessage], [Player.Speak], [Client.OnVoice].
//   - Load maps: [Config.LoadMap], [Client.OnKeep]. Notice a new server: [Client.OnServerChange].
//   - Watch: [Client.Stats].
package client
