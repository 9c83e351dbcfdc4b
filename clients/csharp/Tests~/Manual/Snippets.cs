using System;
using System.Collections.Generic;
using System.IO;
using System.Threading.Tasks;
using Game1;

namespace Cellcast.Tests
{
    /// <summary>The code that docs/csharp.md shows for the conformance game. It is compiled, so that it stays true.</summary>
    internal static class Snippets
    {
        public static void ReadTheWorld(Client client, Dictionary<Entity, string> labels)
        {
            client.World.Spawned += entity => labels[entity] = entity.TryGet(Net.Name, out Name name) ? name.Text : "";
            client.World.Despawned += gone => labels.Remove(gone.Entity);
            client.World.Of(Net.Stats).Changed += change =>
            {
                if (change.New.HP < change.Old.HP) Console.WriteLine($"{change.Entity} is hurt.");
            };
            client.World.OnItem(Net.BagStacks, stack => Console.WriteLine(stack.IsRemoved ? $"Lost {stack.Old}" : $"Has {stack.New}"));

            foreach ((Entity entity, Position position) in client.World.Of(Net.Position)) Console.WriteLine($"{labels[entity]} is at {position}.");
        }

        public static async Task MakeCalls(Client client)
        {
            client.On(Net.Heard, call => Console.WriteLine(call.Arguments.Text));
            client.Call(Net.Say, new SayArguments { Text = "Hello" });
            client.Player.Send(Net.Chat, new ChatMessage { Text = "Anyone there?" });
            try
            {
                AddAnswer sum = await client.RequestAsync(Net.Add, new AddArguments { A = 2, B = 3 });
                Console.WriteLine(sum.N);
            }
            catch (CallException refusal) when (refusal.Failure == CallFailure.Refused)
            {
                Console.WriteLine(refusal.Detail);
            }
        }

        public static void Dash(Predictor predictor, Movement<Motion, MotionInput> movement)
        {
            predictor.Handle(Net.Dash, (window, dash) =>
            {
                window.Attach(onReject: reason => Console.WriteLine($"No dash: {reason}"));
                return movement.Alter(window, (ref Motion m) => (m.X, m.Y) = (m.X + 3 * dash.DX, m.Y + 3 * dash.DY));
            });
            predictor.Run(Net.Dash, new DashArguments { DX = 1 });
        }

        public static void Shoot(Predictor predictor, View<Harbour.Bolt> bolts, List<Arrow> standIns)
        {
            predictor.Handle(Harbour.Net.Loose, (window, _) =>
            {
                var standIn = new Arrow();
                standIns.Add(standIn);
                Action<Entity> handOver = bolts.HeadStart(() => standIn.Bolt);
                window.Spawn(actor =>
                {
                    handOver(actor);
                    standIns.Remove(standIn);
                });
                return Rejection.None;
            });
        }

        public static void CheckTheStep(MovementRules<Motion, MotionInput> rules)
        {
            string? difference = MovementTrace.FindDifference(Net.Motion, rules, File.ReadAllBytes("trace.json"));
            if (difference != null) throw new InvalidOperationException(difference);
        }

        /// <summary>A game's own object, which it flies and draws.</summary>
        internal sealed class Arrow
        {
            public Harbour.Bolt Bolt { get; set; }
        }
    }
}
