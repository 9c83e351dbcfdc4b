using System;
using System.Collections.Generic;

namespace Cellcast
{
    /// <summary>A type of component, as the present server has it.</summary>
    internal sealed class ComponentKind
    {
        private const int InstanceBytes = 192;

        public readonly Stack<Instance> Free = new();
        public readonly int Index;
        public readonly Layout Layout;
        public readonly Condition Condition;
        public readonly bool IsDynamic;
        /// <summary>Null if the client lacks the component.</summary>
        public readonly ComponentSet? Set;
        /// <summary>What an instance is counted as, besides its parts.</summary>
        public readonly long Bytes;
        /// <summary>Takes values that must be read and not kept.</summary>
        public Instance? Discard;

        public ComponentKind(int index, ItemDescription sent, ComponentSet? set, Layout? own)
        {
            (Index, Layout, Condition, IsDynamic, Set) = (index, sent.Layout, sent.Type.Condition, sent.Type.IsDynamic, set);
            // The client's struct is held as it is, as it was, and as it is with nothing sent.
            Bytes = InstanceBytes + 4L * Layout.Atoms + 128L * Layout.Parts + 16L * (own == null ? 0 : own.Atoms + own.Parts);
        }
    }

    /// <summary>One component of one replica. This base holds one that the client lacks, which is only decoded.</summary>
    internal class Instance
    {
        public ComponentKind Kind = null!;
        public Quantised Quantised = null!;
        public Replica Replica = null!;
        public ComponentSet? Set;
        /// <summary>The sections that have ever come, and those that deltas cover.</summary>
        public ulong Had, Updated;
        /// <summary>Whether it waits to be restored, and whether its unchanged lists must be too, since references may have resolved.</summary>
        public bool IsMarked, NeedsAll;
        /// <summary>Whether what was received differs from before, even if the game's value does not, as a reference to an absent entity may.</summary>
        public bool HasChanged;
        /// <summary>Whether the next restoring must start afresh, since the client is no longer allowed some sections.</summary>
        public bool HasLostSections;
        /// <summary>Whether the client's map gave the entity this component.</summary>
        public bool IsOfTheMap;
        /// <summary>Its place in its set, or a negative number until the game can see it.</summary>
        public int Position = -1;
        public long PartBytes;
        /// <summary>The ids under which it is listed as a referrer.</summary>
        public List<ulong>? References;

        public bool IsPresent => Position >= 0;

        /// <summary>Brings the game's value up to date with what was decoded.</summary>
        public virtual void Restore(Converter converter) { }

        /// <summary>Tells the game of the last restoring.</summary>
        public virtual void Notify() { }

        public virtual void NotifyRemoved() { }

        public virtual void Clear() { }
    }

    internal sealed class Instance<T> : Instance where T : struct, IValue, IEquatable<T>
    {
        public T Value;

        private readonly ComponentSet<T> set;
        // The first is the value that the map gave it, or zero.
        private T unsent, old;
        private bool isAdded, wasSent;

        public Instance(ComponentSet<T> set) => Set = this.set = set;

        /// <summary>Starts from the value that the map gives it.</summary>
        public void Place(in T value)
        {
            Value = unsent = value;
            IsOfTheMap = true;
            set.Add(this);
        }

        public override void Restore(Converter converter)
        {
            if (!IsPresent) set.Add(this);
            isAdded = !wasSent;
            wasSent = true;
            old = isAdded ? default : Value;
            if (HasLostSections) (Value, HasLostSections) = (unsent, false);
            converter.SkipsUnchanged = !NeedsAll;
            converter.Restore(Kind.Layout, Quantised, Had, ref Value);
        }

        public override void Notify()
        {
            if (set.IsWatched && (isAdded || HasChanged && !Kind.Layout.IsBridged || !old.Equals(Value)))
            {
                set.Raise(new Change<T>(Replica, old, Value, isAdded, isRemoved: false));
            }
        }

        public override void NotifyRemoved()
        {
            if (wasSent) set.Raise(new Change<T>(Replica, Value, default, isAdded: false, isRemoved: true));
        }

        public override void Clear()
        {
            unsent = old = Value = default;
            wasSent = HasLostSections = IsOfTheMap = false;
        }
    }
}
