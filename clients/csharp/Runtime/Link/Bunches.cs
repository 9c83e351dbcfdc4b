using System;
using System.Collections.Generic;

namespace Cellcast
{
    /// <summary>Puts a link's messages into packets, and takes them out.</summary>
    internal sealed class Bunches
    {
        private const int OffsetBits = 24, FragmentBits = 6, Overhead = 8, MaxUnreliableBytes = 128 << 10;
        // A message that leaves a packet less than HeaderRoom is split into fragments that do.
        private const int HeaderRoom = 100, MaxFragment = Protocol.MaxDatagram - HeaderRoom, MaxFragments = 61;

        private readonly Reassembler reassembler = new();
        private readonly ByteQueue unreliable = new();
        private long unreliableRead;
        private int nextFragment, group;

        public StreamSender Sender { get; } = new();

        public StreamReceiver Messages { get; } = new();

        public StreamReceiver Bulk { get; } = new();

        public long DroppedUnreliable { get; private set; }

        /// <summary>Whether the messages that come are dropped, as they are once the link closes.</summary>
        public bool StoppedReading { get; set; }

        public bool HasUnread => Messages.HasUnread || Bulk.HasUnread || !reassembler.IsEmpty;

        public bool IsWaiting => Sender.IsWaiting || unreliableRead < unreliable.End || Messages.OwesReport || Bulk.OwesReport;

        public void PushUnreliable(ReadOnlySpan<byte> message)
        {
            if (unreliable.End - unreliableRead + message.Length > MaxUnreliableBytes) DroppedUnreliable++;
            else unreliable.AppendMessage(message);
        }

        public void Resolve(in Flight flight, bool wasDelivered)
        {
            if (flight.StreamLength > 0) Sender.Resolve(flight.StreamStart, flight.StreamStart + flight.StreamLength, wasDelivered);
            Messages.ReportWasLost |= flight.ReportsMessages && !wasDelivered;
            Bulk.ReportWasLost |= flight.ReportsBulk && !wasDelivered;
        }

        /// <summary>Fills a packet up to some bytes, and notes in its flight what a loss must repeat.</summary>
        public void Write(BitWriter w, int room, int packetSize, double credit, ref Flight flight)
        {
            // The fragments of a message go in consecutive packets, which have room for little else.
            if (nextFragment == 0)
            {
                flight.ReportsMessages = WriteReport(w, BunchKind.Messages, Messages);
                flight.ReportsBulk = WriteReport(w, BunchKind.Bulk, Bulk);
                int left = room - w.ByteLength - Overhead;
                if (left > 0 && Sender.IsWaiting)
                {
                    ReadOnlySpan<byte> data = Sender.Take(left, out flight.StreamStart);
                    flight.StreamLength = data.Length;
                    WriteStream(w, BunchKind.Messages, flight.StreamStart, data);
                }
            }
            // A packet's first message gets more room than the others, or a long one would never go.
            int limit = packetSize;
            while (unreliableRead < unreliable.End && WriteUnreliable(w, limit - w.ByteLength - Overhead, packetSize - HeaderRoom, credit))
            {
                limit = room;
            }
            w.WriteBool(false);
        }

        /// <summary>Drops the unreliable messages that a send had no room for, and frees what is no longer needed.</summary>
        public void EndSend()
        {
            for (; unreliableRead < unreliable.End; DroppedUnreliable++) unreliableRead += unreliable.FindMessage(unreliableRead, out _);
            nextFragment = 0;
            unreliable.Discard(unreliableRead);
            Sender.Discard();
            reassembler.EndSend();
        }

        /// <summary>Lists a packet's bunches, and changes nothing.</summary>
        public void Read(ref BitReader r, int datagramLength, List<Bunch> bunches)
        {
            while (r.ReadBool())
            {
                var bunch = new Bunch { Kind = (BunchKind)r.ReadBits(2) };
                if (bunch.Kind == BunchKind.Fragment)
                {
                    bunch.Group = (int)r.ReadBits(8);
                    bunch.Index = (int)r.ReadBits(FragmentBits);
                    bunch.Count = (int)r.ReadBits(FragmentBits) + 1;
                }
                bool isStream = bunch.Kind <= BunchKind.Bulk;
                ulong offset = isStream ? r.ReadBits(OffsetBits) : 0;
                bunch.Length = r.ReadBytes(isStream ? Protocol.MaxDatagram : MaxFragment).Length;
                bunch.Start = datagramLength - r.Remaining / 8 - bunch.Length;
                if (!(isStream ? PlaceInStream(ref bunch, offset) : IsValidUnreliable(bunch))) r.Fail();
                bunches.Add(bunch);
            }
        }

