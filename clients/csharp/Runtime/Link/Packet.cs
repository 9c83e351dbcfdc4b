using System.Collections.Generic;

namespace Cellcast
{
    internal enum PacketType { Signal, Acks, Data, Close }

    internal enum BunchKind { Messages, Bulk, Unreliable, Fragment }

    /// <summary>A message or a piece of one. Its data lies in the datagram, from Start.</summary>
    internal struct Bunch
    {
        public BunchKind Kind;
        public long Offset;
        public int Group, Index, Count, Start, Length;
        /// <summary>The message that a fragment completes, or null.</summary>
        public byte[]? Whole;
    }

    /// <summary>What one received packet gives its reader. It is reused.</summary>
    internal sealed class Packet
    {
        public readonly List<Bunch> Bunches = new(16);
        public CloseException? Closed;
        /// <summary>Whether that close may have overtaken the last messages.</summary>
        public bool IsAbrupt;
        public long Sequence, Tick;
        /// <summary>How many of the datagram's last bytes are state to apply.</summary>
        public int StateLength;
        /// <summary>Whether it had state that is not to be applied.</summary>
        public bool IsRefused;
        /// <summary>Whether it had any bunch, even one that completed no message.</summary>
        public bool HasBunches;

        public void Reset()
        {
            Bunches.Clear();
            Closed = null;
            Sequence = Tick = StateLength = 0;
            IsRefused = HasBunches = false;
        }
    }
}
