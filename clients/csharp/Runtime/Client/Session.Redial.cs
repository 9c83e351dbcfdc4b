using System;

namespace Cellcast
{
    // Until its challenge has come, a connection has no session to resume, and nothing to lose by starting afresh. So one that is
    // stuck, as after a change of address, dials again. It still listens on the old transport until the new one connects.
    internal sealed partial class Session
    {
        private const long RedialPatience = 2 * Nanos.Second, RedialPause = 250 * Nanos.Millisecond;
        // How overdue an acknowledgement is when a connection that has said hello counts as stuck.
        private const long UnansweredHello = Nanos.Second;

        /// <summary>TendOutage for a connection that has no challenge yet.</summary>
        private CloseException? TendRedial(Connection connection)
        {
            // The dial has failed, or the server has turned the connection away.
            if (connection.Lost != null && (connection.Phase == Phase.Dialling || connection.Lost.IsRemote)) return connection.Lost;
            if (IsStuck(connection))
            {
                connection.AbandonRedial();
                (connection.Redial, connection.RedialledAt) = (connections.Dialer.Dial(connection.Target), Now);
                connection.Redials++;
            }
            if (connection.Redial == null) return null;
            connections.Poll(connection, connection.Redial);
            CloseException? failure = connections.Inbox.Failure;
            if (failure != null)
            {
                connection.AbandonRedial();
                // If the dial has worked, the network has cut this connection too, and another may last.
                return connections.Inbox.HasConnected && !failure.IsRemote ? null : connection.Lost;
            }
            if (connections.Inbox.HasConnected) StartAfresh(connection);
            return null;
        }

        /// <summary>Whether it is time for another dial. Each wait is twice the last, in case the path is only slow.</summary>
        private bool IsStuck(Connection connection)
        {
            long waited = (Now - Math.Max(connection.RedialledAt, connection.ConnectedAt)) >> connection.Redials;
            // A dial also fetches a token.
            if (connection.Phase == Phase.Dialling) return waited > 2 * RedialPatience;
            if (connection.Lost == null) return waited > RedialPatience && connection.Link.Sent.Overdue(Now) > UnansweredHello;
            return waited > (connection.Redial == null ? RedialPause : RedialPatience);
        }

        /// <summary>Puts a connection on the transport of its redial, with a new link.</summary>
        private void StartAfresh(Connection connection)
        {
            if (connection.Phase != Phase.Dialling)
            {
                // A server that was only slow need not keep a place for the old connection.
                connection.Link.Close(Now, CloseReason.Left, "");
                connection.Link.Abort(Now);
            }
            connection.CloseTransport();
            // The silence goes on, so that a server which takes connections and answers none still times out.
            connection.Link = new Link(Now - connection.Silence(Now)) { Transport = connection.Redial };
            (connection.Redial, connection.Lost) = (null, null);
            SendHello(connection);
        }
    }
}
