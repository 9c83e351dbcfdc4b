using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

namespace Cellcast.Tests
{
    internal static class VectorTests
    {
        // CS-1: numbers, ids and bytes have the bits that Go gives them.
        [Test]
        public static void Bits()
        {
            foreach (Json vector in Tree.Vector("bits.json")["cases"].Elements)
            {
                string form = vector["form"].Text, value = vector["value"].Text;
                var w = new BitWriter();
                var r = new BitReader(vector["bytes"].Bytes());
                if (form == "uint") w.WriteUInt(vector["value"].Id());
                else if (form == "id") w.WriteId(vector["value"].Id());
                else w.WriteBytes(vector["value"].Bytes());
                Check.Equal((vector["bits"].Integer, vector["bytes"].Text), (w.Length, Tree.Hex(w.Bytes)), $"{form} {value}");
                Check.Equal(value, form == "bytes" ? Tree.Hex(r.ReadBytes(int.MaxValue)) : $"{(form == "id" ? r.ReadId() : r.ReadUInt())}", form);
            }
        }

        // CS-1: generated bindings send Go's manifest.
        [Test]
        public static void Manifests()
        {
            var schemas = new Dictionary<string, Schema>
            {
                ["game-1.schema.json"] = Game1.Net.Schema, ["game-2.schema.json"] = Game2.Net.Schema, ["values.schema.json"] = Kinds.Net.Schema,
            };
            foreach (Json vector in Tree.Vector("manifests.json")["schemas"].Elements)
            {
                var w = new BitWriter();
                schemas[vector["schema"].Text].WriteManifest(w);
                Check.Equal(vector["bytes"].Text, Tree.Hex(w.Bytes), vector["schema"].Text);
            }
        }

        // CS-1: every type and tag is encoded, decoded and refused as in Go.
        [Test]
        public static void EveryKindOfValue()
        {
            Json vectors = Tree.Vector("values.json");
            var handles = Values.HandlesIn<CallHandle>(typeof(Kinds.Net)).ToDictionary(pair => pair.Handle.Name);
            foreach (string list in new[] { "cases", "refused", "malformed" })
            {
                Check.True(vectors[list].Elements.Count > 0, list);
                foreach (Json vector in vectors[list].Elements)
                {
                    (CallHandle handle, Type[] types) = handles[vector["call"].Text];
                    Values.Invoke(typeof(VectorTests), nameof(CheckValue), types, Kinds.Net.Schema.Description.Calls[handle.Index], vector, list);
                }
            }
        }

        public static void CheckValue<T>(ItemDescription call, Json vector, string list) where T : struct, IValue
        {
            World world = new Core(Kinds.Net.Schema, new ClientOptions()).World;
            var codec = new ArgumentCodec(call.Layout, world);
            string about = $"{list}: {vector["about"].Text}";
            if (list == "malformed")
            {
                Check.True(!codec.TryDecode(vector["bytes"].Bytes(), out T _), $"no value from {about}");
                return;
            }
            string? refusal = codec.Encode(Values.FromJson<T>(call.Type, vector["value"], id => Invent(world, id)), out ReadOnlySpan<byte> bytes);
            Check.Equal(list == "refused", refusal != null, $"whether {about} is refused ({refusal})");
            if (refusal != null) return;
            Check.Equal(vector["bytes"].Text, Tree.Hex(bytes), about);
            Check.True(codec.TryDecode(vector["bytes"].Bytes(), out T decoded), $"a value from {about}");
            Check.Same(Tree.Of(vector["decoded"]), Values.ToTree(call.Type, decoded), about);
        }

        // CS-1: a refusal names the field. An unset custom field is refused here, since the server would drop the call.
        [Test]
        public static void RefusalsNameTheField()
        {
            var codec = new ArgumentCodec(Game1.Net.Schema.Description.Calls[Game1.Net.Echo.Index].Layout, null);
            var echo = default(Game1.EchoArguments);
            Check.Contains(codec.Encode(echo, out _) ?? "", "\"Colour\" has not been set with Encoded.Of");
            (echo.Colour, echo.Path) = (new Encoded(new byte[3]), new[] { double.NaN });
            Check.Contains(codec.Encode(echo, out _) ?? "", "an element of \"Path\" does not fit");
        }

