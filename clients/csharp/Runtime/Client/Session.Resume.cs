using System;
using System.Buffers.Binary;
using System.Security.Cryptography;

namespace Cellcast
{
    // A session outlives its transport's connection. When that fails or stops answering, the client dials again while it still
    // listens on the old one, and asks the server to move the session, with its link, to the new one.
    internal sealed partial class Session
    {
        private const byte ResumeSignal = 0x0c, ResumeAnswerSignal = 0x10;
        // How overdue an acknowledgement is, besides two ticks, when the session counts as interrupted.
        private const long InterruptAfter = 300 * Nanos.Millisecond;
        private const long RequestInterval = 100 * Nanos.Millisecond, LongestDialPause = Nanos.Second;
        // How many attempts must be refused to end a session whose old connection is silent but still open.
        private const int LeastRefusals = 3;

        // The outage that the game has been told of.
        private Outage? reportedOutage;

        public Hooks<Interruption> Interrupted { get; } = new();

        public Hooks<Interruption> Resumed { get; } = new();

        public bool IsInterrupted => reportedOutage != null;

        private static bool IsResumeAnswer(ReadOnlySpan<byte> datagram) =>
            datagram.Length == 2 && datagram[0] == ResumeAnswerSignal && datagram[1] <= 1;

        private static byte[] ResumeRequest(byte[] key, uint attempt)
        {
            const int SessionSize = 8, SignedSize = 13, ProofSize = 16;
            var request = new byte[SignedSize + ProofSize];
            using var sha = SHA256.Create();
            using var hmac = new HMACSHA256(key);
            request[0] = ResumeSignal;
            Array.Copy(sha.ComputeHash(key), 0, request, 1, SessionSize);
            BinaryPrimitives.WriteUInt32LittleEndian(request.AsSpan(1 + SessionSize), attempt);
            Array.Copy(hmac.ComputeHash(request, 0, SignedSize), 0, request, SignedSize, ProofSize);
            return request;
        }

        /// <summary>Ends the session after a refusal, unless the old connection may yet come back.</summary>
        private static CloseException? FailAttempt(Connection connection, bool isRefusal)
        {
            connection.AbandonAttempt();
            return isRefusal ? connection.Lost : null;
        }

        /// <summary>Begins, continues or ends a connection's interruption. It returns why the session cannot go on, if so.</summary>
        private CloseException? TendOutage(Connection connection)
        {
            if (connection.Key == null && !connection.IsLeaving) return TendRedial(connection);
            connection.AbandonRedial();
            if (connection.Key == null || connection == connections.Current && connections.Released != null)
            {
                connection.AbandonAttempt();
                return connection.Lost;
            }
            SentPackets sent = connection.Link.Sent;
            bool isCutOff = connection.Lost != null || sent.Overdue(Now) > InterruptAfter + 2 * connection.TickInterval;
            if (isCutOff && connection.Outage == null)
            {
                connection.Outage = new Outage(connection.Lost ?? new CloseException(CloseReason.Timeout), core.Clock.Passed, sent.RoundTrip);
                ReportOutage();
            }
            Outage? outage = connection.Outage;
            if (outage == null) return null;
            connection.Link.IsSuspended |= isCutOff;
            if (isCutOff || outage.Attempt != null && outage.HasConnected) return TendAttempt(connection, outage);
            // The old connection has come back, and no request is on its way that would end it.
            connection.AbandonAttempt();
            connection.Outage = null;
            ReportOutage();
            return null;
        }

        /// <summary>Tells the game if the current connection has become interrupted or is no longer, as after a handoff.</summary>
        private void ReportOutage()
        {
            if (connections.Current == null) return;
            (Outage? former, Outage? present) = (reportedOutage, connections.Current.Outage);
            reportedOutage = present;
            if (former == null && present != null) Interrupted.Raise(core.Faults, new Interruption(present.Cause, 0));
            if (former != null && present == null) Resumed.Raise(core.Faults, new Interruption(former.Cause, core.Clock.Passed - former.BeganAt));
        }

