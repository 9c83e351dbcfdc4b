using System;
using System.Buffers.Binary;

namespace Cellcast
{
    /// <summary>The client's end of the packet layer: acknowledgements, reliable streams, unreliable messages and congestion control.</summary>
    internal sealed class Link
    {
        public const int SequenceBits = 16;

        private const int MaxPacketsPerSend = 64, LeastPacket = 160;
        private const byte ProbeSignal = 0x04, AnswerSignal = 0x08;
        private const long RepeatInterval = 100 * Nanos.Millisecond, SuspendedInterval = 250 * Nanos.Millisecond;

        private readonly ReceivedPackets received = new();
        private readonly PathSize path = new();
        private readonly Acks acks = new();
        private readonly BitWriter writer = new();
        private Closing? closing;
        private long lastSent, lastHeard;
        private int sends, owedAnswer;
        // The bytes that the rate allows, which one packet may take below zero.
        private double credit = double.PositiveInfinity;

        public Link(long now)
        {
            lastSent = lastHeard = now;
            Sent = new SentPackets(now, Bunches, path);
        }

        public Bunches Bunches { get; } = new();

        public SentPackets Sent { get; }

        /// <summary>Where packets go. With none the link runs on, as in any outage.</summary>
        public ITransport? Transport { get; set; }

        public long NewestTick => received.NewestTick;

        public bool RefusesState { get; set; }

        /// <summary>Has the link send next to nothing until a packet comes.</summary>
        public bool IsSuspended { get; set; }

        public long BytesSent { get; private set; }

        public long BytesReceived { get; private set; }

        public long Silence(long now) => now - lastHeard;

        public bool IsFinished(long now) => closing != null && closing.IsFinished(now);

        /// <summary>Learns the high bits of ticks, which packets lack.</summary>
        public void SyncTick(long recent) => received.NewestTick = Bits.Expand((ulong)NewestTick, recent, Protocol.TickBits);

        public long ReadTick(ref BitReader r) => Bits.Expand(r.ReadBits(Protocol.TickBits), NewestTick, Protocol.TickBits);

        public void SendReliable(ReadOnlySpan<byte> message)
        {
            if (closing == null) Bunches.Sender.Push(message);
        }

        public void SendUnreliable(ReadOnlySpan<byte> message)
        {
            if (closing == null) Bunches.PushUnreliable(message);
        }

        /// <summary>A key that sorts a frame's datagrams as they were sent, so that jitter alone never makes state stale.</summary>
        public long OrderOf(ReadOnlySpan<byte> datagram)
        {
            var r = new BitReader(datagram);
            var type = (PacketType)r.ReadBits(2);
            if (type != PacketType.Data) return type == PacketType.Close ? long.MaxValue : 0;
            acks.Read(ref r, Sent.Next - 1);
            return Bits.Expand(r.ReadBits(SequenceBits), received.Newest, SequenceBits);
        }

        /// <summary>Takes in one datagram. If that is malformed, it changes nothing and returns false.</summary>
        public bool Receive(long now, ReadOnlySpan<byte> datagram, Packet packet)
        {
            packet.Reset();
            if (datagram.Length > Protocol.MaxDatagram) return false;
            var r = new BitReader(datagram);
            var type = (PacketType)r.ReadBits(2);
            if (type == PacketType.Signal) return ReceiveSignal(datagram);
            if (type == PacketType.Close) return ReceiveClose(ref r, packet);
            acks.Read(ref r, Sent.Next - 1);
            bool isSatisfied = true;
            if (type == PacketType.Data)
            {
                packet.Sequence = Bits.Expand(r.ReadBits(SequenceBits), received.Newest, SequenceBits);
                packet.Tick = received.ReadTick(ref r, packet.Sequence);
                isSatisfied = received.ReadDependency(ref r, packet.Sequence);
                Bunches.Read(ref r, datagram.Length, packet.Bunches);
            }
            if (type == PacketType.Data ? r.Failed : !r.IsWhole) return false;

            BytesReceived += datagram.Length;
            Sent.Apply(now, acks);
            Hear(now);
            if (type != PacketType.Data || !received.IsNew(packet.Sequence) || packet.Tick < 0)
            {
                packet.Reset();
                return true;
            }
            int stateLength = r.Remaining / 8;
            packet.IsRefused = stateLength > 0 && (!received.IsCurrent(packet.Sequence, packet.Tick) || RefusesState || !isSatisfied);
            packet.StateLength = packet.IsRefused ? 0 : stateLength;
            received.Record(packet.Sequence, packet.Tick, !packet.IsRefused);
            Bunches.Store(packet, datagram);
            return true;
        }

        /// <summary>Sends a frame's packets. It also acknowledges, repeats and keeps the connection alive.</summary>
        public void Send(long now)
        {
            long frame = Sent.BeginSend(now), rate = Sent.Congestion.Rate;
            if (Sent.IsStall(frame)) received.NoteStall();
            // A client that sends less often than the server ticks may still use the whole path.
            long depth = Math.Max(Sent.Interval, Math.Min(frame, SentPackets.StallFrame));
            credit = rate == 0 ? double.PositiveInfinity : Math.Min(credit + (double)rate * frame / Nanos.Second,
                (double)rate * depth / Nanos.Second);
            if (closing != null && closing.Advance(now, Bunches.Sender.Backlog))
            {
                if (CanAfford(0)) SendClose(now, closing);
                return;
            }

            bool isSilent = Sent.IsSilent(now);
            TendPath(now, isSilent);
            int count = SendData(now, isSilent);
            if (count == 0 && received.OwesAck && CanAfford(0))
            {
                StartPacket(PacketType.Acks, now);
                Finish();
                count++;
            }
            if (count > 0) received.EndSend();
            Bunches.EndSend();
        }

