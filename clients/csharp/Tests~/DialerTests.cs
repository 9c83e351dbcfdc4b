using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;

namespace Cellcast.Tests
{
    internal static class DialerTests
    {
        // CS-8: with no cipher, connecting fails before any request, with a message that says what to install.
        // .ci/csharp runs this on Mono, with libsodium hidden.
        public static void SaysWhatToInstall()
        {
            using var issuer = new Issuer("500 Oops");
            CloseException failure = FailureOf(new UdpDialer(issuer.Url));
            Check.Contains(failure.Message, "Install libsodium");
            Check.Equal((CloseReason.Transport, 0), (failure.Reason, issuer.Requests.Count), "the reason, and the requests");
        }

        // CS-9: neither a server's target nor a redirect takes the dialer's headers to an origin that it does not trust.
        [Test]
        public static void OnlyTrustedOriginsAreAsked()
        {
            using var other = new Issuer("403 Forbidden", "not\ntoday");
            using var issuer = new Issuer($"302 Found\r\nLocation: {other.Url}");
            var dialer = new UdpDialer(issuer.Url) { Headers = { ["Authorization"] = "secret" } };
            Check.Contains(FailureOf(dialer, other.Url).Message, "TrustedOrigins");
            Check.Contains(FailureOf(dialer).Message, "TrustedOrigins");
            Check.Equal((1, 0), (issuer.Requests.Count, other.Requests.Count), "the requests");

            dialer.TrustedOrigins.Add(new Uri(other.Url));
            CloseException refusal = FailureOf(dialer);
            Check.Equal((CloseReason.Refused, "not\ntoday", true), (refusal.Reason, refusal.Detail, refusal.IsRemote), "the refusal");
            Check.True(!refusal.Message.Contains('\n'), "a peer's text to be quoted");
            Check.Contains(other.Requests.Single(), "Authorization: secret");
        }

        // CS-9: an answer that is not a token or a ticket ends the dial with an error that names the fix.
        [Test]
        public static void WrongAnswersAreExplained()
        {
            using var issuer = new Issuer("200 OK", "<html>");
            Check.Contains(FailureOf(new UdpDialer(issuer.Url)).Message, "TokenHandler");
            Check.Contains(FailureOf(new WebSocketDialer(issuer.Url)).Message, "not from a web listener");
        }

        // CS-9: a game's own sockets and tokens are all that a dial uses, and it tries each address until its time is up.
        [Test]
        public static void SocketsCanBeReplaced()
        {
            var sockets = new List<SilentSocket>();
            var dialer = new UdpDialer("http://localhost/unused")
            {
                Token = (_, _) => Task.FromResult(Tree.Vector("netcode.json")["token"]["bytes"].Bytes()),
                OpenSocket = _ =>
                {
                    sockets.Add(new SilentSocket());
                    return sockets[^1];
                },
            };
            using var client = new Client(Game1.Net.Schema, dialer);
            TimeSpan now = TimeSpan.Zero;
            for (; client.Error == null; now += TimeSpan.FromMilliseconds(50)) client.Receive(now);
            // The token has two addresses, and a dial that has had no answer for 4 s is joined by a second.
            Check.Equal((CloseReason.Timeout, 10, 4), (client.Error.Reason, (int)now.TotalSeconds, sockets.Count),
                "the reason, the seconds and the sockets");
            Check.True(sockets.All(socket => socket.IsDisposed), "every socket to be closed");
            Check.Equal("1078 1078 1078 1078 361 361 359", string.Join(" ", sockets[0].Lengths.Take(7)), "a request, and in the end its pieces");
        }

        // CS-9: a dial's timeout follows .NET's convention.
        [Test]
        public static void ATimeoutMayBeInfinite()
        {
            var dialer = new UdpDialer("http://localhost/unused") { Token = (_, _) => new TaskCompletionSource<byte[]>().Task };
            Check.Throws<ArgumentOutOfRangeException>(() => dialer.Timeout = TimeSpan.Zero, "no time");
            dialer.Timeout = Timeout.InfiniteTimeSpan;
            using ITransport transport = dialer.Dial("");
            var inbox = new Inbox();
            for (int second = 0; second < 100; second++) transport.Receive(TimeSpan.FromSeconds(second), inbox);
            Check.Equal(null, inbox.Failure, "the dial's failure");
        }

        // CS-9: a dial times out whatever the origin of the game's time, even the year 1.
        [Test]
        public static void TimeMayHaveAnyOrigin()
        {
            var dialer = new UdpDialer("http://localhost/unused") { Token = (_, _) => new TaskCompletionSource<byte[]>().Task };
            using var client = new Client(Game1.Net.Schema, dialer);
            for (int second = 0; second < 12; second++) client.Receive(new TimeSpan(DateTime.UnixEpoch.AddSeconds(second).Ticks));
            Check.Equal(CloseReason.Timeout, client.Error?.Reason, "the reason");
        }

        /// <summary>Waits for a dial to fail. The dial's own time stands still, so that a slow machine cannot time it out.</summary>
        private static CloseException FailureOf(Dialer dialer, string target = "")
        {
            using ITransport transport = dialer.Dial(target);
            var inbox = new Inbox();
            for (var watch = Stopwatch.StartNew(); inbox.Failure == null; Thread.Sleep(1))
            {
                Check.True(watch.Elapsed < LiveTests.Patience, "the dial to fail");
                transport.Receive(TimeSpan.Zero, inbox);
            }
            return inbox.Failure;
        }

        private sealed class SilentSocket : ISocket
        {
            public List<int> Lengths { get; } = new();

            public bool IsDisposed { get; private set; }

            public bool IsOpen => true;

            public int Receive(byte[] buffer) => 0;

            public void Send(byte[] buffer, int length) => Lengths.Add(length);

            public void Dispose() => IsDisposed = true;
        }

        /// <summary>An HTTP server on loopback that gives every request one answer.</summary>
        private sealed class Issuer : IDisposable
        {
            private readonly TcpListener listener = new(IPAddress.Loopback, 0);

            public Issuer(string status, string body = "")
            {
                listener.Start();
                _ = Task.Run(() => ServeAsync($"HTTP/1.1 {status}\r\nContent-Length: {body.Length}\r\nConnection: close\r\n\r\n{body}"));
            }

            public string Url => $"http://{listener.LocalEndpoint}/";

            public List<string> Requests { get; } = new();

            public void Dispose() => listener.Stop();

            private async Task ServeAsync(string answer)
            {
                // Stopping the listener ends this with an exception.
                while (true)
                {
                    using TcpClient peer = await listener.AcceptTcpClientAsync();
                    using var reader = new StreamReader(peer.GetStream());
                    string request = "";
                    for (string? line = reader.ReadLine(); !string.IsNullOrEmpty(line); line = reader.ReadLine()) request += line + "\n";
                    Requests.Add(request);
                    peer.GetStream().Write(Utf8.Encode(answer));
                }
            }
        }
    }
}
