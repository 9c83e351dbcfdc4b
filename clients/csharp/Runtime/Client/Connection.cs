using System;
using System.Collections.Generic;

namespace Cellcast
{
    internal enum Phase { Dialling, Greeting, LoggingIn, Loading, Playing }

    /// <summary>One session with one server, which may move from one transport to another.</summary>
    internal sealed class Connection
    {
        public readonly string Target;
        public Link Link;
        /// <summary>The reliable messages that wait for the next Send, and for each the index of its call if that has a rate limit.</summary>
        public readonly ByteQueue Untimed = new();
        public readonly List<int> UntimedCalls = new();
        public Phase Phase;
        public long ConnectedAt, TickInterval;
        /// <summary>The server's number for its map.</summary>
        public ulong Journey;
        public CompleteTicks Complete;
        /// <summary>The binding to the server's schema, and the session's secret, from the challenge on.</summary>
        public Binding? Binding;
        public byte[]? Key;
        /// <summary>Whether the server may be too busy loading to answer.</summary>
        public bool FollowsTravel;
        public bool IsDialled, IsOver, IsLeaving;
        /// <summary>Since when Receive has found the server silent for too long, or null.</summary>
        public long? OverdueAt;

        /// <summary>What it logs in with if it is a handoff's, and that handoff's number.</summary>
        public byte[] Ticket = Array.Empty<byte>();
        public ulong HandoffSerial;
        /// <summary>The position in its stream just after the last HandoffFailed.</summary>
        public long FailureEnd;
        public Inheritance Inherited = new();
        /// <summary>That message of a handoff's second server, while the first has yet to let go.</summary>
        public byte[]? Takeover;
        /// <summary>Why that server has closed meanwhile, which takes effect once its messages have been read.</summary>
        public CloseException? ClosedWith;

        /// <summary>How long the server has said that it waits for the client to resume, or zero.</summary>
        public long ResumeTimeout;
        public uint Attempts;
        /// <summary>Why its transport has ended, or null while that is open.</summary>
        public CloseException? Lost;
        /// <summary>A close that may have overtaken the last calls. It takes effect when it is due, or when the transport ends.</summary>
        public (CloseException Reason, long Due)? AbruptClose;
        public Outage? Outage;
        /// <summary>The further dial that is under way before its challenge, how many it has made, and when the last began.</summary>
        public ITransport? Redial;
        public int Redials;
        public long RedialledAt;

        public Connection(string target, long now)
        {
            Target = target;
            Link = new Link(now);
            ConnectedAt = now;
        }

        /// <summary>Whether nothing more is read from its transport.</summary>
        public bool HasEnded => IsOver || ClosedWith != null;

        /// <summary>Whether the server has ended the transport's connection, other than to move the session.</summary>
        public bool WasHungUpOn => Lost is { IsRemote: true } && Outage is not { HasAsked: true };

        public StreamSender Sender => Link.Bunches.Sender;

        /// <summary>How long the server has given no sign of life. Connecting counts as one.</summary>
        public long Silence(long now) => Math.Min(Link.Silence(now), now - ConnectedAt);

        /// <summary>A copy that lingers to close, so that whoever holds this one finds it over.</summary>
        public Connection Copy() => (Connection)MemberwiseClone();

        /// <summary>Sends a message reliably. A call with a rate limit waits for its timing, and later messages wait behind it.</summary>
        public void Send(ReadOnlySpan<byte> message, int timedCall = Binding.Absent)
        {
            if (UntimedCalls.Count == 0 && timedCall == Binding.Absent)
            {
                Link.SendReliable(message);
                return;
            }
            Untimed.AppendMessage(message);
            UntimedCalls.Add(timedCall);
        }

        public void CloseTransport()
        {
            Link.Transport?.Dispose();
            Link.Transport = null;
        }

        public void AbandonRedial()
        {
            Redial?.Dispose();
            Redial = null;
        }

        public void AbandonAttempt()
        {
            AbandonRedial();
            if (Outage == null) return;
            Outage.Attempt?.Dispose();
            Outage.Attempt = null;
        }

        public void Release()
        {
            AbandonAttempt();
            CloseTransport();
        }
    }
}
