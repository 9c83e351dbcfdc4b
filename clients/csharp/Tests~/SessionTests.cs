using System;
using System.IO;
using System.Threading.Tasks;
using Harbour;

namespace Cellcast.Tests
{
    internal static class SessionTests
    {
        // CS-15: a login waits for credentials that take time, asks for them once, and then finishes the task of joining.
        [Test]
        public static void ALoginWaitsForItsCredentials()
        {
            var credentials = new TaskCompletionSource<byte[]>();
            int asked = 0;
            Task<byte[]> Ask(byte[] _)
            {
                asked++;
                return credentials.Task;
            }
            using var voyage = new Voyage(new ClientOptions { Login = { CredentialsAsync = Ask } }, waitsForPawn: false);
            Task<LocalPlayer> joining = voyage.Client.WaitForJoinAsync();
            voyage.Run(120);
            Check.Equal((1, false), (asked, joining.IsCompleted), "the times asked, and whether it has joined");
            credentials.SetResult(new byte[] { 1 });
            voyage.Until("the join", () => joining.IsCompleted);
            Check.True(joining.Result.IsInPlay && asked == 1 && voyage.Client.WaitForJoinAsync().IsCompletedSuccessfully, "a player in play");
        }

        // CS-15: credentials that fail end the login, and the task of joining with it.
        [Test]
        public static void FailedCredentialsEndTheLogin()
        {
            var credentials = new TaskCompletionSource<byte[]>();
            Exception? reported = null;
            var options = new ClientOptions { Login = { CredentialsAsync = _ => credentials.Task }, OnError = failure => reported = failure };
            using var voyage = new Voyage(options, waitsForPawn: false);
            Task joining = voyage.Client.WaitForJoinAsync();
            voyage.Run(60);
            credentials.SetException(new IOException("no backend"));
            voyage.Until("the failure", () => joining.IsCompleted);
            Check.Equal((CloseReason.Refused, "no backend"), ((joining.Exception?.InnerException as CloseException)?.Reason, reported?.Message),
                "the reason and the cause");
        }

        // CS-15: the task of leaving finishes only when the server has had the reliable calls.
        [Test]
        public static void LeavingWaitsForTheCalls()
        {
            using var voyage = new Voyage { Loss = 1 };
            voyage.Client.Call(Net.Buy, new BuyArguments { DX = 1 });
            Task leaving = voyage.Client.DisconnectAsync();
            voyage.Run(30);
            Check.True(!leaving.IsCompleted && voyage.Client.Error != null, "a client that has left, and has yet to deliver its call");
            voyage.Loss = 0;
            voyage.Until("the departure", () => leaving.IsCompleted);
            Check.Equal(1, voyage.Report!["bought"].Integer, "the calls that have run");
        }

        // RESUME-8: a hello that gets no answer is made again on a new connection, which does not prolong the timeout.
        [Test]
        public static void AnUnansweredHelloIsMadeAgain()
        {
            var feed = new Feed { Messages = new(), Acknowledges = false };
            int dials = 0;
            feed.OnDial = _ => feed.Inputs = new[] { new Input { Connection = ++dials } };
            using var client = new Client(Net.Schema, feed);
            long now = 0;
            for (; client.Error == null && now < 20 * Nanos.Second; now += Nanos.Second / 10)
            {
                client.Receive(now);
                client.Send(now);
                feed.Inputs = Array.Empty<Input>();
            }
            Check.True(dials > 1 && feed.Messages.Count == dials && feed.OpenCount == 1, "one hello for each dial, and one open connection");
            Check.Equal((CloseReason.Timeout, 15L), (client.Error?.Reason, now / Nanos.Second), "the reason, and the seconds until it");
        }

        // CS-15: Dispose leaves no task waiting, nor does a call after it.
        [Test]
        public static void DisposeEndsTheWaits()
        {
            var client = new Client(Net.Schema, new Feed());
            Task joining = client.WaitForJoinAsync(), leaving = client.DisconnectAsync();
            client.Dispose();
            Check.True(joining.IsFaulted && leaving.IsCompletedSuccessfully, "both tasks to have finished");
            Check.True(client.DisconnectAsync().IsCompletedSuccessfully && client.WaitForJoinAsync().IsFaulted, "later ones to finish at once");
        }
    }
}
