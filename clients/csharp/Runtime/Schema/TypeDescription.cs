using System;
using System.Collections.Generic;
using System.Linq;

namespace Cellcast
{
    internal enum Kind { Bool, Integer, Float, String, Text, Custom, Time, Entity, Target, Struct, Array, Counted, Slice, Map }

    /// <summary>What a connection is to an actor. A driver owns it as its controller or its pawn.</summary>
    internal enum Audience { Other, Owner, Driver }

    /// <summary>Who gets a value, in the order of the tags.</summary>
    internal enum Condition { Always, Never, Initial, Owner, SkipOwner, InitialOrOwner, Autonomous, Simulated }

    internal static class Conditions
    {
        private static readonly string[] Tags = { "always", "never", "initial", "owner", "skipowner", "initialorowner", "autonomous", "simulated" };

        public static Condition Parse(string tag)
        {
            int index = Array.IndexOf(Tags, tag);
            return index >= 0 ? (Condition)index : throw new FormatException("a condition is unknown");
        }

        /// <summary>Whether an audience gets the value when an actor arrives.</summary>
        public static bool Includes(this Condition condition, Audience audience) => condition switch
        {
            Condition.Never => false,
            Condition.Owner => audience != Audience.Other,
            Condition.SkipOwner => audience == Audience.Other,
            Condition.Autonomous => audience == Audience.Driver,
            Condition.Simulated => audience != Audience.Driver,
            _ => true,
        };

        /// <summary>Whether a client loses the value when it falls from one audience to a lower one.</summary>
        public static bool EndsBetween(this Condition condition, Audience from, Audience to) =>
            to < from && condition.Includes(from) && !condition.Includes(to);

        public static bool UpdatesDriver(this Condition condition) => condition != Condition.Initial && condition.Includes(Audience.Driver);
    }

    /// <summary>A described value, with what its field or its item adds. docs/evolution.md has the format.</summary>
    internal sealed class TypeDescription
    {
        private const int MaxDepth = 32, MaxFields = 1024, MaxFormerNames = 8, MaxName = 128, MaxLength = 1 << 20;

        private static readonly Dictionary<string, (Kind Kind, int Width)> Kinds = new()
        {
            ["bool"] = (Kind.Bool, 1), ["float32"] = (Kind.Float, 32), ["float64"] = (Kind.Float, 64),
            ["int8"] = (Kind.Integer, 8), ["int16"] = (Kind.Integer, 16), ["int32"] = (Kind.Integer, 32), ["int64"] = (Kind.Integer, 64),
            ["uint8"] = (Kind.Integer, 8), ["uint16"] = (Kind.Integer, 16), ["uint32"] = (Kind.Integer, 32), ["uint64"] = (Kind.Integer, 64),
            ["int"] = (Kind.Integer, 64), ["uint"] = (Kind.Integer, 64), ["string"] = (Kind.String, 0), ["text"] = (Kind.Text, 0),
            ["custom"] = (Kind.Custom, 0), ["time"] = (Kind.Time, 0), ["entity"] = (Kind.Entity, 0), ["target"] = (Kind.Target, 0),
            ["struct"] = (Kind.Struct, 0), ["array"] = (Kind.Array, 0), ["counted"] = (Kind.Counted, 0), ["slice"] = (Kind.Slice, 0),
            ["map"] = (Kind.Map, 0),
        };

        public readonly string Name = "", KindName = "";
        public readonly string[] Was = Array.Empty<string>();
        public readonly Condition Condition;
        public readonly bool IsDynamic, IsKey;
        public readonly Kind Kind;
        /// <summary>Width is the bits of a number's type, and Bits those of its tag.</summary>
        public readonly int Width, Bits, Length;
        public readonly string? Min, Max, Unit;
        public readonly double Step, Angle;
        public readonly TypeDescription? Keys, Element;
        public readonly TypeDescription[] Fields = Array.Empty<TypeDescription>();

