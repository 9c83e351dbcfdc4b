using System;
using System.Collections.Generic;

namespace Cellcast
{
    /// <summary>Shows a component of other actors as it was at <see cref="ServerClock.ViewTime"/>. The world keeps the newest values.</summary>
    public sealed class View<T> where T : struct, IValue, IEquatable<T>
    {
        // How long after its last update an actor still bears on the clock's delay.
        private const long ActiveFor = 10 * Nanos.Second;
        // A client that hears of more than this of the server's time in one frame has been asleep or hidden.
        private const long ShortestAbsence = 2 * Nanos.Second;
        private const int MaxSpare = 1024;

        private readonly Client client;
        private readonly Component<T> component;
        private readonly Interpolation<T> motion;
        private readonly List<ViewTrack<T>> tracks = new();
        private readonly Dictionary<Entity, ViewTrack<T>> byEntity = new();
        private readonly Stack<ViewTrack<T>> spare = new();
        private readonly List<(Entity Entity, T Value)> visible = new();
        private readonly List<FollowedStandIn<T>> standIns = new();
        private readonly Dictionary<Entity, HeadStart<T>> headStarts = new();
        private LinearFloats<T>? floats;
        // The time of the server's newest tick, as of the last frame.
        private long heard;
        // The client's own time in the last two frames.
        private (long Earlier, long Latest) frames;

        /// <summary>Starts to keep the states of a component. By default it draws them with the component's <see cref="Component{T}.Blend"/>.</summary>
        public View(ServerClock clock, Component<T> component, Interpolation<T>? motion = null)
        {
            motion ??= new Interpolation<T>(component.Blend);
            Clock = clock;
            client = clock.Client;
            this.component = component;
            this.motion = motion;
            clock.Extrapolation = Math.Max(clock.Extrapolation, motion.Reach);
            clock.Delay.MaxRewind = Math.Min(clock.Delay.MaxRewind, Nanos.Of(motion.MaxRewind));
            client.World.Of(component).Changed += Record;
            client.World.Despawned += despawn => End(despawn.Entity, despawn.Tick, despawn.Ending is Ending.Travelled or Ending.Disconnected);
            client.ServerChanged += change =>
            {
                if (change.IsCrossing) return;
                tracks.Clear();
                byEntity.Clear();
                headStarts.Clear();
            };
            client.AfterReceive.Add(_ => Update());
        }

        internal ServerClock Clock { get; }

        /// <summary>
        /// Gets an entity's component as it should be drawn, and reports whether to draw it. An actor appears and vanishes in view time,
        /// so the view goes on finding one for a moment after it has left the world. For what the client drives, the value is the world's.
        /// </summary>
        public bool TryGet(Entity entity, out T value)
        {
            ViewTrack<T>? track = Shown(entity);
            bool isFound = track == null ? entity.TryGet(component, out value) : TryGetViewed(track, out value);
            if (headStarts.Count == 0 || !headStarts.TryGetValue(entity, out HeadStart<T>? start)) return isFound;
            value = start.AddTo(value);
            // An actor that has been destroyed is not drawn past where it last was.
            return entity.Has(component) || !start.IsPastNewest;
        }

        /// <summary>
        /// Follows a projectile's stand-in, so that its actor does not step back. Call it as the stand-in is made. The actor is drawn on
        /// from where the game had moved the stand-in to, and gives that head start back as it flies, over about a second.
        /// </summary>
        /// <param name="standIn">Gives the stand-in's present value. Only the floats that change count, and no angle or direction.</param>
        /// <returns>What to call with whatever <see cref="PredictionWindow.Spawn"/> gives.</returns>
        public Action<Entity> HeadStart(Func<T> standIn)
        {
            floats ??= new LinearFloats<T>(component.Schema.Description.Components[component.Index].Type);
            var followed = new FollowedStandIn<T>(floats, standIn, client.Core.Clock.Elapsed);
            standIns.Add(followed);
            return actor =>
            {
                standIns.Remove(followed);
                if (!actor.TryGet(component, out T newest) || actor.Role != Role.Simulated) return;
                // The view may or may not have been brought up to this frame.
                long lastMoved = frames.Latest < client.Core.Clock.Elapsed ? frames.Latest : frames.Earlier;
                followed.Watch(client.Core.Clock.Elapsed);
                var start = new HeadStart<T>(client, floats, followed, lastMoved);
                start.Advance(null, newest, 1);
                if (!start.IsOver) headStarts[actor] = start;
            };
        }

