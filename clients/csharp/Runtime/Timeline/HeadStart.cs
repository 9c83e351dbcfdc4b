using System;
using System.Collections.Generic;

namespace Cellcast
{
    /// <summary>
    /// Keeps an actor from stepping back in a view when it replaces its stand-in. That has flown for a round trip by the time that
    /// the actor arrives at the muzzle. The actor is given that head start, and then flies a little slower until it has lost it.
    /// If the game has stopped the stand-in, as at a wall, the actor waits there until the server's values have come as far.
    /// </summary>
    internal sealed class HeadStart<T> where T : struct, IValue
    {
        // A head start is lost over FadeFactor times its own length, so the actor keeps most of its speed.
        private const int FadeFactor = 4;
        // The longest that an actor is drawn flying on while the view has yet to come to it.
        private const long MaxWait = 500 * Nanos.Millisecond;
        // LongestFade ends a head start in numbers that the server hardly moves. One step of a fade counts for at most MaxFadeStep.
        private const long LongestFade = 4 * Nanos.Second, MaxFadeStep = 100 * Nanos.Millisecond;

        private readonly Client client;
        private readonly LinearFloats<T> access;
        private readonly Moved[] floats;
        // When the stand-in was last moved, and how long it had flown.
        private readonly long since, age;
        private readonly bool hasStopped;
        private Rest rest;
        // Whether the view has come to the actor, and how long that took.
        private bool isReached;
        private long waited;
        // The share of the head start that remains, as of a time.
        private double left = 1;
        private long at;

        public HeadStart(Client client, LinearFloats<T> access, FollowedStandIn<T> standIn, long since)
        {
            long now = client.Core.Clock.Elapsed;
            (this.client, this.access, this.since, age, hasStopped) = (client, access, since, now - standIn.MadeAt, standIn.HasStopped(now));
            var moved = new List<Moved>();
            for (int i = 0; i < standIn.Last.Length; i++)
            {
                double velocity = (standIn.Last[i] - standIn.First[i]) / age;
                if (velocity == 0 || !double.IsFinite(velocity)) continue;
                moved.Add(new Moved { Index = i, Last = standIn.Last[i], Velocity = hasStopped ? 0 : velocity, Newest = double.NaN });
            }
            floats = moved.ToArray();
        }

        public bool IsOver => left == 0 || floats.Length == 0;

        /// <summary>Whether it puts the actor further on than the server ever did.</summary>
        public bool IsPastNewest
        {
            get
            {
                double beyond = 0;
                foreach (Moved number in floats) beyond += (Drawn(number) - number.Newest) * number.Velocity;
                return beyond > 0;
            }
        }

        /// <summary>Goes on along the stand-in's line until the view has a value for the actor, and then fades into the view.</summary>
        public void Advance(T? viewed, T newest, long period)
        {
            long now = client.Core.Clock.Elapsed;
            rest.Watch(client, period, NoteNewest(access.Read(newest)));
            Span<double> values = access.Read(viewed ?? newest);
            if (isReached) Fade(values, Math.Min(now - at, MaxFadeStep));
            else waited = Math.Min(now - since, MaxWait);
            foreach (ref Moved number in floats.AsSpan())
            {
                number.Viewed = values[number.Index];
                if (!isReached) number.Ahead = number.Last + number.Velocity * waited - number.Viewed;
            }
            isReached |= viewed.HasValue;
            at = now;
        }

        public T AddTo(T value)
        {
            Span<double> values = access.Read(value);
            foreach (Moved number in floats) values[number.Index] = Drawn(number);
            return access.WriteBack(value);
        }

        private double Drawn(in Moved number) => number.Viewed + number.Ahead * left;

        /// <summary>Takes in the server's newest values, and reports whether the actor has moved.</summary>
        private bool NoteNewest(Span<double> values)
        {
            bool hasMoved = false;
            foreach (ref Moved number in floats.AsSpan())
            {
                hasMoved |= number.Newest != values[number.Index];
                number.Newest = values[number.Index];
            }
            return hasMoved;
        }

        /// <summary>
        /// Takes a share of the view's move out of the head start, since anything more would be a step back. Only an actor at rest
        /// loses it with time, in proportion to how long it took to gain.
        /// </summary>
        private void Fade(Span<double> values, double step)
        {
            double movedSquared = 0, lengthSquared = 0, movedLengthSquared = 0, lost = 0;
            foreach (Moved number in floats)
            {
                double move = values[number.Index] - number.Viewed;
                movedSquared += move * move;
                lengthSquared += number.Ahead * number.Ahead;
                if (move != 0) movedLengthSquared += number.Ahead * number.Ahead;
            }
            if (movedSquared > 0)
            {
                double withTime = Math.Min(step / LongestFade, Math.Sqrt(movedSquared / movedLengthSquared) / 2);
                lost = Math.Max(Math.Sqrt(movedSquared / lengthSquared) / FadeFactor, withTime);
                if (hasStopped) lost = Math.Sqrt(movedSquared / lengthSquared);
            }
            else if (rest.IsKnown)
            {
                lost = step / Math.Min(FadeFactor * (age + waited), LongestFade);
            }
            left = lost < left ? left - lost : 0;
        }

        /// <summary>A float that the game has moved in the stand-in.</summary>
        private struct Moved
        {
            public int Index;
            /// <summary>The stand-in's last value, and its mean change in a nanosecond.</summary>
            public double Last, Velocity;
            /// <summary>The server's newest value, the view's, and the whole head start over the view's.</summary>
            public double Newest, Viewed, Ahead;
        }

        /// <summary>Tells an actor that has stopped from one whose updates are held up by a stall, an outage or an update rate.</summary>
        private struct Rest
        {
            // An actor is at rest once it has not moved in RestAfter of complete ticks, or in QuietAfter of any that were heard of.
            private const long RestAfter = 250 * Nanos.Millisecond, QuietAfter = 3 * Nanos.Second;
            // The longest gap between the ticks that are heard of, unless packets are lost.
            private const long KeepAlive = Nanos.Second;

            // The server's newest tick, what that was at the actor's last move, and how long the server has been heard from since.
            private long heard, movedAt, quiet;

            public bool IsKnown { get; private set; }

            /// <summary>The period is the most ticks that the actor's update rate puts between two updates.</summary>
            public void Watch(Client client, long period, bool hasMoved)
            {
                (long tick, long interval) = (client.ServerTick, client.Interval);
                if (hasMoved || tick < heard)
                {
                    this = new Rest { heard = tick, movedAt = tick };
                    return;
                }
                quiet += Math.Min((tick - heard) * interval, KeepAlive);
                heard = tick;
                (long first, long last) = client.CompleteTicks;
                long still = (last - Math.Max(first, movedAt) - period) * interval, overdue = quiet - period * interval;
                // Complete ticks say nothing of a removal, which takes a round trip to repair each time that it is lost.
                long repair = 2 * client.RoundTrip;
                IsKnown |= still >= RestAfter && overdue >= RestAfter + repair || overdue >= QuietAfter;
            }
        }
    }
}
