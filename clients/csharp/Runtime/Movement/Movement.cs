using System;
using System.Collections.Generic;

namespace Cellcast
{
    /// <summary>
    /// Moves the pawns of the local players at once, sends the moves, and replays them when the server disagrees. While it drives
    /// a pawn, that entity's state component is the predicted value.
    /// </summary>
    public sealed partial class Movement<TState, TInput> where TState : struct, IValue, IEquatable<TState> where TInput : struct, IValue
    {
        private const long MaxMove = 125 * Nanos.Millisecond;
        // Each sending repeats at least RepeatSpan of moves, and follows the last by at least SendInterval.
        private const long RepeatSpan = 100 * Nanos.Millisecond, SendInterval = 12 * Nanos.Millisecond;
        // While the server finds the client ahead or behind, its moves are shorter or longer than its frames by one part in this many.
        private const int Pacing = 20;

        private readonly Predictor predictor;
        private readonly Client client;
        private readonly MovementModel<TState, TInput> model;
        private readonly MovementRules<TState, TInput> rules;
        private readonly Stepper<TState, TInput> stepper;
        private readonly Rounder<TInput> inputs;
        private readonly BasePaths? paths;
        private readonly List<Pawn<TState, TInput>> pawns = new();
        private View<MovementBase>? drawnBases;

        /// <summary>Runs a model at a predictor's client.</summary>
        /// <exception cref="ArgumentException">The model has bases, and the rules lack Base or Carry.</exception>
        public Movement(Predictor predictor, MovementModel<TState, TInput> model, MovementRules<TState, TInput> rules)
        {
            this.predictor = predictor;
            this.model = model;
            this.rules = rules;
            client = predictor.Client;
            client.Core.Schema.MustBe(model.Schema);
            if (model.Bases != null)
            {
                if (rules.Base == null || rules.Carry == null)
                {
                    throw new ArgumentException($"The movement \"{model.Name}\" has bases. Set the rules' Base and Carry.");
                }
                paths = new BasePaths(client, model.Bases.Value.Base, Nanos.Of(rules.MaxRewind), rules.Reach);
            }
            stepper = new Stepper<TState, TInput>(model.Layout, rules, paths);
            inputs = new Rounder<TInput>(model.InputLayout);
            // The server sends this client no state component, and the handlers that follow expect one.
            client.World.Of(model.Verdict).Changed += ShowFirstState;
            client.ServerChanged += _ => pawns.ForEach(pawn => pawn.ResendUntil = pawn.LastMove);
            client.AfterReceive.Add(_ => FollowPossessions());
            client.BeforeSend.Add(_ => SendMoves());
        }

        private long Now => client.Core.Clock.Passed;

        /// <summary>Has moves see the bases at a clock's view time, and returns the view to draw them from. A model with bases needs it.</summary>
        /// <exception cref="InvalidOperationException">The model has no bases.</exception>
        public View<MovementBase> ViewBases(ServerClock clock)
        {
            if (model.Bases == null) throw new InvalidOperationException($"The movement \"{model.Name}\" has no bases.");
            return drawnBases ??= new View<MovementBase>(clock, model.Bases.Value.Base,
                new Interpolation<MovementBase>(MovementBase.Blend) { MaxRewind = rules.MaxRewind });
        }

        /// <summary>
        /// Moves a pawn now, by an input held for the time since the last frame. Call it every frame, between Receive and Send, with a
        /// zero input if there is none. A long frame becomes several moves, for up to the rules' MaxLead.
        /// </summary>
        /// <returns>False if no local player drives the pawn yet, or if the server has stopped answering. A game may ignore that.</returns>
        /// <exception cref="InvalidOperationException">The model has bases, and <see cref="ViewBases"/> has not been called.</exception>
        public bool Move(Entity pawn, in TInput input, TimeSpan elapsed)
        {
            if (paths != null && drawnBases == null)
            {
                throw new InvalidOperationException("A movement with bases must know when they are drawn. Call ViewBases first.");
            }
            Pawn<TState, TInput>? driven = Find(pawn);
            if (driven == null || client.OwningPlayer(pawn)?.Pawn != pawn) return false;
            long longest = Math.Max(Nanos.Of(rules.MaxLead), 2 * MaxMove);
            long time = Math.Clamp(Nanos.Of(elapsed), 0, longest);
            if (driven.Verdict.IsAhead) time -= time / Pacing;
            // An old verdict would have the client speed on past the server.
            else if (driven.Verdict.IsBehind && !HasWaitedLong(driven)) time = Math.Min(time + time / Pacing, longest);
            // The frame's time is taken first, so that none is owed after a failure.
            long left = (driven.Spare + time) / Track.Unit * Track.Unit;
            driven.Spare += time - left;
            TInput rounded = inputs.Round(input);
            for (; left > 0 && !IsFull(driven); left -= MaxMove) MakeMove(driven, rounded, Math.Min(left, MaxMove));
            return left <= 0;
        }

        /// <summary>Gets where to draw a pawn: its predicted position, with recent corrections eased in, and on its base as that is drawn.</summary>
        /// <returns>False if the client does not drive the pawn.</returns>
        public bool TryGetDisplayed(Entity pawn, out Point3 position)
        {
            Pawn<TState, TInput>? driven = Find(pawn);
            position = driven == null ? default : Eased(driven, Drawn(driven.Predicted));
            return driven != null;
        }