        /// <summary>The time at which an entity is drawn: the view time, or earlier for an actor whose updates are far apart.</summary>
        public long TimeOf(Entity entity) => Clock.ViewTime - (Shown(entity)?.Lag ?? 0);

        /// <summary>Enumerates each entity that <see cref="TryGet"/> finds, with its value. It allocates nothing, and one loop may run at a time.</summary>
        public List<(Entity Entity, T Value)>.Enumerator GetEnumerator()
        {
            visible.Clear();
            foreach ((Entity entity, _) in client.World.Of(component))
            {
                if (TryGet(entity, out T value)) visible.Add((entity, value));
            }
            foreach (ViewTrack<T> track in tracks)
            {
                if (track.EndsAt != ViewTrack<T>.Never && !track.Entity.Has(component) && TryGet(track.Entity, out T value))
                {
                    visible.Add((track.Entity, value));
                }
            }
            return visible.GetEnumerator();
        }

        private bool TryGetViewed(ViewTrack<T> track, out T value) => track.TryGet(Clock.ViewTime - track.Lag, Clock.Interval, motion, out value);

        /// <summary>An entity's track, or null if what is drawn is the world's value.</summary>
        private ViewTrack<T>? Shown(Entity entity) =>
            byEntity.TryGetValue(entity, out ViewTrack<T>? track) && (track.EndsAt != ViewTrack<T>.Never || entity.Role == Role.Simulated)
                ? track
                : null;

        /// <summary>The time between a track's updates that extrapolation does not bridge.</summary>
        private long Uncovered(ViewTrack<T> track) => Math.Max(track.Cadence(Clock.Interval) - motion.Reach, Clock.Interval);

        private long WantedLag(ViewTrack<T> track)
        {
            // This is less than the delay aims for, so that an actor that it covers has no lag at all.
            long cadence = Uncovered(track);
            return cadence > Clock.Interval ? Math.Max(Clock.Delay.Needed(cadence) - Clock.Interval / 2 - Clock.Delay.Length, 0) : 0;
        }

        private void Record(Change<T> change)
        {
            Clock.ChangedTick = Math.Max(Clock.ChangedTick, change.Tick);
            if (change.IsRemoved)
            {
                End(change.Entity, change.Tick, isAtOnce: false);
                return;
            }
            if (!byEntity.TryGetValue(change.Entity, out ViewTrack<T>? track)) track = AddTrack(change);
            var stamp = default(Stamp);
            track.IsStamped = component.Stamp != null && change.Entity.TryGet(component.Stamp, out stamp);
            track.Period = change.Entity.Replica!.Actor.Skips + 1;
            long time = change.Tick * client.Interval + stamp.Delay;
            try
            {
                Prepare(track, change, ref time);
            }
            finally
            {
                // The state is kept even if the game's blend throws.
                track.Add(time, change.New);
                track.Forget(Clock.ViewTime - track.Lag - Clock.Interval - WantedLag(track));
                (track.Tick, track.EndsAt) = (Math.Max(track.Tick, change.Tick), ViewTrack<T>.Never);
            }
        }

        /// <summary>Ends the path so far in the way that a new state calls for.</summary>
        private void Prepare(ViewTrack<T> track, in Change<T> change, ref long time)
        {
            (ulong, Role Role, bool, bool) before = track.Standing;
            track.NoteStanding();
            if (track.EndsAt != ViewTrack<T>.Never)
            {
                track.Last.IsAbsent = true;
            }
            else if (change.IsAdded || before.Role != Role.Simulated)
            {
                // If the client has been driving it, it has been drawing its own, newer value.
                track.Count = 0;
                if (change.IsAdded) track.Add(ViewTrack<T>.Beginning, change.New, isAbsent: true);
            }
            else if (change.Tick <= track.Tick)
            {
                // A reference that resolves changes the value within one tick.
                time = track.Last.Time;
                track.Count--;
            }
            else if (before != track.Standing && change.Tick > track.Tick + 1)
            {
                // The client may not have been sent what happened since the last state.
                track.HoldUntil(time);
            }
            else
            {
                SetOut(track, change.Tick, time);
            }
        }

        /// <summary>Starts a track. If the entity is older than the view, or came from another server, it starts at the old value.</summary>
        private ViewTrack<T> AddTrack(in Change<T> change)
        {
            ViewTrack<T> track = spare.Count > 0 ? spare.Pop() : new ViewTrack<T>();
            track.Start(change.Entity, Math.Max(change.Tick, 1) - 1);
            track.Add(track.Tick * client.Interval, change.Old);
            tracks.Add(track);
            return byEntity[change.Entity] = track;
        }

