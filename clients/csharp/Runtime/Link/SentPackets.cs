using System;

namespace Cellcast
{
    /// <summary>A packet whose outcome may still change.</summary>
    internal struct Flight
    {
        public long SentAt, StreamStart;
        /// <summary>Send numbers the frame that made it.</summary>
        public int Send, Size, StreamLength;
        public Outcome Outcome;
        public bool ReportsMessages, ReportsBulk;
        /// <summary>Whether what it carried has been marked as delivered, or to be sent again.</summary>
        public bool IsResolved;
        /// <summary>Whether it is the last large packet of a send of several.</summary>
        public bool EndsBurst;
        /// <summary>Whether it went to a server that had stopped answering.</summary>
        public bool InSilence;
    }

    /// <summary>Follows each packet until its outcome is known, and learns from that the round trip, the loss and the path's rate.</summary>
    internal sealed class SentPackets
    {
        public const long KeepAliveInterval = Nanos.Second, StallFrame = 200 * Nanos.Millisecond;

        private const int MaxFlights = 1024;
        // A missing packet counts as dropped, and not as overtaken, once one sent this much later has come.
        private const long ReorderWindow = 90 * Nanos.Millisecond;

        private readonly Bunches bunches;
        private readonly PathSize path;
        // A packet that has timed out stays in the ring, because only an acknowledgement tells a loss from a long queue.
        private readonly Flight[] ring = new Flight[MaxFlights];
        private long oldest = 1, unresolved = 1;
        // timedFrom is the first packet sent since either end last stalled.
        private long answeredAt, deviation, frameEndedAt, timedFrom;
        private bool isMeasured, serverStalled;

        public SentPackets(long now, Bunches bunches, PathSize path)
        {
            this.bunches = bunches;
            this.path = path;
            answeredAt = frameEndedAt = now;
            Congestion = new Congestion(now, long.MaxValue);
        }

        public Congestion Congestion { get; private set; }

        /// <summary>The server's tick interval.</summary>
        public long Interval { get; set; } = Nanos.Second / 30;

        public long Next { get; private set; } = 1;

        /// <summary>The newest packet that the server has acknowledged.</summary>
        public long Answered { get; private set; }

        /// <summary>When the first packet since the last acknowledgement left, or a negative number.</summary>
        public long UnansweredSince { get; private set; } = -1;

        public long RoundTrip { get; private set; }

        public double Loss { get; private set; }

        public bool IsFull => Next - unresolved >= MaxFlights;

        /// <summary>How long a packet may go unanswered before what it carried is sent again.</summary>
        public long LossTimeout =>
            (isMeasured ? RoundTrip + 4 * deviation + 2 * Interval : 400 * Nanos.Millisecond) + (serverStalled ? Nanos.Second : 0);

        public ref Flight this[long sequence] => ref ring[sequence % MaxFlights];

        public bool IsStall(long frame) => frame > StallFrame && frame > 2 * Interval;

        public bool IsSilent(long now) =>
            UnansweredSince >= 0 && now - UnansweredSince > Nanos.Second + RoundTrip || Next - Answered > 4 * MaxFlights;

        /// <summary>For how long an acknowledgement has been due.</summary>
        public long Overdue(long now) =>
            UnansweredSince < 0 ? 0 : Math.Max(0, now - Math.Max(UnansweredSince + RoundTrip, answeredAt + KeepAliveInterval));

        /// <summary>Spaces packets so that sequence numbers cannot go half way round unanswered.</summary>
        public bool MaySendInSilence(long idle)
        {
            const int BriskPackets = 1 << 13, MostPackets = (1 << 15) - 2 * ReceivedPackets.Window;
            long unanswered = Next - Answered;
            return unanswered < BriskPackets && idle >= 30 * Nanos.Millisecond || unanswered < MostPackets && idle >= KeepAliveInterval;
        }

        /// <summary>Gives up on overdue packets and updates the rate. It returns the time since the last send.</summary>
        public long BeginSend(long now)
        {
            long frame = now - frameEndedAt, timeout = LossTimeout;
            frameEndedAt = now;
            if (IsStall(frame)) timedFrom = Next;
            while (unresolved < Next && now - this[unresolved].SentAt > timeout)
            {
                Resolve(ref this[unresolved], wasDelivered: false);
                SkipResolved();
            }
            Congestion.Update(now, Interval);
            return frame;
        }

