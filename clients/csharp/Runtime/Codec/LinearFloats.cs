using System;
using System.Linq;

namespace Cellcast
{
    /// <summary>Reads and writes those floats of a component that lie on a line, rather than on a circle or a sphere.</summary>
    internal sealed class LinearFloats<T> where T : struct, IValue
    {
        // The longest array that may be a position.
        private const int MaxVector = 4;

        private readonly Layout layout;
        private readonly Converter converter;
        private readonly Quantised none = new();

        public LinearFloats(TypeDescription type)
        {
            // A cursor copies a float that has no scalar to and from the converter's components, and skips what is absent.
            int count = 0;
            Node Plan(TypeDescription inner) => inner switch
            {
                { Unit: not null } or { Angle: not 0 } => Node.Absent,
                { Kind: Kind.Float } => new Node { Component = count++ },
                { Kind: Kind.Struct } => new Node { Children = inner.Fields.Select(Plan).ToArray() },
                { Kind: Kind.Array, Length: <= MaxVector } => new Node { Children = Enumerable.Repeat(inner.Element!, inner.Length).Select(Plan).ToArray() },
                _ => Node.Absent,
            };
            layout = new Layout { Root = Plan(type) };
            converter = new Converter { Components = new double[count] };
        }

        /// <summary>Returns a value's floats, which are valid until the next call.</summary>
        public Span<double> Read(T value)
        {
            converter.Quantise(layout, value, none);
            return converter.Components;
        }

        /// <summary>Returns a value with the floats that were last read, as they are now.</summary>
        public T WriteBack(T value)
        {
            converter.Restore(layout, none, ulong.MaxValue, ref value);
            return value;
        }
    }
}