        /// <summary>Decides when an entity leaves its last state for a new one.</summary>
        private void SetOut(ViewTrack<T> track, long tick, long arrives)
        {
            track.NoteCompleteTicks(client.CompleteTicks);
            track.NoteGap(tick - track.Tick);
            if (tick <= track.Tick + ServerClock.StillMoving && track.Period <= ServerClock.StillMoving)
            {
                Clock.MovingTick = Math.Max(Clock.MovingTick, tick);
            }
            if (track.IsResting) track.HoldUntil((Math.Min(track.Rested + 1, tick) - track.Period) * client.Interval);
            long overshoot = Clock.ViewTime - track.Lag - track.Last.Time;
            if (overshoot <= 0) return;
            // It has been waiting for this state, and sets out from where it is drawn rather than jump part of the way.
            if (motion.Extrapolate == null) track.Lag = Math.Max(track.Lag, Math.Min(track.Lag + overshoot, WantedLag(track)));
            long shownAt = Clock.ViewTime - track.Lag;
            if (shownAt >= arrives) return;
            track.TryGet(shownAt, Clock.Interval, motion, out T shown);
            track.Add(shownAt, shown);
        }

        /// <summary>Has an entity's track end at a tick. What the client drives is not behind, and so ends at once.</summary>
        private void End(Entity entity, long tick, bool isAtOnce)
        {
            if (!byEntity.TryGetValue(entity, out ViewTrack<T>? track)) return;
            Clock.ChangedTick = Math.Max(Clock.ChangedTick, tick);
            if (isAtOnce || tick == 0 || track.Standing.Role != Role.Simulated) track.EndsAt = ViewTrack<T>.Beginning;
            else if (track.EndsAt == ViewTrack<T>.Never) track.End(tick * client.Interval, motion);
        }

        /// <summary>Runs in each frame, after the clock has moved.</summary>
        private void Update()
        {
            (long, long) complete = client.CompleteTicks;
            // A server sends little to a client that is away, and those gaps say nothing of the next ones.
            long newest = client.ServerTick * client.Interval;
            bool wasAway = newest - heard > ShortestAbsence || client.IsInterrupted;
            heard = newest;
            int kept = 0;
            for (int i = 0; i < tracks.Count; i++)
            {
                ViewTrack<T> track = tracks[i];
                if (wasAway && track.Period == 1) (track.Gaps, track.Lag) = (default, 0);
                if (Follow(track, complete))
                {
                    tracks[kept++] = track;
                    continue;
                }
                byEntity.Remove(track.Entity);
                headStarts.Remove(track.Entity);
                if (spare.Count < MaxSpare) spare.Push(track);
            }
            tracks.RemoveRange(kept, tracks.Count - kept);
            frames = (frames.Latest, client.Core.Clock.Elapsed);
            for (int i = 0; i < standIns.Count; i++) standIns[i].Watch(frames.Latest);
            for (int i = 0; i < tracks.Count && headStarts.Count > 0; i++) AdvanceHeadStart(tracks[i]);
        }

        private void AdvanceHeadStart(ViewTrack<T> track)
        {
            if (!headStarts.TryGetValue(track.Entity, out HeadStart<T>? start)) return;
            start.Advance(TryGetViewed(track, out T viewed) ? viewed : null, track.Last.Value, track.Period);
            if (start.IsOver || Shown(track.Entity) == null) headStarts.Remove(track.Entity);
        }

        /// <summary>Brings a track up to the frame, and reports whether it is still needed.</summary>
        private bool Follow(ViewTrack<T> track, (long, long) complete)
        {
            track.KeepLag(WantedLag(track), Clock.Step, Clock.ViewStep);
            if (track.EndsAt != ViewTrack<T>.Never) return Clock.ViewTime - track.Lag < track.EndsAt && client.ServerTick != 0;
            if (track.Standing.Role != Role.Simulated) track.Forget(ViewTrack<T>.Never);
            else if (track.Gaps.Latest > 0 && Clock.ViewTime - track.Last.Time < ActiveFor) Clock.Delay.Report(Uncovered(track));
            track.NoteStanding();
            track.NoteCompleteTicks(complete);
            return true;
        }
    }
}