        /// <summary>Takes in a new packet's bunches, and leaves in it those that hold a whole unreliable message.</summary>
        public void Store(Packet packet, ReadOnlySpan<byte> datagram)
        {
            packet.HasBunches = packet.Bunches.Count > 0;
            int kept = 0;
            for (int i = 0; i < packet.Bunches.Count; i++)
            {
                Bunch bunch = packet.Bunches[i];
                if (bunch.Length == 0 && bunch.Kind == BunchKind.Messages) Sender.Read = Math.Max(Sender.Read, bunch.Offset);
                if (bunch.Length == 0 || StoppedReading) continue;
                ReadOnlySpan<byte> data = datagram.Slice(bunch.Start, bunch.Length);
                if (bunch.Kind == BunchKind.Fragment) bunch.Whole = reassembler.Add(packet.Sequence, bunch, data);
                if (bunch.Kind == BunchKind.Fragment && bunch.Whole == null) continue;
                if (bunch.Kind <= BunchKind.Bulk) ReceiverOf(bunch.Kind).Store(bunch.Offset, data);
                else packet.Bunches[kept++] = bunch;
            }
            packet.Bunches.RemoveRange(kept, packet.Bunches.Count - kept);
        }

        private static bool IsValidUnreliable(in Bunch bunch)
        {
            if (bunch.Kind == BunchKind.Unreliable) return bunch.Length > 0;
            int least = bunch.Index == bunch.Count - 1 ? 1 : PathSize.Smallest - HeaderRoom;
            return bunch.Count is > 1 and <= MaxFragments && bunch.Index < bunch.Count && bunch.Length >= least;
        }

        private static void Start(BitWriter w, BunchKind kind) => w.WriteBits((ulong)kind << 1 | 1, 3);

        private static void WriteStream(BitWriter w, BunchKind stream, long offset, ReadOnlySpan<byte> data)
        {
            Start(w, stream);
            w.WriteBits((ulong)offset, OffsetBits);
            w.WriteBytes(data);
        }

        private static bool WriteReport(BitWriter w, BunchKind stream, StreamReceiver receiver)
        {
            if (!receiver.OwesReport) return false;
            WriteStream(w, stream, receiver.TakeReport(), default);
            return true;
        }

        private StreamReceiver ReceiverOf(BunchKind stream) => stream == BunchKind.Bulk ? Bulk : Messages;

        private bool PlaceInStream(ref Bunch bunch, ulong offset)
        {
            if (bunch.Length == 0)
            {
                bunch.Offset = Bits.Expand(offset, Sender.Read, OffsetBits);
                return bunch.Kind == BunchKind.Messages ? bunch.Offset <= Sender.Sent : offset == 0;
            }
            StreamReceiver receiver = ReceiverOf(bunch.Kind);
            bunch.Offset = Bits.Expand(offset, receiver.End, OffsetBits);
            return receiver.Fits(bunch.Offset + bunch.Length);
        }

        /// <summary>Writes or drops the next unreliable message, or writes a fragment of it, and reports whether it is done with.</summary>
        private bool WriteUnreliable(BitWriter w, int room, int fragmentSize, double credit)
        {
            int size = unreliable.FindMessage(unreliableRead, out ReadOnlySpan<byte> message);
            if (message.Length <= fragmentSize)
            {
                if (message.Length > room) return false;
                Start(w, BunchKind.Unreliable);
                w.WriteBytes(message);
            }
            else if (nextFragment == 0 && (message.Length > credit || message.Length > MaxFragments * fragmentSize))
            {
                DroppedUnreliable++;
            }
            else
            {
                int start = nextFragment * fragmentSize, length = Math.Min(fragmentSize, message.Length - start);
                if (length > room) return false;
                Start(w, BunchKind.Fragment);
                w.WriteBits((ulong)group, 8);
                w.WriteBits((ulong)nextFragment++, FragmentBits);
                w.WriteBits((ulong)((message.Length - 1) / fragmentSize), FragmentBits);
                w.WriteBytes(message.Slice(start, length));
                if (start + length < message.Length) return false;
                group++;
            }
            unreliableRead += size;
            nextFragment = 0;
            return true;
        }
    }
}
