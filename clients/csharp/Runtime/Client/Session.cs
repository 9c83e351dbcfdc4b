using System;

namespace Cellcast
{
    /// <summary>Takes the client from server to server. This file reads the connections, and ends them.</summary>
    internal sealed partial class Session
    {
        // Calls stop at MaxBacklog. The answers to a server's control messages cannot, and close the connection at this many times that.
        private const int OverflowFactor = 4;
        // How long the client goes on reading after an abrupt close.
        private const long StragglerWait = 250 * Nanos.Millisecond;

        private readonly Core core;
        private readonly Connections connections;
        private readonly Roster roster;
        private readonly Calls calls;
        private readonly Requests requests;
        private readonly Packet packet = new();
        // What the game has asked for, to be done in the next Receive: to leave, and with a target to dial.
        private (bool Leaves, string? Target) wanted;
        private bool isShutDown;

        public Session(Core core, Connections connections, Roster roster, Calls calls, Requests requests)
        {
            this.core = core;
            this.connections = connections;
            this.roster = roster;
            this.calls = calls;
            this.requests = requests;
            Journey = new Journey(core);
        }

        public Journey Journey { get; }

        public Hooks<ServerChange> ServerChanged { get; } = new();

        public Hooks<CloseException> Disconnected { get; } = new();

        /// <summary>Whether the game has asked to leave the present server, and the client has yet to start.</summary>
        public bool WantsToLeave => wanted.Leaves && !isShutDown;

        private long Now => core.Clock.Elapsed;

        public void Leave(string? nextTarget) => wanted = (true, nextTarget);

        public void Receive()
        {
            CloseException? before = connections.Error;
            // A client whose calls may yet have to go to another server leaves when the handoff has ended.
            if (wanted.Leaves && !(connections.HasCalled && connections.MayBeReleased))
            {
                string? target = wanted.Target;
                wanted = default;
                if (connections.Current != null) HangUp(connections.Current, CloseReason.Left);
                if (target != null) connections.Dial(target);
            }
            if (connections.Current != null) Receive(connections.Current);
            if (connections.Next != null) Receive(connections.Next);
            for (int i = connections.Leaving.Count - 1; i >= 0; i--)
            {
                if (HasLeft(connections.Leaving[i])) connections.Leaving.RemoveAt(i);
            }
            requests.Expire();
            if (connections.Error != null && connections.Error != before) Disconnected.Raise(core.Faults, connections.Error);
        }

        /// <summary>Sends what the server may still lack, and ends the connection without waiting for it.</summary>
        public void ShutDown()
        {
            isShutDown = true;
            if (connections.Current != null) HangUp(connections.Current, CloseReason.Left);
            connections.AbortLeaving();
        }

        private void Receive(Connection connection)
        {
            if (connection.IsOver) return;
            if (!connection.IsDialled) connections.Dial(connection);
            if (connection.Takeover != null) AwaitRelease(connection);
            if (!connection.HasEnded && connection.Link.Transport != null)
            {
                connections.Poll(connection, connection.Link.Transport);
                if (connections.Inbox.HasConnected && connection.Phase == Phase.Dialling) SendHello(connection);
                ReadInbox(connection);
            }
            if (connection.HasEnded) return;
            CloseException? lost = TendOutage(connection);
            if (lost != null) EndByServer(connection, lost);
            if (!connection.HasEnded) Check(connection);
        }

        /// <summary>Reads the packets that have been polled, and then notes the loss of their transport, if any.</summary>
        private void ReadInbox(Connection connection)
        {
            Inbox inbox = connections.Inbox;
            for (int i = 0; i < inbox.Count && !connection.HasEnded; i++) ReadPacket(connection, inbox[i]);
            if (connection.AbruptClose is { } close && !connection.HasEnded && !connection.IsLeaving && (inbox.Failure != null || Now >= close.Due))
            {
                EndByServer(connection, close.Reason);
            }
            if (connection.HasEnded || inbox.Failure == null) return;
            connection.CloseTransport();
            connection.Lost = inbox.Failure;
        }

        private void ReadPacket(Connection connection, ReadOnlySpan<byte> datagram)
        {
            if (connection.Attempts > 0 && IsResumeAnswer(datagram)) return;
            // The state of a handoff's second server means nothing until the client has switched to it.
            connection.Link.RefusesState = connection == connections.Next;
            if (!connection.Link.Receive(Now, datagram, packet)) core.BadPackets++;
            else if (connection.IsLeaving) connection.IsOver = packet.Closed != null;
            else if (packet.Closed != null && packet.IsAbrupt) connection.AbruptClose ??= (packet.Closed, Now + StragglerWait);
            else if (packet.Closed != null) EndByServer(connection, packet.Closed);
            else ApplyPacket(connection, datagram);
        }

