namespace Cellcast
{
    /// <summary>
    /// Follows a connection's packets, to find the ticks of which the client has every update. Only state and keep-alives are
    /// reports of that: any other packet may have left state waiting, and has no flags to say so.
    /// </summary>
    internal struct CompleteTicks
    {
        // A packet with nothing in it, after this long with no state, is a keep-alive.
        private const long ShortestKeepAlive = 900 * Nanos.Millisecond;

        // tick is that of the newest report, and quiet how many ticks just before it had no state.
        private long first, last, sequence, tick, quiet;
        // Whether a packet has been lost since the report, whether one of its own tick may have been, and whether updates may wait.
        private bool hasMissed, isDamaged, hasMore;
        // False while a login holds state back. A keep-alive then has no flags to go by.
        private bool hasHadState;
        private bool isApplying;

        /// <summary>The latest run of such ticks, or zeros. While state is applied, it ends before that state's tick.</summary>
        public readonly (long First, long Last) Run(bool isLate)
        {
            CompleteTicks copy = this;
            if (isApplying && !isLate) copy.AddQuietTicks();
            return (copy.first, copy.last);
        }

        /// <summary>Notes a packet, before its state is applied. One that is refused, or is not the newest, counts as lost.</summary>
        public void Begin(Packet packet, long interval)
        {
            if (packet.Sequence <= sequence || packet.IsRefused) return;
            hasMissed |= packet.Sequence > sequence + 1;
            sequence = packet.Sequence;
            bool isKeepAlive = !packet.HasBunches && (packet.Tick - tick) * interval >= ShortestKeepAlive;
            if (packet.StateLength == 0 && (!isKeepAlive || !hasHadState)) return;
            hasHadState = true;
            quiet = packet.Tick > tick && !hasMissed && !hasMore ? packet.Tick - tick - 1 : 0;
            isDamaged = isDamaged && packet.Tick <= tick || hasMissed;
            (tick, hasMissed, isApplying) = (packet.Tick, false, true);
        }

        /// <summary>Finishes a packet, given the flags of the last state. A keep-alive goes by those too.</summary>
        public void End((bool HasMore, bool IsLate) flags)
        {
            if (!isApplying) return;
            (isApplying, hasMore) = (false, flags.HasMore);
            if (!flags.IsLate) AddQuietTicks();
            if (!isDamaged && !hasMore) Add(tick, tick);
        }

        /// <summary>Notes a record on a stream. It may be an update that went that way for its size, and holds up the next.</summary>
        public void NoteRecord() => hasMore = true;

        /// <summary>Forgets the runs up to the tick of a crossing, in which this server sent the client nothing of what changed.</summary>
        public void RestartAt(long crossing) => this = new CompleteTicks { sequence = sequence, tick = crossing, hasMore = true };

        private void AddQuietTicks()
        {
            if (quiet > 0) Add(tick - quiet, tick - 1);
        }

        private void Add(long from, long to)
        {
            if (first == 0 || from > last + 1) first = from;
            last = to;
        }
    }
}
