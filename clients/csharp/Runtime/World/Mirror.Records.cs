using System;
using System.Collections.Generic;

namespace Cellcast
{
    // This file decodes state and records.
    internal sealed partial class Mirror
    {
        private const int EscapeCode = 3, MaxRenewalAge = int.MaxValue;

        private readonly Decoder decoder = new();
        private readonly List<Instance> formerComponents = new();
        private readonly List<Replica> formerSubobjects = new();
        private Slot[] slots = Array.Empty<Slot>();
        // The audience that the actor had before the full record that is being read.
        private Audience formerAudience;
        // Whether that record brings back a frozen actor, and so replaces its initial values.
        private bool isReturn;

        private enum Operation { Delta, Full, Close, Predicted }

        /// <summary>The flags of the last packet's state: whether changes still wait, and whether any did in the tick before.</summary>
        public (bool HasMore, bool IsLate) Flags { get; private set; }

        /// <summary>Whether the state that was last refused would have passed the limit on memory.</summary>
        public bool HasOverflowed { get; private set; }

        /// <summary>Applies a packet's state. If that is malformed it returns false, and the mirror is good only for <see cref="Clear"/>.</summary>
        public bool ApplyState(long tick, ReadOnlySpan<byte> state)
        {
            var r = new BitReader(state);
            decoder.Start(r);
            Flags = (r.ReadBool(), r.ReadBool());
            Operation usual = r.ReadBool() ? Operation.Predicted : Operation.Delta;
            for (int slot = -1; !r.IsAtPadding;)
            {
                Operation operation = usual;
                int code = r.ReadCount(Protocol.MaxSlots);
                if (code == EscapeCode) (operation, slot) = ((Operation)r.ReadBits(2), r.ReadCount(Protocol.MaxSlots - 1));
                else slot += code < EscapeCode ? code + 1 : code;
                if (operation == Operation.Close) Close(ref r, slot, tick, (Ending)r.ReadBits(2));
                else ReadRecord(ref r, slot, tick, operation);
                if (operation is Operation.Delta or Operation.Predicted) usual = operation;
            }
            return Finish(r);
        }

        /// <summary>Applies a record from a stream or a call, unless its slot has moved on.</summary>
        public bool ApplyRecord(int slot, long tick, bool isFull, ReadOnlySpan<byte> record)
        {
            if (tick <= SlotAt(slot).Tick) return true;
            var r = new BitReader(record);
            decoder.Start(r);
            ReadRecord(ref r, slot, tick, isFull ? Operation.Full : Operation.Delta);
            return Finish(r);
        }

        /// <summary>Closes a slot as of a tick, unless it has been opened again since.</summary>
        public void ApplyClose(int slot, long tick, Ending ending)
        {
            if (tick < SlotAt(slot).Tick) return;
            var r = default(BitReader);
            Close(ref r, slot, tick, ending);
            Commit();
        }

        private bool Finish(in BitReader r)
        {
            if (r.IsWhole) Commit();
            return r.IsWhole;
        }

        /// <summary>Fails the state that is being read unless there is room for some more bytes.</summary>
        private bool HasRoom(ref BitReader r, long bytes)
        {
            if (bytes > storage.Room && !r.Failed)
            {
                HasOverflowed = true;
                r.Fail();
            }
            return !r.Failed;
        }

        private ref Slot SlotAt(int index)
        {
            int before = slots.Length;
            Arrays.Reserve(ref slots, index + 1);
            storage.Held += (long)(slots.Length - before) * Storage.SlotBytes;
            return ref slots[index];
        }

        private void Close(ref BitReader r, int index, long tick, Ending ending)
        {
            ref Slot slot = ref SlotAt(index);
            Replica? actor = slot.Actor;
            (slot.Actor, slot.Tick) = (null, tick);
            if (actor == null) return;
            if (actor.IsQueued) r.Fail();
            else Close(actor, tick, ending);
        }

        private void ReadRecord(ref BitReader r, int index, long tick, Operation operation)
        {
            Replica? actor = index < slots.Length ? slots[index].Actor : null;
            // A packet has at most one record for a slot.
            if (actor == null ? operation != Operation.Full : actor.IsQueued)
            {
                r.Fail();
                return;
            }
            ref Slot slot = ref actor == null ? ref SlotAt(index) : ref slots[index];
            (decoder.Now, decoder.Last, decoder.Earlier) = ((uint)tick, (uint)slot.Tick, (uint)slot.Earlier);
            if (operation == Operation.Full) ReadFull(ref r, ref slot, tick);
            else if (operation == Operation.Delta) ReadDelta(ref r, actor!);
            else ReadPredicted(ref r, actor!);
            if (tick != slot.Tick) (slot.Tick, slot.Earlier) = (tick, slot.Tick);
            if (slot.Actor != null) slot.Actor.Tick = tick;
        }

