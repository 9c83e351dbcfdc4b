using System;
using System.Linq;

namespace Cellcast
{
    /// <summary>A kind of movement in a schema. It is also the component that holds a pawn's state. See <see cref="Movement{TState, TInput}"/>.</summary>
    public sealed class MovementModel<TState, TInput> : Component<TState>
        where TState : struct, IValue, IEquatable<TState> where TInput : struct, IValue
    {
        /// <summary>For generated code.</summary>
        public MovementModel(Schema schema, string name, Func<TState, TState, double, TState>? blend = null) : base(schema, name, blend)
        {
            schema.Prediction ??= new PredictionItems(schema);
            Stamp = new Component<Stamp>(schema, name + ".stamp");
            Verdict = new Component<Verdict<TState>>(schema, name + ".verdict");
            Moves = new ServerCall<Batch<TState, TInput>>(schema, name + ".moves");
            static TypeDescription? FieldOf(TypeDescription type, string field) => type.Fields.FirstOrDefault(other => other.Name == field);
            TypeDescription call = schema.Description.Calls[Moves.Index].Type;
            TypeDescription? inner = FieldOf(call, "Batch");
            InputLayout = new LayoutCompiler().Compile(FieldOf(FieldOf(inner ?? call, "Moves")!.Element!, "Input")!, isForCall: true);
            if (inner != null) Bases = (new Component<MovementBase>(schema, "movement.base"), new Component<SentAnchor>(schema, "movement.anchor"));
        }

        internal Component<Verdict<TState>> Verdict { get; }

        internal ServerCall<Batch<TState, TInput>> Moves { get; }

        internal Layout InputLayout { get; }

        internal (Component<MovementBase> Base, Component<SentAnchor> Anchor)? Bases { get; }
    }

    /// <summary>One step's input.</summary>
    public readonly struct Move<TInput>
    {
        private readonly BasePaths? paths;

        internal Move(in TInput input, long length, Entity pawn, bool isReplay, BasePaths? paths)
        {
            (Input, Seconds, Duration, Pawn, IsReplay) = (input, length / 1e9, Nanos.ToTimeSpan(length), pawn, isReplay);
            this.paths = paths;
        }

        /// <summary>The input, rounded by its tags.</summary>
        public TInput Input { get; }

        /// <summary>The move's length, to the last bit as Go's Duration.Seconds gives it. TimeSpan.TotalSeconds differs between runtimes.</summary>
        public double Seconds { get; }

        /// <summary>The move's length, which is above zero and at most 125 ms.</summary>
        public TimeSpan Duration { get; }

        /// <summary>The pawn that moves.</summary>
        public Entity Pawn { get; }

        /// <summary>Whether the move is being run again after a correction. Make no sounds or calls then.</summary>
        public bool IsReplay { get; }

        /// <summary>The pawn's own base and those within reach, as the player saw them. They are valid until the step returns.</summary>
        public ReadOnlySpan<NearbyBase> Bases => paths == null ? default : paths.Nearby;

        /// <summary>Gets one of <see cref="Bases"/>, and reports whether the entity is among them.</summary>
        public bool TryGetBase(Entity entity, out NearbyBase found)
        {
            found = default;
            return paths != null && paths.TryGetNearby(entity, out found);
        }
    }

    /// <summary>Advances a state by one move.</summary>
    public delegate void MovementStep<TState, TInput>(ref TState state, in Move<TInput> move);

    /// <summary>Changes a state between two moves.</summary>
    public delegate void Alteration<TState>(ref TState state);

    /// <summary>Moves a state with its base.</summary>
    public delegate void Carry<TState>(ref TState state, Pose3 shift);

    /// <summary>The client's half of a Go movement.Config. Distances are in the game's units, and the defaults suit metres.</summary>
    public sealed class MovementRules<TState, TInput>
    {
        /// <summary>Takes the step, which must do as the server's does, and what gives a state's place in the world.</summary>
        public MovementRules(MovementStep<TState, TInput> step, Func<TState, Point3> position)
        {
            Step = step ?? throw new ArgumentNullException(nameof(step));
            Position = position ?? throw new ArgumentNullException(nameof(position));
        }

        /// <summary>The largest error of position that is put right without counting as a correction.</summary>
        public double Tolerance { get; set; } = 0.02;

        /// <summary>The error past which a correction is not smoothed.</summary>
        public double SnapDistance { get; set; } = 4;

        /// <summary>How long a correction takes to show in full.</summary>
        public TimeSpan Smoothing { get; set; } = TimeSpan.FromMilliseconds(100);

        /// <summary>The server's MaxSaved: the most moves that may await an answer. Zero means a second of them, but from 96 to 1,024.</summary>
        public int MaxSaved { get; set; }

        /// <summary>The server's MaxLead: the most time of one frame that moves the pawn. The default, and the least, is 250 ms.</summary>
        public TimeSpan MaxLead { get; set; } = TimeSpan.FromMilliseconds(250);

        /// <summary>Gives the field of a state that holds its base. A model with bases needs it.</summary>
        public Func<TState, Entity>? Base { get; set; }

        /// <summary>Applies a shift to a state's position, and to whatever turns with its base. A model with bases needs it.</summary>
        public Carry<TState>? Carry { get; set; }

        /// <summary>The server's Reach: how near a base's box must be for a step to see it.</summary>
        public double Reach { get; set; } = 4;

        /// <summary>The server's MaxRewind: how far in the past a move may see the bases.</summary>
        public TimeSpan MaxRewind { get; set; } = TimeSpan.FromSeconds(1);

        internal MovementStep<TState, TInput> Step { get; }

        internal Func<TState, Point3> Position { get; }
    }
}