        /// <summary>Starts an orderly close. A second call does nothing.</summary>
        public void Close(long now, CloseReason reason, string message)
        {
            closing ??= new Closing(now, reason, message, Bunches.Sender.Backlog);
            Bunches.StoppedReading = true;
        }

        /// <summary>Sends what the server has not acknowledged, and then the reason, for a closing link that will not send again.</summary>
        public void Abort(long now)
        {
            const int Copies = 3;
            if (closing == null) return;
            long first = Sent.Next, end = first + MaxPacketsPerSend - Copies;
            credit = double.PositiveInfinity;
            for (int copy = 0; copy < Copies; copy++)
            {
                while (Sent.Next < end && !Sent.IsFull && Bunches.IsWaiting) SendPacket(now, isSilent: false);
                Sent.LoseAll();
            }
            closing.IsAbrupt = Sent.Next > first;
            for (int copy = 0; copy < Copies; copy++) SendClose(now, closing);
        }

        /// <summary>Continues on a new connection to the same server.</summary>
        public void Resume(long now, ITransport transport)
        {
            Transport = transport;
            Sent.Resume(now);
            path.Restart();
            (lastSent, lastHeard, IsSuspended) = (now - SentPackets.KeepAliveInterval, now, false);
        }

        private static bool ReceiveClose(ref BitReader r, Packet packet)
        {
            var reason = (CloseReason)r.ReadBits(7);
            packet.IsAbrupt = r.ReadBool();
            string message = r.ReadText(Protocol.MaxText);
            if (reason == CloseReason.None || !r.IsWhole) return false;
            packet.Closed = new CloseException(reason, message, isRemote: true);
            return true;
        }

        private bool ReceiveSignal(ReadOnlySpan<byte> datagram)
        {
            if (datagram.Length == 3 && datagram[0] == AnswerSignal)
            {
                path.NoteAnswer(BinaryPrimitives.ReadUInt16LittleEndian(datagram.Slice(1)));
                return true;
            }
            if (datagram.IsEmpty || datagram[0] != ProbeSignal) return false;
            foreach (byte padding in datagram.Slice(1))
            {
                if (padding != 0) return false;
            }
            owedAnswer = Math.Max(owedAnswer, datagram.Length);
            return true;
        }

        /// <summary>Notes a sign of life. After a grace, a server that talks and acknowledges nothing gives none.</summary>
        private void Hear(long now)
        {
            const long Grace = 5 * Nanos.Second;
            lastHeard = Math.Max(lastHeard, Sent.UnansweredSince < 0 ? now : Math.Min(now, Sent.UnansweredSince + Grace));
            IsSuspended = false;
        }

        private bool CanAfford(int sent) => credit >= (sent == 0 ? 1 : LeastPacket);

        private bool IsKeepAliveDue(long now) =>
            now - lastSent >= SentPackets.KeepAliveInterval || now - lastSent >= RepeatInterval && Sent.Overdue(now) > Sent.Interval;

        private int SendData(long now, bool isSilent)
        {
            int allowed = isSilent || IsSuspended ? 1 : MaxPacketsPerSend, count = 0;
            if (isSilent && !Sent.MaySendInSilence(now - lastSent) || IsSuspended && now - lastSent < SuspendedInterval) allowed = 0;
            sends++;
            for (; count < allowed && CanAfford(count) && !Sent.IsFull && (Bunches.IsWaiting || IsKeepAliveDue(now)); count++)
            {
                SendPacket(now, isSilent);
            }
            if (count > 1)
            {
                // A queue that counts bytes may still have room for a small last packet.
                bool endsSmall = count > 2 && Sent[Sent.Next - 1].Size < path.Limit / 2;
                Sent[Sent.Next - (endsSmall ? 2 : 1)].EndsBurst = true;
            }
            return count;
        }

        private void SendPacket(long now, bool isSilent)
        {
            StartPacket(PacketType.Data, now);
            writer.WriteBits((ulong)Sent.Next, SequenceBits);
            var flight = new Flight { SentAt = now, Send = sends, InSilence = isSilent };
            Bunches.Write(writer, (int)Math.Clamp(credit, LeastPacket, path.Limit), path.Limit, credit, ref flight);
            flight.Size = writer.ByteLength;
            Sent.Add(flight);
            path.NoteSent(flight.Size);
            lastSent = now;
            Finish();
        }

        private void TendPath(long now, bool isSilent)
        {
            if (owedAnswer != 0)
            {
                writer.WriteBits(AnswerSignal, 8);
                writer.WriteBits((ulong)owedAnswer, 16);
                Finish();
                owedAnswer = 0;
            }
            path.Settle(isSilent);
            int length = isSilent || !CanAfford(0) ? 0 : path.NextProbe(now, Sent.LossTimeout, Sent.Congestion.Rate);
            for (int i = 0; i < length; i++) writer.WriteBits(i == 0 ? ProbeSignal : 0UL, 8);
            if (length > 0) Finish();
        }

        private void SendClose(long now, Closing close)
        {
            close.Write(writer, now, path.Limit);
            Finish();
        }

        private void StartPacket(PacketType type, long now)
        {
            writer.WriteBits((ulong)type, 2);
            received.WriteAcks(writer, Sent, now);
        }

        private void Finish()
        {
            ReadOnlySpan<byte> packet = writer.Bytes;
            credit -= packet.Length;
            BytesSent += packet.Length;
            try
            {
                Transport?.Send(packet);
            }
            finally
            {
                writer.Reset();
            }
        }
    }
}
