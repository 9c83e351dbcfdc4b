using System;

namespace Cellcast
{
    /// <summary>Follows the floats of a stand-in.</summary>
    internal sealed class FollowedStandIn<T> where T : struct, IValue
    {
        private readonly LinearFloats<T> access;
        private readonly Func<T> present;
        // When it was last seen to have moved, and the most time between two of its moves.
        private long movedAt, longestPause;

        public FollowedStandIn(LinearFloats<T> access, Func<T> present, long now)
        {
            (this.access, this.present, MadeAt, movedAt) = (access, present, now, now);
            Span<double> values = access.Read(present());
            (First, Last) = (values.ToArray(), values.ToArray());
        }

        public long MadeAt { get; }

        public double[] First { get; }

        public double[] Last { get; }

        public void Watch(long now)
        {
            Span<double> values = access.Read(present());
            if (values.SequenceEqual(Last)) return;
            values.CopyTo(Last);
            longestPause = Math.Max(longestPause, now - movedAt);
            movedAt = now;
        }

        public bool HasStopped(long now) => now - movedAt >= 2 * longestPause;
    }
}