        [Test]
        public static void ValuesPrintTheirContents()
        {
            Map<string, Encoded> map = new Dictionary<string, Encoded> { ["red"] = new Encoded(new byte[] { 255, 0 }) };
            Check.Equal("{[red, FF-00]}", map.ToString(), "a map of custom values");
        }

        // CS-1, RLB-1: a link's first packets may straddle a wrap of the tick's bits, and come out of order.
        [Test]
        public static void ALatePacketFromBeforeAWrap()
        {
            var link = new Link(0);
            foreach ((ulong sequence, ulong low) in new[] { (2UL, 12UL), (1UL, (1UL << 24) - 13) })
            {
                var w = new BitWriter();
                w.WriteBits((ulong)PacketType.Data, 3);
                w.WriteBits(sequence, 17);
                w.WriteBits(low, 26);
                Check.True(link.Receive(0, w.Bytes.ToArray(), new Packet()), "to read the packet");
            }
            Check.Equal(12, link.NewestTick, "the newest tick");
        }

        // CS-1: a server's packets are read as Go wrote them, and malformed ones change nothing.
        [Test]
        public static void Packets()
        {
            Json vectors = Tree.Vector("packets.json");
            var packet = new Packet();
            foreach (Json vector in vectors["malformed"].Elements)
            {
                var link = new Link(0);
                Check.True(!link.Receive(0, vector["bytes"].Bytes(), packet) && link.NewestTick == 0, $"no effect from {vector["about"].Text}");
            }
            foreach (Json vector in vectors["cases"].Elements.Where(vector => vector["from"].Text == "server" &&
                vector["packet"]["type"].Integer != 0))
            {
                Json fields = vector["packet"];
                var link = new Link(0);
                while (link.Sent.Next <= (fields.Find("acks")?["newest"].Integer ?? 0)) link.Send(link.Sent.Next * Nanos.Second);
                byte[] bytes = vector["bytes"].Bytes();
                string about = vector["about"].Text, state = fields.Find("state")?.Text ?? "";
                Check.True(link.Receive(link.Sent.Next * Nanos.Second, bytes, packet), $"to read {about}");
                Check.Equal(fields.Find("acks")?["newest"].Integer ?? 0, link.Sent.Answered, about);
                Check.Equal(fields.Find("sequence")?.Integer ?? 0, packet.Sequence, about);
                Check.Equal(fields.Find("tick")?["low"].Integer ?? 0, packet.Tick, about);
                Check.Equal((fields.Find("reason")?.Integer, fields.Find("message")?.Text), ((int?)packet.Closed?.Reason, packet.Closed?.Detail),
                    about);
                // A new link lacks the packets that dependent state builds on.
                Check.Equal(fields.Find("dependency") == null
                    ? (state, false)
                    : ("", true), (Tree.Hex(bytes.AsSpan(bytes.Length - packet.StateLength)), packet.IsRefused), about);
            }
        }

        // CS-1, CS-8: both ciphers seal and open netcode's packets, and refuse forged, repeated and malformed ones.
        [Test]
        public static void Netcode()
        {
            Json vectors = Tree.Vector("netcode.json");
            byte[] bytes = vectors["token"]["bytes"].Bytes(), buffer = new byte[NetcodeChannel.MaxPacket];
            var token = new ConnectToken(bytes);
            Check.Equal(vectors["request"].Text, Tree.Hex(token.Request), "the request");
            Check.Same(Tree.Of(vectors["token"]["addresses"]), token.Addresses.Select(address => (object?)address.ToString()).ToList(),
                "the addresses");
            foreach (Json vector in vectors["malformedTokens"].Elements)
            {
                var changed = (byte[])bytes.Clone();
                changed[vector["offset"].Integer] = (byte)vector["byte"].Integer;
                Check.Throws<FormatException>(() => _ = new ConnectToken(changed), vector["about"].Text);
            }
            foreach (Func<byte[], ICipher> cipher in new Func<byte[], ICipher>[] { Ciphers.Default, Ciphers.Sodium })
            {
                using var opener = new NetcodeChannel(token, cipher, 0);
                foreach (Json vector in vectors["packets"].Elements)
                {
                    using var sealer = new NetcodeChannel(token, cipher, vector["sequence"].Id());
                    var kind = (NetcodeKind)vector["kind"].Integer;
                    bool isOwn = vector["from"].Text == "client";
                    int length = isOwn ? sealer.Seal(kind, vector["body"].Bytes(), buffer) : opener.Open(vector["bytes"].Bytes(), buffer, out kind);
                    Check.Equal((vector["kind"].Integer, vector[isOwn ? "bytes" : "body"].Text), ((int)kind, Tree.Hex(buffer.AsSpan(0, length))),
                        "a packet");
                }
                foreach (Json vector in vectors["refused"].Elements)
                {
                    Check.True(opener.Open(vector["bytes"].Bytes(), buffer, out _) < 0, $"to drop {vector["about"].Text}");
                }
            }
            using ICipher chosen = Ciphers.Default(token.ClientKey);
            Check.Equal(Program.IsMono ? "SodiumCipher" : "DotNetCipher", chosen.GetType().Name, "the default cipher");
        }

