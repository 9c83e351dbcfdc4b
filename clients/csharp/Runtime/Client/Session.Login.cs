using System;

namespace Cellcast
{
    // This file logs in and travels. A login is Hello, Challenge, Login, Welcome, NetSpeed, and Loaded once the map is there.
    internal sealed partial class Session
    {
        private void SendHello(Connection connection)
        {
            if (connection.Phase == Phase.Dialling) (connection.Phase, connection.ConnectedAt) = (Phase.Greeting, Now);
            BitWriter w = core.Start(ClientMessage.Hello);
            w.WriteUInt(Protocol.Version);
            core.Schema.WriteManifest(w);
            connection.Send(w.Bytes);
        }

        private bool HandleChallenge(Connection connection, ref BitReader r)
        {
            ReadOnlySpan<byte> key = r.ReadBytes(Protocol.KeySize);
            ReadOnlySpan<byte> description = r.Remaining == 0 ? default : r.ReadBytes(Binding.MaxDeflated);
            if (!r.IsWhole || key.Length != Protocol.KeySize) return false;
            try
            {
                Binding present = description.IsEmpty ? core.OwnBinding : core.Mirror.Binding;
                connection.Binding = description.SequenceEqual(present.Deflated) ? present : new Binding(core.Schema.Description, description);
            }
            catch (FormatException failure)
            {
                HangUp(connection, CloseReason.Schema, $"cannot adapt to the server's schema: {failure.Message}", failure);
                return true;
            }
            (connection.Key, connection.Phase) = (key.ToArray(), Phase.LoggingIn);
            LogIn(connection);
            return true;
        }

        private void LogIn(Connection connection)
        {
            CloseException? refusal = roster.SendLogin(connection, roster.First);
            if (refusal != null) HangUp(connection, refusal.Reason, refusal.Detail);
        }

        private bool HandleLogin(Connection connection, ServerMessage kind, ref BitReader r, ReadOnlySpan<byte> message)
        {
            const int LongestResume = 3600 * 1000;
            bool isHandoff = connection == connections.Next;
            switch (kind)
            {
                case ServerMessage.ResumeTimeout:
                    connection.ResumeTimeout = r.ReadCount(LongestResume) * Nanos.Millisecond;
                    return r.IsWhole;
                case ServerMessage.Crossing when isHandoff:
                    connection.Inherited.IsCrossing = true;
                    return r.IsWhole;
                case ServerMessage.Inherited when isHandoff:
                    return connection.Inherited.ReadPairs(ref r);
                case ServerMessage.Takeover when isHandoff:
                    return HandleTakeover(connection, message);
                default:
                    return kind == ServerMessage.Welcome && !isHandoff && HandleWelcome(connection, ref r);
            }
        }

        /// <summary>Takes in the server's clock, and returns its map.</summary>
        private static string ReadWelcome(Connection connection, ref BitReader r)
        {
            long tick = (long)r.ReadUInt(long.MaxValue / 2), interval = (long)r.ReadUInt(Nanos.Second);
            connection.Journey = r.ReadUInt(uint.MaxValue);
            if (interval == 0)
            {
                r.Fail();
                return "";
            }
            connection.Link.SyncTick(tick);
            connection.TickInterval = connection.Link.Sent.Interval = interval;
            return r.ReadText(Protocol.MaxMapName);
        }

        private bool HandleWelcome(Connection connection, ref BitReader r)
        {
            string map = ReadWelcome(connection, ref r);
            if (!r.IsWhole) return false;
            connection.Phase = Phase.Loading;
            Adopt(connection.Binding!);
            connections.Send(connection, ClientMessage.NetSpeed, (ulong)core.Options.ByteRate);
            ServerChanged.Raise(core.Faults, default);
            Journey.Start(map);
            AdvanceJourney(connection);
            return true;
        }

        private void Adopt(Binding binding)
        {
            // The calls have other numbers in another version of the schema.
            if (binding != core.Mirror.Binding) connections.ForgetTimings();
            core.Mirror.Adopt(binding);
        }

        private bool HandleTravel(Connection connection, ref BitReader r)
        {
            (long tick, ulong journey) = (connection.Link.ReadTick(ref r), r.ReadUInt(uint.MaxValue));
            (string transition, string map) = (r.ReadText(Protocol.MaxMapName), r.ReadText(Protocol.MaxMapName));
            if (!r.IsWhole) return false;
            connection.Journey = journey;
            core.Mirror.LeaveMap(tick);
            Journey.Start(transition, map);
            AdvanceJourney(connection);
            return true;
        }

        private void AdvanceJourney(Connection connection)
        {
            if (!Journey.IsBusy) return;
            Exception? failure = Journey.Advance();
            if (failure != null)
            {
                HangUp(connection, CloseReason.MapLoad, $"map {Utf8.Quote(Journey.Map)}: {failure.Message}", failure);
            }
            else if (!Journey.IsBusy)
            {
                connection.Phase = Phase.Playing;
                connections.Send(connection, ClientMessage.Loaded, connection.Journey);
            }
        }
    }
}