        /// <summary>Gets a pawn's state after the last move that the server has answered, which is a round trip old.</summary>
        /// <returns>False if the client does not drive the pawn.</returns>
        public bool TryGetConfirmed(Entity pawn, out TState state)
        {
            Pawn<TState, TInput>? driven = Find(pawn);
            state = driven == null ? default : stepper.Rounder.Round(driven.Confirmed.State);
            return driven != null;
        }

        private Pawn<TState, TInput>? Find(Entity entity)
        {
            foreach (Pawn<TState, TInput> pawn in pawns)
            {
                if (pawn.Entity == entity && entity.IsAlive) return pawn;
            }
            return null;
        }

        private bool IsFull(Pawn<TState, TInput> pawn)
        {
            const int EnoughMoves = 96, MostMoves = 1024;
            if (rules.MaxSaved > 0) return pawn.SavedCount >= rules.MaxSaved;
            return pawn.SavedCount >= MostMoves || pawn.SavedCount >= EnoughMoves && HasWaitedLong(pawn);
        }

        /// <summary>Reports whether a second of moves awaits acknowledgement.</summary>
        private static bool HasWaitedLong(Pawn<TState, TInput> pawn) => pawn.SavedCount > 0 && pawn.Track.Now - pawn.Saved[0].Start >= Nanos.Second;

        private void MakeMove(Pawn<TState, TInput> pawn, in TInput input, long length)
        {
            var move = new SavedMove<TState, TInput> { Start = pawn.Track.Now, Length = length, Input = input };
            if (paths != null)
            {
                long at = Math.Max(pawn.SeenAt, drawnBases!.Clock.ViewTime / Track.Unit * Track.Unit);
                move.Sight = paths.Look(at, pawn.Entity, stepper.BaseOf(pawn.Predicted.State), rules.Position(pawn.Predicted.State));
                pawn.SeenAt = move.Sight.At;
            }
            move.Result = stepper.Step(pawn.Predicted, move, pawn.Entity, isReplay: false);
            if (move.Result.Base != pawn.Predicted.Base) EaseChangeOfBase(pawn, move.Result);
            SetPredicted(pawn, move.Result);
            Arrays.Reserve(ref pawn.Saved, pawn.SavedCount + 1);
            pawn.Saved[pawn.SavedCount++] = move;
            pawn.Track.DrivenTime += length;
            pawn.Unsent++;
            Moves++;
        }

        private void SetPredicted(Pawn<TState, TInput> pawn, in Snapshot<TState> to)
        {
            pawn.Predicted = to;
            if (pawn.Entity.Replica is { } replica) client.World.Of(model).Predict(replica, stepper.Rounder.Round(to.State));
        }

        /// <summary>Hides the jump that boarding or leaving makes if a base is not drawn just where the moves see it.</summary>
        private void EaseChangeOfBase(Pawn<TState, TInput> pawn, in Snapshot<TState> next)
        {
            Snapshot<TState> left = pawn.Predicted;
            if (paths!.TryGetNearby(left.Base, out NearbyBase former)) left.Anchor = former.Pose;
            Point3 position = rules.Position(next.State);
            (pawn.Offset, pawn.CorrectedAt) = (Eased(pawn, OnDrawnBase(position, left) - OnDrawnBase(position, next)), Now);
        }

        private Point3 OnDrawnBase(Point3 position, in Snapshot<TState> anchored) =>
            drawnBases != null && drawnBases.TryGet(anchored.Base, out MovementBase drawn)
                ? anchored.Anchor.ShiftTo(drawn.Pose).Apply(position)
                : position;

        private Point3 Drawn(in Snapshot<TState> snapshot) => OnDrawnBase(rules.Position(stepper.Rounder.Round(snapshot.State)), snapshot);

        /// <summary>Adds what is left of the last correction's offset.</summary>
        private Point3 Eased(Pawn<TState, TInput> pawn, Point3 position)
        {
            long age = Now - pawn.CorrectedAt, smoothing = Nanos.Of(rules.Smoothing);
            return age < smoothing ? position + pawn.Offset * (1 - (double)age / smoothing) : position;
        }

        /// <summary>Sends the new moves, and repeats enough of the others that each is in at least three packets.</summary>
        private void SendMoves()
        {
            foreach (Pawn<TState, TInput> pawn in pawns)
            {
                if (Now < pawn.NextSend) continue;
                int first = pawn.Verdict.Move < pawn.ResendUntil ? 0 : pawn.SavedCount;
                for (long span = 0; first > 0 && (span < RepeatSpan || pawn.SavedCount - first < 3 * pawn.Unsent); first--)
                {
                    span += pawn.Saved[first - 1].Length;
                }
                (pawn.Unsent, pawn.NextSend) = (0, Now + SendInterval);
                SendBatches(pawn, first, pawn.SavedCount);
            }
        }

        /// <summary>Cuts batches from the newest move back, so that any room is filled with older moves, and sends them oldest first.</summary>
        private void SendBatches(Pawn<TState, TInput> pawn, int first, int end)
        {
            if (end <= first) return;
            int start = end - 1;
            while (start > 0 && end - start < Batch<TState, TInput>.Size && pawn.Saved[start - 1].Sight.NamesSame(pawn.Saved[end - 1].Sight)) start--;
            SendBatches(pawn, first, start);
            uint checksum = stepper.Rounder.Checksum(pawn.Saved[end - 1].Result.State);
            // A batch that cannot be sent is as good as lost, and its moves are repeated.
            client.TryCall(model.Moves, new Batch<TState, TInput> { Pawn = pawn, Paths = paths, Start = start, End = end, Checksum = checksum },
                pawn.Entity);
        }
    }
}