        // CS-1: in each recorded session, the client has the Go client's events and world in every frame, and sends its messages.
        [Test]
        public static void Sessions()
        {
            List<Recording> recordings = Recording.All().ToList();
            Check.True(recordings.Count > 0, "some sessions");
            recordings.ForEach(Replay);
        }

        // CS-1: the numbers of a description are rounded correctly on every runtime.
        [Test]
        public static void DecimalsAreExact()
        {
            var known = new Dictionary<string, long>
            {
                ["0.1"] = 0x3FB999999999999A, ["6.283185307179586"] = 0x401921FB54442D18, ["5e-324"] = 1,
                    ["2.2250738585072011e-308"] = 0x000FFFFFFFFFFFFF,
                ["9007199254740993"] = 0x4340000000000000, ["9007199254740995"] = 0x4340000000000002,
                    ["1.7976931348623157E+308"] = 0x7FEFFFFFFFFFFFFF,
                ["1e23"] = 0x44B52D02C7E14AF6, ["-0"] = long.MinValue, ["1e-400"] = 0,
            };
            foreach ((string text, long bits) in known) Check.Equal(bits, BitConverter.DoubleToInt64Bits(Decimals.ToDouble(text)), text);
            foreach (string text in new[] { "", "-", "1e", "1e309", "1e99999999999", "1.2.3", new string('1', 33) })
            {
                Check.Throws<FormatException>(() => Decimals.ToDouble(text), text);
            }
        }

        private static void Replay(Recording recording)
        {
            var feed = new Feed { Messages = new List<(int, string)>() };
            var observer = new Observer(recording.Net, feed);
            feed.OnDial = target => observer.Note("dial", new Members { ["target"] = target });
            observer.Watch();
            var world = new Members();
            foreach ((Json frame, long at, Input[] inputs) in recording.Frames)
            {
                string where = $"{recording.Name} at {at / Nanos.Millisecond} ms";
                feed.Inputs = inputs;
                observer.Client.Receive(at);
                foreach (Json action in frame.List("do")) observer.Do(action);
                observer.Client.Send(at);
                Check.Same(frame.List("events").Select(Tree.Of).ToList(), observer.Events, $"the events of {where}");
                observer.Events.Clear();
                if (frame.Find("world") != null) Tree.Patch(world, frame["world"]);
                Check.Equal(null, observer.DifferenceFrom(world), $"the world of {where}");
            }
            var sent = recording.Frames.SelectMany(frame => frame.Json.List("sent"))
                .Select(message => (message["conn"].Integer, message["message"].Text));
            Check.Equal(string.Join("\n", sent), string.Join("\n", feed.Messages), $"the messages of {recording.Name}");
            observer.Dispose();
            Check.Equal(0, feed.OpenCount, $"the transports left open after {recording.Name}");
        }

        /// <summary>Puts an entity with any id into a world, as no record can for every id.</summary>
        private static Entity Invent(World world, ulong id)
        {
            var byId = (Dictionary<ulong, Replica>)typeof(Mirror)
                .GetField("byId", BindingFlags.Instance | BindingFlags.NonPublic)!.GetValue(world.Mirror)!;
            if (id != 0) byId.TryAdd(id, new Replica(world) { Id = id, Serial = 1 });
            return world.Find(id);
        }
    }
}