        private void ReadDelta(ref BitReader r, Replica actor)
        {
            Enqueue(actor);
            if (actor.IsStateless) return;
            ReadChanges(ref r, actor);
            foreach (Replica subobject in actor.Subobjects)
            {
                if (!r.ReadBool()) continue;
                Enqueue(subobject);
                ReadChanges(ref r, subobject);
            }
        }

        private void ReadChanges(ref BitReader r, Replica replica)
        {
            foreach (Instance instance in replica.Components)
            {
                decoder.HasChanged = false;
                for (ulong left = instance.Updated; left != 0; left &= left - 1)
                {
                    if (r.ReadBool()) decoder.ReadDelta(ref r, instance.Kind.Layout.Sections[Bits.TrailingZeros(left)], instance.Quantised);
                }
                if (!decoder.HasChanged) continue;
                instance.HasChanged = true;
                Mark(ref r, instance);
            }
        }

        private void ReadPredicted(ref BitReader r, Replica actor)
        {
            if (actor.IsStateless || !decoder.MayPredict)
            {
                r.Fail();
                return;
            }
            Enqueue(actor);
            bool isUsual = r.ReadBool();
            foreach (Instance instance in actor.Components)
            {
                decoder.HasChanged = false;
                uint[] atoms = instance.Quantised.Atoms;
                for (ulong left = instance.Updated; left != 0; left &= left - 1)
                {
                    Section section = instance.Kind.Layout.Sections[Bits.TrailingZeros(left)];
                    if (section.IsPredictable && (isUsual ? decoder.HasMoved(section, atoms) : r.ReadBool()))
                    {
                        decoder.ReadCorrections(ref r, section, atoms);
                    }
                }
                if (decoder.HasChanged) instance.IsMarked = instance.HasChanged = true;
            }
        }

        private void Mark(ref BitReader r, Instance instance)
        {
            instance.IsMarked = true;
            if (instance.Kind.Layout.Parts == 0) return;
            storage.Measure(instance);
            HasRoom(ref r, 0);
        }

        private Replica Arrive(ref BitReader r, ulong id, Replica? actor)
        {
            Replica replica = storage.NewReplica(id, actor);
            HasRoom(ref r, 0);
            byId[id] = replica;
            arrivals.Add(replica);
            return replica;
        }

        private void ReadFull(ref BitReader r, ref Slot slot, long tick)
        {
            ulong id = r.ReadId();
            var audience = (Audience)r.ReadBits(2);
            Replica? actor = Find(id);
            bool awaitsSlot = actor != null && (actor.IsFrozen || actor.IsInherited);
            if (id == 0 || audience > Audience.Driver || actor != slot.Actor && (slot.Actor != null || !awaitsSlot || actor!.IsQueued))
            {
                r.Fail();
                return;
            }
            actor ??= Arrive(ref r, id, null);
            isReturn = actor.IsFrozen;
            if (isReturn) ExpectInitialValues(actor);
            actor.IsFrozen = actor.IsInherited = actor.HasCrossed = false;
            if (slot.Actor != actor) (slot.Actor, actor.OpenedAt) = (actor, tick);
            Enqueue(actor);
            (formerAudience, actor.Audience) = (actor.Audience, audience);
            actor.Owner = r.ReadBool() ? r.ReadId() : 0;
            ulong key = r.ReadBool() ? r.ReadBits(64) : 0;
            // A record from before the last travel is of the old map, and must not claim a key of the new one.
            if (actor.Serial == 0 && tick > travelTick) actor.Key = key;
            actor.Skips = r.ReadCount(byte.MaxValue);
            actor.IsStateless = r.ReadBool();
            if (actor.IsStateless) return;
            ReadComponents(ref r, actor);
            ReadSubobjects(ref r, actor);
        }

        /// <summary>Has a replica take the next initial values that come, as it does when it arrives.</summary>
        private static void ExpectInitialValues(Replica replica)
        {
            foreach (Instance instance in replica.Components) instance.Had &= instance.Updated;
            foreach (Replica subobject in replica.Subobjects) ExpectInitialValues(subobject);
        }

        private void ReadSubobjects(ref BitReader r, Replica actor)
        {
            string[] statics = Binding.Sent.Statics;
            formerSubobjects.Clear();
            foreach (Replica subobject in actor.Subobjects) formerSubobjects.Add(subobject);
            actor.Subobjects.Clear();
            while (r.ReadBool())
            {
                ulong id = r.ReadId();
                Replica? subobject = Find(id);
                if (id == 0 || actor.Subobjects.Count == Protocol.MaxSubobjects ||
                    subobject != null && (subobject.Actor != actor || subobject.IsQueued))
                {
                    r.Fail();
                    break;
                }
                subobject ??= Arrive(ref r, id, actor);
                actor.Subobjects.Add(subobject);
                Enqueue(subobject);
                int number = r.ReadCount(statics.Length);
                subobject.StaticName = number == 0 ? null : statics[number - 1];
                ReadComponents(ref r, subobject);
            }
            foreach (Replica subobject in formerSubobjects)
            {
                if (!subobject.IsQueued) Depart(subobject, Ending.Destroyed);
            }
        }

