using System;

namespace Cellcast
{
    /// <summary>Remembers which of the server's packets came, and their ticks, and acknowledges them. Sequence numbers start at 1.</summary>
    internal sealed class ReceivedPackets
    {
        /// <summary>How far behind the newest packet another can be and still count.</summary>
        public const int Window = 256;

        private const int Repeats = 8, ClockBits = 12, ShortTickBits = 6;
        private const long ClockUnit = 8 * Nanos.Millisecond;

        private readonly Outcome[] outcomes = new Outcome[Window];
        private readonly uint[] ticks = new uint[Window];
        // The newest packet at each of the last sends.
        private readonly long[] reported = new long[Repeats];
        // lastGap is the newest packet that was ever missing or refused, and toldFrom the client's first to report on all that has come.
        private long lastGap, toldFrom;
        private int sends, stalledSends;

        public long Newest { get; private set; }

        public long NewestTick { get; set; }

        public bool OwesAck { get; private set; }

        public bool IsNew(long sequence) => sequence > Newest || sequence > 0 && Newest - sequence < Window && OutcomeOf(sequence) == Outcome.Missing;

        /// <summary>Until the welcome, a late packet from just before the low bits wrapped reads as far ahead, and is not current.</summary>
        public bool IsCurrent(long sequence, long tick) => tick == NewestTick || tick > NewestTick && sequence > Newest;

        public void Record(long sequence, long tick, bool isAccepted)
        {
            if (sequence > Newest + 1) lastGap = sequence - 1;
            for (long skipped = Newest + 1; skipped < sequence && skipped <= Newest + Window; skipped++) outcomes[skipped % Window] = Outcome.Missing;
            if (IsCurrent(sequence, tick)) NewestTick = tick;
            Newest = Math.Max(Newest, sequence);
            outcomes[sequence % Window] = isAccepted ? Outcome.Accepted : Outcome.Refused;
            ticks[sequence % Window] = (uint)tick;
            if (!isAccepted) lastGap = Math.Max(lastGap, sequence);
            OwesAck = true;
        }

        /// <summary>Reads a packet's tick. It is negative if the packet is so late that no reference is left for it.</summary>
        public long ReadTick(ref BitReader r, long sequence)
        {
            if (!r.ReadBool()) return Bits.Expand(r.ReadBits(Protocol.TickBits), NewestTick, Protocol.TickBits);
            long low = (long)r.ReadBits(ShortTickBits), reference = TickBefore(sequence);
            return reference < 0 ? -1 : reference + ((low - reference) & ((1 << ShortTickBits) - 1));
        }

        /// <summary>Reads which packets a packet's state builds on, and reports whether enough of them were accepted.</summary>
        public bool ReadDependency(ref BitReader r, long sequence)
        {
            if (!r.ReadBool()) return true;
            int tolerance = (int)r.ReadBits(2), skip = r.ReadCount(Window - 1), count = r.ReadCount(Window - 1) + tolerance + 2;
            int lacking = 0;
            for (long needed = sequence - skip - count; needed < sequence - skip; needed++)
            {
                if (needed < 1 || needed > Newest || Newest - needed >= Window || OutcomeOf(needed) != Outcome.Accepted) lacking++;
            }
            return lacking <= tolerance;
        }

        /// <summary>Writes acknowledgements, or none once the server has answered a packet that had them all.</summary>
        public void WriteAcks(BitWriter w, SentPackets sent, long now)
        {
            bool isStalled = stalledSends > 0;
            if (OwesAck) toldFrom = sent.Next;
            bool hasAny = Newest > 0 && (sent.Answered < toldFrom || isStalled);
            w.WriteBool(hasAny);
            if (!hasAny) return;
            w.WriteBits((ulong)Newest, Link.SequenceBits);
            bool isPrompt = !isStalled && Newest != reported[(sends + Repeats - 1) % Repeats];
            w.WriteBool(isPrompt);
            if (isPrompt) w.WriteBits((ulong)(now / ClockUnit), ClockBits);
            else w.WriteBool(isStalled);
            long count = Math.Min(Newest - reported[sends], Math.Min(Window, Newest) - 1);
            w.WriteUInt((ulong)count);
            bool hasAll = lastGap + count < Newest;
            w.WriteBool(hasAll);
            for (long back = 0; !hasAll && back <= count; back++)
            {
                Outcome outcome = OutcomeOf(Newest - back);
                w.WriteBool(outcome == Outcome.Accepted);
                if (outcome != Outcome.Accepted) w.WriteBool(outcome == Outcome.Refused);
            }
        }

        /// <summary>Keeps the server from timing the packets that a stall has held up, which either of the next two frames may read.</summary>
        public void NoteStall() => stalledSends = 2;

        public void EndSend()
        {
            reported[sends] = Newest;
            sends = (sends + 1) % Repeats;
            OwesAck = false;
            stalledSends = Math.Max(stalledSends - 1, 0);
        }

        private Outcome OutcomeOf(long sequence) => outcomes[sequence % Window];

        private long TickBefore(long sequence)
        {
            if (sequence > Newest) return NewestTick;
            for (long earlier = sequence - 1; earlier > 0 && Newest - earlier < Window; earlier--)
            {
                if (OutcomeOf(earlier) != Outcome.Missing) return Bits.Expand(ticks[earlier % Window], NewestTick, Protocol.TickBits);
            }
            return -1;
        }
    }
}