        private CloseException? TendAttempt(Connection connection, Outage outage)
        {
            if (outage.Attempt == null)
            {
                if (Now < outage.DialAt) return null;
                connection.Attempts++;
                (outage.DialAt, outage.Pause) = (Now + outage.Pause, Math.Min(2 * outage.Pause, LongestDialPause));
                (outage.HasConnected, outage.AskAt, outage.Deadline) = (false, 0, Now + outage.Patience);
                outage.Attempt = connections.Dialer.Dial(connection.Target);
            }
            Inbox inbox = connections.Inbox;
            connections.Poll(connection, outage.Attempt);
            if (inbox.HasConnected)
            {
                // An answer takes one round trip, which the dial has bounded.
                long dialTime = Now - (outage.Deadline - outage.Patience);
                (outage.HasConnected, outage.Deadline) = (true, Now + Math.Min(outage.Patience, 4 * Nanos.Second + dialTime));
            }
            bool? hasMoved = FindResumeAnswer();
            if (hasMoved == true)
            {
                connection.CloseTransport();
                connection.Link.Resume(Now, outage.Attempt);
                (connection.Lost, connection.Outage, outage.Attempt) = (null, null, null);
                ReportOutage();
                ReadInbox(connection);
                return null;
            }
            if (hasMoved == false)
            {
                // A refusal carries no proof, and may be another server's, so it ends an open connection only once that has timed out.
                outage.Refusals++;
                bool isHopeless = outage.Refusals >= LeastRefusals && connection.Silence(Now) > Nanos.Of(core.Options.Timeout);
                return FailAttempt(connection, isRefusal: true) ?? (isHopeless ? outage.Cause : null);
            }
            // A server that has hung up and cannot be dialled is gone.
            if (inbox.Failure != null)
            {
                return FailAttempt(connection, !outage.HasConnected && connection.WasHungUpOn || inbox.Failure.Reason == CloseReason.Refused);
            }
            if (Now > outage.Deadline)
            {
                outage.Patience *= 2;
                return FailAttempt(connection, isRefusal: false);
            }
            if (!outage.HasConnected || Now < outage.AskAt) return null;
            (outage.AskAt, outage.HasAsked) = (Now + RequestInterval, true);
            outage.Attempt.Send(ResumeRequest(connection.Key!, connection.Attempts));
            return null;
        }

        /// <summary>Whether the server has moved the session, or null if it has not said. Data or acknowledgements stand for a lost yes.</summary>
        private bool? FindResumeAnswer()
        {
            for (int i = 0; i < connections.Inbox.Count; i++)
            {
                ReadOnlySpan<byte> datagram = connections.Inbox[i];
                if ((PacketType)(datagram[0] & 3) is PacketType.Acks or PacketType.Data) return true;
                if (IsResumeAnswer(datagram)) return datagram[1] == 1;
            }
            return null;
        }
    }

    /// <summary>The state of one interruption.</summary>
    internal sealed class Outage
    {
        public readonly CloseException Cause;
        public readonly long BeganAt;
        /// <summary>The new connection that the session has yet to move to. The next starts no sooner than DialAt.</summary>
        public ITransport? Attempt;
        public long DialAt, AskAt, Deadline, Pause = 250 * Nanos.Millisecond;
        /// <summary>How long an attempt has to connect, and at most to be answered. It doubles in case a dial was only slow.</summary>
        public long Patience;
        public bool HasConnected;
        /// <summary>Whether any request has been sent, so that the server may have hung up in order to move the session.</summary>
        public bool HasAsked;
        public int Refusals;

        public Outage(CloseException cause, long beganAt, long roundTrip) =>
            (Cause, BeganAt, Patience) = (cause, beganAt, 2 * Nanos.Second + Math.Min(8 * roundTrip, 2 * Nanos.Second));
    }
}