        /// <summary>Merges the components of a full record with those that the replica had.</summary>
        private void ReadComponents(ref BitReader r, Replica replica)
        {
            formerComponents.Clear();
            foreach (Instance instance in replica.Components) formerComponents.Add(instance);
            replica.Components.Clear();
            int next = 0;
            for (int index = Decoder.NextIndex(ref r, -1, kinds.Length); index >= 0; index = Decoder.NextIndex(ref r, index, kinds.Length))
            {
                while (next < formerComponents.Count && formerComponents[next].Kind.Index < index) Unlist(formerComponents[next++]);
                bool wasThere = next < formerComponents.Count && formerComponents[next].Kind.Index == index;
                ReadComponent(ref r, replica, kinds[index], wasThere ? formerComponents[next++] : null);
            }
            while (next < formerComponents.Count) Unlist(formerComponents[next++]);
        }

        /// <summary>A component that a full record leaves out is removed, unless its condition skips this client for being the owner.</summary>
        private void Unlist(Instance instance)
        {
            Replica replica = instance.Replica;
            instance.Updated = 0;
            (Condition condition, Audience audience) = (instance.Kind.Condition, replica.Actor.Audience);
            if (instance.Kind.IsDynamic || condition.Includes(audience)) replica.Dropped.Add(instance);
            else if (!condition.EndsBetween(formerAudience, audience) || Withdraw(instance)) replica.Components.Add(instance);
        }

        /// <summary>Takes a component from a former owner, and reports whether the entity keeps it as the client's map made it.</summary>
        private static bool Withdraw(Instance instance)
        {
            if (instance.IsOfTheMap) (instance.Had, instance.HasLostSections, instance.IsMarked) = (0, true, true);
            else instance.Replica.Dropped.Add(instance);
            return instance.IsOfTheMap;
        }

        private void ReadComponent(ref BitReader r, Replica replica, ComponentKind kind, Instance? instance)
        {
            bool isHidden = kind.IsDynamic && r.ReadBool();
            Audience audience = replica.Actor.Audience;
            if (instance != null && isHidden && audience < formerAudience && !Withdraw(instance)) instance = null;
            if (instance == null && !isHidden && HasRoom(ref r, kind.Bytes)) instance = storage.NewInstance(kind, replica);
            if (instance != null)
            {
                (instance.Updated, instance.NeedsAll) = (0, true);
                replica.Components.Add(instance);
            }
            bool isConditional = kind.IsDynamic || kind.Condition != Condition.Always || replica.Actor != replica;
            foreach (Section section in kind.Layout.Sections)
            {
                bool hasFlags = isConditional || section.Switch != null || section.Condition != Condition.Always;
                bool isIncluded = !hasFlags || r.ReadBool(), isUpdated = !hasFlags || r.ReadBool();
                if (isUpdated && !isIncluded)
                {
                    // This is the initial value of a component that has come back, perhaps since the slot's last record.
                    bool isRenewed = r.ReadCount(MaxRenewalAge) < decoder.Now - decoder.Last;
                    if (isRenewed && instance != null) instance.Had &= ~section.Bit;
                    (isIncluded, isUpdated) = (true, false);
                }
                if (isIncluded && instance == null) r.Fail();
                if (instance == null || r.Failed) continue;
                if (!isIncluded)
                {
                    bool isLost = section.Switch != null && audience < formerAudience || section.Condition.EndsBetween(formerAudience, audience);
                    if (isLost) (instance.Had, instance.HasLostSections) = (instance.Had & ~section.Bit, true);
                    continue;
                }
                // An initial value may be sent more than once, and only the first counts.
                if (!isUpdated && !isReturn && (instance.Had & section.Bit) != 0)
                {
                    Discard(ref r, replica, kind, section);
                    continue;
                }
                decoder.HasChanged = false;
                decoder.ReadFull(ref r, section, instance.Quantised);
                instance.HasChanged |= decoder.HasChanged && (instance.Had & section.Bit) != 0;
                instance.Had |= section.Bit;
                if (isUpdated) instance.Updated |= section.Bit;
            }
            if (instance != null) Mark(ref r, instance);
        }

        private void Discard(ref BitReader r, Replica replica, ComponentKind kind, Section section)
        {
            kind.Discard ??= storage.NewInstance(kind, replica);
            decoder.ReadFull(ref r, section, kind.Discard.Quantised);
            Mark(ref r, kind.Discard);
        }

        private struct Slot
        {
            public Replica? Actor;
            /// <summary>The tick of its last record or closing, and that of the one before, in another tick.</summary>
            public long Tick, Earlier;
        }
    }
}
