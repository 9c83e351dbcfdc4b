// Package ability gives actors attributes, effects and abilities, which a game defines once for both ends. The owner's
// client predicts them, and the server has the last word.
//
//   - Declare: [Attribute], [Tag], [Cue], [Effect], and [New] for an ability. Gather them with [NewRules], which goes in
//     the schema.
//   - Run the rules at an end: [NewSystem]. Equip an actor, at the server: [System.Give].
//   - Use an ability: [Ability.Activate], [Ability.Continue], [Ability.Cancel]. Write one: [Spec], [Cast].
//   - Read or change an actor: [System.Of], or [Of] in a movement step, and then [Actor].
//   - Draw it all: [System.OnAttribute], [System.OnTag], [System.OnCue], [System.OnEnd], [System.OnReject].
package ability