        /// <summary>Reads a description, which may be a peer's. The members that only its item has are passed over.</summary>
        public TypeDescription(Json json, int depth, params string[] itemMembers)
        {
            Require(depth < MaxDepth, "a type nests too deeply");
            foreach (Json member in json.Members)
            {
                switch (member.Name)
                {
                    case "name": Name = member.Text; break;
                    case "was": Was = member.Elements.Select(name => name.Text).ToArray(); break;
                    case "condition": Condition = Conditions.Parse(member.Text); break;
                    case "dynamic": IsDynamic = member.Flag; break;
                    case "key": IsKey = member.Flag; break;
                    case "kind": KindName = member.Text; break;
                    case "min": Min = member.Digits; break;
                    case "max": Max = member.Digits; break;
                    case "step": Step = member.Number; break;
                    case "angle": Angle = member.Number; break;
                    case "unit": Unit = member.Text; break;
                    case "bits": Bits = member.Integer; break;
                    case "len": Length = member.Integer; break;
                    case "keys": Keys = new TypeDescription(member, depth + 1); break;
                    case "element": Element = new TypeDescription(member, depth + 1); break;
                    case "fields": Fields = member.Elements.Select(field => new TypeDescription(field, depth + 1)).ToArray(); break;
                    default: Require(member.Name == "embedded" || itemMembers.Contains(member.Name), "a member is unknown"); break;
                }
            }
            Require(Kinds.TryGetValue(KindName, out (Kind, int) known), "a kind of value is unknown");
            (Kind, Width) = known;
            Require(Kind >= Kind.Array == (Element != null) && Kind == Kind.Map == (Keys != null) && (Kind == Kind.Struct || Fields.Length == 0),
                "a kind does not suit its element, keys or fields");
            Require(Length <= MaxLength && (Length > 0 || Kind != Kind.Array) && Bits <= 32 && Step >= 0 && Angle >= 0,
                "a len, bits, step or angle is out of range");
            Require(Unit == null || Unit is "quaternion" or "unit" && Kind is Kind.Struct or Kind.Array, "a unit is unknown, or on the wrong kind");
            Require(Fields.Length <= MaxFields && Was.Length <= MaxFormerNames && Name.Length <= MaxName, "a struct or a name is too large");
            Require(Fields.Select(field => field.Name).Distinct().Count() == Fields.Length, "two fields have one name");
            long values = Kind == Kind.Array ? (long)Length * Element!.Values : Fields.Sum(field => (long)field.Values);
            Values = (int)Math.Clamp(values, 1, MaxLength);
            for (TypeDescription? inner = this; inner != null; inner = inner.Element)
            {
                inner.FieldName = Name;
                if (inner.Keys != null) inner.Keys.FieldName = Name;
            }
        }

        /// <summary>Its own name, or for an element or a key that of the field that holds the list.</summary>
        public string FieldName { get; private set; } = "";

        /// <summary>How many numbers, texts and lists it holds in place, up to a little over what any schema may.</summary>
        public int Values { get; }

        public bool IsSigned => KindName[0] == 'i';

        /// <summary>Whether a list of this is keyed.</summary>
        public bool HoldsKey => IsKey || Kind == Kind.Array && Element!.HoldsKey || Fields.Any(inner => inner.HoldsKey);

        public static void Require(bool holds, string mistake)
        {
            if (!holds) throw new FormatException(mistake);
        }

        /// <summary>The kind and the words of the tag, as in "uint8 (max=100)".</summary>
        public override string ToString()
        {
            var words = new List<string>();
            if (Min != null) words.Add($"min={Min}");
            if (Max != null) words.Add($"max={Max}");
            if (Step != 0) words.Add(FormattableString.Invariant($"step={Step:R}"));
            if (Angle != 0) words.Add(FormattableString.Invariant($"angle={Angle:R}"));
            if (Bits != 0) words.Add($"bits={Bits}");
            if (Unit != null) words.Add(Unit);
            if (Length != 0) words.Add($"len={Length}");
            return words.Count == 0 ? KindName : $"{KindName} ({string.Join(",", words)})";
        }
    }
}