        public void Add(in Flight flight)
        {
            if (Next - oldest == MaxFlights) oldest++;
            if (UnansweredSince < 0) UnansweredSince = flight.SentAt;
            this[Next++] = flight;
        }

        public void Apply(long now, Acks acks)
        {
            if (acks.IsStalled) timedFrom = Next;
            bool isNews = acks.Newest > Answered;
            if (isNews)
            {
                Answered = acks.Newest;
                answeredAt = now;
                UnansweredSince = -1;
                serverStalled = acks.IsStalled;
            }
            if (acks.Newest < oldest) return;
            ref Flight newest = ref this[acks.Newest];
            if (isNews) Time(now, newest.SentAt, acks);
            for (long sequence = oldest; sequence <= acks.Newest; sequence++)
            {
                // The packets of one send may come in any order.
                Outcome outcome = acks.OutcomeOf(sequence);
                if (this[sequence].Outcome <= Outcome.Missing && (outcome > Outcome.Missing || this[sequence].Send != newest.Send))
                {
                    Report(sequence, outcome);
                }
            }
            SkipResolved();
            for (; oldest < unresolved; oldest++)
            {
                if (this[oldest].Outcome <= Outcome.Missing && newest.SentAt - this[oldest].SentAt < ReorderWindow) break;
                Congestion.Retire(this[oldest]);
            }
        }

        /// <summary>Presumes lost all that is on its way, and measures a new path afresh.</summary>
        public void Resume(long now)
        {
            for (long sequence = oldest; sequence < Next; sequence++) this[sequence].InSilence = true;
            LoseAll();
            answeredAt = now;
            UnansweredSince = -1;
            timedFrom = Next;
            isMeasured = serverStalled = false;
            // The new connection may wait in the old one's queue, whose delay must not pass for the route's.
            Congestion = new Congestion(now, Congestion.MinRoundTrip);
        }

        /// <summary>Has everything that is still on its way sent again.</summary>
        public void LoseAll()
        {
            for (long sequence = oldest; sequence < Next; sequence++) Resolve(ref this[sequence], wasDelivered: false);
            SkipResolved();
        }

        private void Report(long sequence, Outcome outcome)
        {
            ref Flight flight = ref this[sequence];
            // What a stalled server had no room to keep, the network did not lose.
            bool isExcused = flight.InSilence && sequence < timedFrom;
            if (flight.Outcome == Outcome.Unreported && outcome != Outcome.Unreported && !isExcused)
            {
                Loss += ((outcome == Outcome.Accepted ? 0 : 1) - Loss) / 64;
            }
            if (outcome > Outcome.Missing)
            {
                Congestion.NoteArrived(flight.Size);
                path.NoteArrived(flight);
            }
            if (outcome > flight.Outcome) flight.Outcome = outcome;
            Resolve(ref flight, outcome == Outcome.Accepted);
        }

        private void Resolve(ref Flight flight, bool wasDelivered)
        {
            if (flight.IsResolved) return;
            flight.IsResolved = true;
            bunches.Resolve(flight, wasDelivered);
            if (flight.Outcome <= Outcome.Missing) path.NoteLost(flight);
        }

        private void SkipResolved()
        {
            while (unresolved < Next && this[unresolved].IsResolved) unresolved++;
        }

        /// <summary>Estimates the round trip as RFC 6298 does, from the packets that met no stall at either end.</summary>
        private void Time(long now, long sentAt, Acks acks)
        {
            Congestion.NoteAck(now, sentAt);
            long sample = now - sentAt, frame = now - frameEndedAt;
            // The acknowledgement came at some time in this frame, so it may have waited for all of it.
            long least = Math.Max(Math.Min(sample, Interval), sample - Math.Max(0, frame - Interval));
            if (acks.IsPrompt && acks.Newest >= timedFrom && !IsStall(frame))
            {
                deviation = isMeasured ? deviation + (Math.Abs(sample - RoundTrip) - deviation) / 4 : sample / 4;
                RoundTrip = isMeasured ? RoundTrip + (sample - RoundTrip) / 8 : sample;
                isMeasured = true;
                Congestion.Sample(sample, least);
            }
            else if (!isMeasured && (RoundTrip == 0 || least < RoundTrip))
            {
                // A client that is slow from the start has only this guess.
                RoundTrip = least;
            }
        }
    }
}
