// Package prediction lets a client act at once while the server stays the authority. The client runs an action under a
// key, the server runs it again and accepts or rejects it, and the client keeps or undoes what it did.
//
//   - Add it to an end: [NewServer], [NewClient]. Predict on an actor that is not a pawn: [End.Enable].
//   - Declare an action and say what it does: [NewAction], [Handle].
//   - Do it: [Do], or [DoAfter] if it depends on one that is still pending.
//   - Undo or confirm what a handler did: [Window.Attach].
//   - Show an actor before the server has made it: [Window.Spawn], [End.OnReplace].
//   - Say why not: [Reason]. Have a request that is too soon wait: [Window.Postpone]. Count rejections: [End.Stats].
//   - Build a predictor that sets its own pace: [Clock].
//
// Packages movement and ability are built on this one, and package timeline shows other actors smoothly.
// For a whole program to copy, see examples/tutorial.
package prediction
