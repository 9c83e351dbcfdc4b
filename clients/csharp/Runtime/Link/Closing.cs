using System;

namespace Cellcast
{
    /// <summary>An orderly close, which first delivers the reliable messages, and then repeats its reason for a while.</summary>
    internal sealed class Closing
    {
        private const long DrainTime = 15 * Nanos.Second, LingerTime = 2 * Nanos.Second;
        private const int LeastDrainRate = 250, Overhead = 4;

        private readonly CloseReason reason;
        private readonly byte[] message;
        private readonly long latest;
        private long until;
        private int backlog;
        private bool isDrained;

        public Closing(long now, CloseReason reason, string message, int backlog)
        {
            this.reason = reason;
            this.message = Utf8.Cut(Utf8.Encode(message), Protocol.MaxText).ToArray();
            this.backlog = backlog;
            isDrained = reason is CloseReason.Overflow or CloseReason.Timeout;
            until = now + (isDrained ? LingerTime : DrainTime);
            latest = now + DrainTime + backlog * (Nanos.Second / LeastDrainRate);
        }

        public bool IsFinished(long now) => isDrained && now >= until;

        /// <summary>Whether the reason follows messages that have not been acknowledged.</summary>
        public bool IsAbrupt { get; set; }

        /// <summary>Follows the delivery, and reports whether only the reason is left to send.</summary>
        public bool Advance(long now, int left)
        {
            if (isDrained) return true;
            if (left < backlog) (backlog, until) = (left, Math.Min(now + DrainTime, latest));
            isDrained = backlog == 0 || now >= until;
            if (isDrained) until = now + LingerTime;
            return isDrained;
        }

        public void Write(BitWriter w, long now, int packetSize)
        {
            // A server that has not hung up may be on a narrow path.
            int size = until - now < LingerTime / 2 ? PathSize.Smallest : packetSize;
            w.WriteBits((ulong)PacketType.Close, 2);
            w.WriteBits((ulong)reason, 7);
            w.WriteBool(IsAbrupt);
            w.WriteBytes(Utf8.Cut(message, size - Overhead));
        }
    }
}
