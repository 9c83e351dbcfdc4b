using System;

namespace Cellcast
{
    /// <summary>Carries values between the game's structs and their quantised form. It holds the state of one such pass.</summary>
    internal sealed class Converter
    {
        /// <summary>The floats that have no scalar, such as the components of the quaternion or vector that is being visited.</summary>
        public double[] Components = new double[4];
        /// <summary>Whether values go from the game's struct to atoms.</summary>
        public bool IsQuantising;
        /// <summary>The sections to visit.</summary>
        public ulong Sections;
        /// <summary>Whether a list that has not changed since it was last restored is left as it is.</summary>
        public bool SkipsUnchanged;
        /// <summary>The first value that broke its tags, or null.</summary>
        public Node? Invalid;
        /// <summary>Where quantising puts a movement state's exact numbers, and where restoring takes them from.</summary>
        public double[] Exact = Array.Empty<double>();
        public int ExactCount;
        /// <summary>With no world, restoring leaves references as they are.</summary>
        public World? World;
        public Func<Entity, ulong> Identify = static entity => entity.Id;

        /// <summary>Quantises a value, clamping what breaks its tags, and reports whether nothing did.</summary>
        public bool Quantise<T>(Layout layout, T value, Quantised into) where T : struct, IValue
        {
            into.Blank(layout);
            (IsQuantising, Sections, Invalid) = (true, ulong.MaxValue, null);
            value.Visit(new ValueCursor(this, layout.Root, into, 0, 0));
            return Invalid == null;
        }

        /// <summary>Writes the fields of some sections into a value, and reports whether all were within their tags.</summary>
        public bool Restore<T>(Layout layout, Quantised from, ulong sections, ref T value) where T : struct, IValue
        {
            (IsQuantising, Sections, Invalid) = (false, sections, null);
            value.Visit(new ValueCursor(this, layout.Root, from, 0, 0));
            return Invalid == null;
        }
    }
}