        private void ApplyPacket(Connection connection, ReadOnlySpan<byte> datagram)
        {
            connection.Complete.Begin(packet, connection.TickInterval);
            if (packet.StateLength > 0 &&
                (connection.Phase != Phase.Playing || !core.Mirror.ApplyState(packet.Tick, datagram[^packet.StateLength..])))
            {
                Refuse(connection, "malformed state");
                return;
            }
            connection.Complete.End(core.Mirror.Flags);
            ReadStreams(connection);
            // The unfinished message may be a record.
            if (connection.Link.Bunches.HasUnread) connection.Complete.NoteRecord();
            foreach (Bunch bunch in packet.Bunches)
            {
                if (connection.IsOver || connection.Phase != Phase.Playing) return;
                if (!HandleUnreliable(connection, bunch.Whole ?? datagram.Slice(bunch.Start, bunch.Length))) core.BadPackets++;
            }
        }

        private void ReadStreams(Connection connection)
        {
            if (connection != connections.Next) ReadStream(connection, connection.Link.Bunches.Bulk);
            ReadStream(connection, connection.Link.Bunches.Messages);
        }

        private void ReadStream(Connection connection, StreamReceiver stream)
        {
            while (!connection.IsOver && connection.Takeover == null)
            {
                if (!stream.TryTake(out ReadOnlySpan<byte> message) || !message.IsEmpty && !Handle(connection, message))
                {
                    Refuse(connection, "malformed message");
                }
                if (message.IsEmpty) return;
            }
        }

        /// <summary>Ends a connection whose server is silent or does not read, and otherwise lets the client's own work go on.</summary>
        private void Check(Connection connection)
        {
            bool mayBeLoading = connection.Phase is Phase.LoggingIn or Phase.Loading ||
                connection.Phase < Phase.Playing && connection.FollowsTravel || Journey.IsBusy;
            long timeout = Math.Max(Nanos.Of(core.Options.Timeout), mayBeLoading ? Nanos.Of(core.Options.LoadingTimeout) : 0);
            if (connection.Phase == Phase.Playing) timeout = Math.Max(timeout, connection.ResumeTimeout);
            // After this process stalls, a server in the same one must get a turn before it is judged.
            connection.OverdueAt = connection.Silence(Now) > timeout ? connection.OverdueAt ?? Now : null;
            bool hasTimedOut = Now - connection.OverdueAt > connection.TickInterval;
            if (hasTimedOut && connection.Lost != null) EndByServer(connection, connection.Lost);
            else if (connection.Sender.Backlog / OverflowFactor > core.Options.MaxBacklog)
            {
                HangUp(connection, CloseReason.Overflow, "the server does not read what it is sent");
            }
            else if (hasTimedOut) HangUp(connection, CloseReason.Timeout);
            if (!connection.HasEnded && roster.First.AwaitedCredentials?.Connection == connection) LogIn(connection);
            if (connection.HasEnded || connection != connections.Current) return;
            AdvanceJourney(connection);
            roster.Settle();
        }

        /// <summary>Reads a leaving connection's acknowledgements, and releases it once it is done.</summary>
        private bool HasLeft(Connection connection)
        {
            if (connection.Link.Transport != null)
            {
                connections.Poll(connection, connection.Link.Transport);
                ReadInbox(connection);
            }
            bool isDone = connection.IsOver || connection.WasHungUpOn || connection.Link.IsFinished(Now) || TendOutage(connection) != null;
            if (isDone) connection.Release();
            return isDone;
        }

        private void HangUp(Connection connection, CloseReason reason, string message = "", Exception? cause = null)
        {
            connections.StartClose(connection, reason, message);
            End(connection, new CloseException(reason, message, cause: cause));
        }

        /// <summary>Ends a connection whose server has sent what the client cannot take.</summary>
        private void Refuse(Connection connection, string what)
        {
            if (core.Mirror.HasOverflowed) HangUp(connection, CloseReason.Overflow, "the actors take more than the client's MaxStateBytes");
            else HangUp(connection, CloseReason.Protocol, what);
        }

        /// <summary>Handles a connection that the server or the transport ended.</summary>
        private void EndByServer(Connection connection, CloseException reason)
        {
            connection.Release();
            if (connection.Takeover != null && reason.IsRemote)
            {
                connection.ClosedWith = reason;
                return;
            }
            connection.IsOver = true;
            bool travels = connection == connections.Current && reason.Reason == CloseReason.Travel;
            End(connection, reason);
            if (travels) connections.Dial(reason.Detail.Length > 0 ? reason.Detail : connection.Target).FollowsTravel = true;
        }

        private void End(Connection connection, CloseException reason)
        {
            if (connection == connections.Next)
            {
                FailHandoff(connection, reason);
            }
            else if (connections.Next == null || reason.Reason is not (CloseReason.Handoff or CloseReason.Timeout or CloseReason.Transport))
            {
                ForgetServer(reason);
            }
            else if (connections.Released == null)
            {
                // The next server may well take over, so the world stays as it is until that is known.
                connections.HoldCalls(connection, connection.Sender.Sent).IsInDoubt = true;
            }
        }

        private void ForgetServer(CloseException reason)
        {
            connections.AbandonHandoff();
            (connections.Current, connections.Released, connections.Error) = (null, null, reason);
            reportedOutage = null;
            Journey.Start();
            roster.UnseatFrom(0, reason);
            requests.FailAll(reason);
            core.Mirror.Clear();
        }
    }
}
