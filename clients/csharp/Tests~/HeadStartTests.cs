using System;
using System.Collections.Generic;
using System.Linq;
using Harbour;

namespace Cellcast.Tests
{
    internal static class HeadStartTests
    {
        private const float Step = 40f / 60;

        // CS-16: a projectile is drawn in every frame, keeps most of its speed, and ends where the server has it. What the stand-in did not
        // move along a line is the server's at once.
        [Test]
        public static void AProjectileDoesNotStepBack()
        {
            using var shot = new Shot(new LooseArguments { Wall = 100 });
            shot.Voyage.Until("the actor", () => shot.Actor.IsAlive);
            Check.True(shot.View.TryGet(shot.Actor, out Bolt bolt) && bolt.At[0] > 4, $"the actor to go on from the stand-in, and not {bolt}");
            Check.Equal((0f, 0.0, 7.0), (bolt.At[1], bolt.Spin, bolt.Damage), "the other fields");
            shot.Voyage.Run(10);
            (int frames, long allocated) = (shot.Path.Count, shot.Voyage.Allocated);
            shot.Voyage.Run(90);
            Check.Equal((90, 0L), (shot.Path.Count - frames, shot.Voyage.Allocated - allocated), "the frames drawn, and the bytes allocated");
            Check.Equal("", string.Join(" ", shot.Steps.Where(step => Math.Abs(step / Step - 1) > 0.6)), "the uneven steps");
            shot.Voyage.Run(120);
            Check.Equal((100f, 100f), (shot.Path[^1], shot.Actor.Get(Net.Bolt).At[0]), "where it ends");
        }

        // CS-16: one that sticks while it has a head start comes back to its place, and one that is destroyed is drawn no further.
        [Test]
        public static void AProjectileMeetsAWall()
        {
            using var stuck = new Shot(new LooseArguments { Wall = 12 });
            stuck.Voyage.Run(300);
            Check.True(stuck.Path.Max() > 12 && stuck.Path[^1] == 12, $"it to come back to the wall, and not to {stuck.Path[^1]}");

            using var shattered = new Shot(new LooseArguments { Wall = 12, Shatters = true });
            shattered.Voyage.Until("the actor", () => shattered.Actor.IsAlive);
            shattered.Voyage.Until("its end", () => !shattered.Actor.IsAlive);
            Check.True(!shattered.View.TryGet(shattered.Actor, out _), "it not to be drawn beyond the wall");
        }

        // CS-16: one whose stand-in the game has stopped at a wall is drawn there, and no further.
        [Test]
        public static void AProjectileStaysWhereItsStandInStopped()
        {
            using var shot = new Shot(new LooseArguments { Wall = 2 }) { StandInStops = 2 };
            shot.Voyage.Run(120);
            Check.Equal((120, ""), (shot.Path.Count, string.Join(" ", shot.Path.Skip(2).Where(x => Math.Abs(x - 2) > 0.01))), "the frames, and other places");
        }

        // CS-16: nor does it step back when its updates stop or are far apart.
        [Test]
        public static void AProjectileOutlastsAnOutage()
        {
            foreach (byte rate in new byte[] { 0, 5 })
            {
                using var shot = new Shot(new LooseArguments { Wall = 200, UpdateRate = rate });
                shot.Voyage.Until("the actor", () => shot.Actor.IsAlive);
                shot.Voyage.Loss = 1;
                shot.Voyage.Run(45);
                shot.Voyage.Loss = 0.1;
                shot.Voyage.Run(360);
                Check.Equal(("", 200f), (string.Join(" ", shot.Steps.Where(step => step < -0.001)), shot.Path[^1]), "the steps back, and the end");
            }
        }

        /// <summary>A player who has just loosed a bolt.</summary>
        private sealed class Shot : IDisposable
        {
            private Bolt standIn;

            public Shot(LooseArguments arguments)
            {
                View = new View<Bolt>(Voyage.Clock, Net.Bolt);
                Voyage.Run(120);
                Voyage.Predictor.Handle(Net.Loose, (window, _) =>
                {
                    Action<Entity> handOver = View.HeadStart(() => standIn);
                    window.Spawn(actor =>
                    {
                        handOver(actor);
                        Actor = actor;
                    });
                    return Rejection.None;
                });
                Voyage.Predictor.Run(Net.Loose, arguments);
                Voyage.Draw = Draw;
            }

            public Voyage Voyage { get; } = new() { Loss = 0.05 };

            public View<Bolt> View { get; }

            public float StandInStops { get; set; } = float.MaxValue;

            public Entity Actor { get; private set; }

            /// <summary>Where the stand-in or the actor has been drawn, in each frame in which either was.</summary>
            public List<float> Path { get; } = new(1024);

            public IEnumerable<float> Steps => Path.Zip(Path.Skip(1), (from, to) => to - from);

            public void Dispose() => Voyage.Dispose();

            private void Draw()
            {
                standIn.At[0] = Math.Min(standIn.At[0] + Step, StandInStops);
                standIn.Spin += 0.1;
                if (Actor.Equals(default)) Path.Add(standIn.At[0]);
                foreach ((_, Bolt bolt) in View) Path.Add(bolt.At[0]);
            }
        }
    }
}
