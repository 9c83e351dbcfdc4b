using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace Cellcast.Tests
{
    /// <summary>A recorded session, from clients/conformance.</summary>
    internal sealed class Recording
    {
        public Recording(string path)
        {
            Json[] lines = File.ReadLines(path).Select(Tree.Parse).ToArray();
            Name = Path.GetFileName(path);
            Net = lines[0]["schema"].Text switch { "game-1.schema.json" => typeof(Game1.Net), "game-2.schema.json" => typeof(Game2.Net),
                _ => typeof(Zone.Net) };
            Frames = lines.Skip(1)
                .Select(frame => (frame, (long)Math.Round(frame["at"].Number * Nanos.Millisecond), frame.List("input").Select(Input.Of).ToArray()))
                .ToArray();
        }

        public string Name { get; }

        public Type Net { get; }

        public (Json Json, long At, Input[] Inputs)[] Frames { get; }

        public static IEnumerable<Recording> All() =>
            Directory.GetFiles(Path.Combine(Program.Vectors, "sessions")).OrderBy(path => path, StringComparer.Ordinal)
                .Select(path => new Recording(path));
    }

    /// <summary>What a transport reports: a datagram, its end, or else that it has connected.</summary>
    internal struct Input
    {
        public int Connection;
        public byte[]? Data;
        public CloseReason Ended;

        public static Input Of(Json json) =>
            new() { Connection = json["conn"].Integer, Data = json.Find("data")?.Bytes(),
            Ended = (CloseReason)(json.Find("disconnected")?.Integer ?? 0) };
    }

    /// <summary>A dialer whose connections get a recording's packets, and acknowledge the client's. It allocates nothing in a frame.</summary>
    internal sealed class Feed : IDialer
    {
        private readonly List<Transport> transports = new();

        public Action<string>? OnDial { get; set; }

        /// <summary>If it is set, it gets each message that the client puts on its stream, with the number of the connection.</summary>
        public List<(int, string)>? Messages { get; set; }

        public bool Acknowledges { get; set; } = true;

        public int OpenCount => transports.Count(transport => !transport.IsDisposed);

        public ITransport Dial(string target)
        {
            transports.Add(new Transport(this, transports.Count + 1));
            OnDial?.Invoke(target);
            return transports[^1];
        }

        /// <summary>Queues a frame's inputs. A connection may be dialled in that same frame.</summary>
        public Input[] Inputs { get; set; } = Array.Empty<Input>();

        /// <summary>What the client has sent in one session.</summary>
        private sealed class Outflow
        {
            public readonly ByteQueue Stream = new();
            public long Sent, Acknowledged, Read;
            public Transport? Carrier;
        }

        private sealed class Transport : ITransport
        {
            private readonly Feed feed;
            private readonly int number;
            private readonly BitWriter acks = new();
            private Outflow? outflow;

            public Transport(Feed feed, int number) => (this.feed, this.number) = (feed, number);

            public bool IsDisposed { get; private set; }

            public void Receive(TimeSpan now, Inbox inbox)
            {
                Check.True(!IsDisposed, "no use of a transport after its Dispose");
                if (feed.Acknowledges && outflow?.Carrier == this && outflow.Sent > outflow.Acknowledged)
                {
                    outflow.Acknowledged = outflow.Sent;
                    acks.Reset();
                    acks.WriteBits((ulong)PacketType.Acks, 2);
                    acks.WriteBool(true);
                    acks.WriteBits((ulong)outflow.Sent, 16);
                    acks.WriteBool(true);
                    acks.WriteUInt((ulong)Math.Min(outflow.Sent - 1, 255));
                    acks.WriteBool(true);
                    inbox.Add(acks.Bytes);
                }
                foreach (Input input in feed.Inputs)
                {
                    if (input.Connection != number) continue;
                    if (input.Data != null) inbox.Add(input.Data);
                    else if (input.Ended != CloseReason.None) inbox.Disconnect(new CloseException(input.Ended));
                    else inbox.Connect();
                }
            }

            public void Send(ReadOnlySpan<byte> datagram)
            {
                const byte Resume = 0x0c;
                outflow ??= datagram[0] == Resume ? feed.transports.Last(static other => other.outflow != null).outflow! : new Outflow();
                if ((PacketType)(datagram[0] & 3) != PacketType.Data) return;
                outflow.Sent++;
                outflow.Carrier = this;
                if (feed.Messages != null) ReadMessages(datagram, outflow, feed.Messages);
            }

            public void Dispose() => IsDisposed = true;

            /// <summary>Dissects a client's packet as docs/protocol.md describes it. A feed loses nothing, so the stream has no gaps.</summary>
            private void ReadMessages(ReadOnlySpan<byte> datagram, Outflow flow, List<(int, string)> messages)
            {
                var r = new BitReader(datagram);
                r.ReadBits(2);
                if (r.ReadBool())
                {
                    r.ReadBits(16);
                    r.ReadBits(r.ReadBool() ? 12 : 1);
                    int count = r.ReadCount(255);
                    for (int left = r.ReadBool() ? 0 : count + 1; left > 0; left--) r.ReadBits(r.ReadBool() ? 0 : 1);
                }
                r.ReadBits(16);
                while (r.ReadBool())
                {
                    ulong kind = r.ReadBits(2);
                    long offset = (long)r.ReadBits(kind < 2 ? 24 : kind == 3 ? 20 : 0);
                    ReadOnlySpan<byte> data = r.ReadBytes(Protocol.MaxDatagram);
                    if (kind == 0 && !data.IsEmpty && offset + data.Length > flow.Stream.End)
                    {
                        flow.Stream.Append(data[(int)(flow.Stream.End - offset)..]);
                    }
                }
                Check.True(r.IsWhole, "a well-formed packet");
                for (int size = 1; size > 0; flow.Read += size)
                {
                    size = flow.Stream.FindMessage(flow.Read, out ReadOnlySpan<byte> message);
                    if (size > 0) messages.Add((number, Tree.Hex(message)));
                }
            }
        }
    }
}
