"""Records what chiavdf 1.2.0 and unseenet 0.5.0 say of odd and damaged input.

    python generate.py spellings > spellings.jsonl
    python generate.py proofs 2 > proofs.jsonl      # a greater number gives more
    python generate.py speed                        # to set beside the benchmarks

Try a larger set with: go test -run Chiavdf . -proofs FILE
"""

import json
import math
import random
import sys
import timeit

import chiavdf
from unseenet.core import ripening
from unseenet.core.encoding import b64

KEY = (752).to_bytes(32, "big")  # its discriminant is found quickly
SEED = ripening.seed(KEY)
D = ripening.discriminant(KEY)
rng = random.Random(25)


def prove(x, t):
    both = chiavdf.prove(SEED, x, 1024, t, "")
    return {"x": x, "y": both[:100], "pi": both[100:], "t": t}


def coefficients(form):
    signed = chiavdf.bqfc_deserialize(D, form, False)
    a, b = (int.from_bytes(n[1:], "big") * (-1) ** n[0] for n in signed)
    return a, b, (b * b - int(D, 16)) // (4 * a)


def spell(a, b, late=0):
    """Writes any form, with an exact Euclid that stops `late` steps after the root."""
    rows = [(a, 0), (abs(b), 1)]
    while rows[-1][0]:
        q = rows[-2][0] // rows[-1][0]
        rows.append(tuple(u - q * v for u, v in zip(*rows[-2:])))
    root = math.isqrt(a)
    stop = next(i for i in range(1, len(rows)) if rows[i][0] <= root)
    t = rows[min(stop + late, len(rows) - 1)][1]
    g = math.gcd(a, t)
    n = (g.bit_length() - 1) // 8
    fields = [(a // g, 64 - n), (abs(t) // g, 32 - n), (g, n + 1), (abs(b) * g // a * (g > 1), n + 1)]
    try:
        return bytes([(b < 0) + 2 * (t < 0), n]) + b"".join(v.to_bytes(size, "little") for v, size in fields)
    except (OverflowError, ValueError):
        return None


def patched(form, at, octet):
    return form[:at] + bytes([octet % 256]) + form[at + 1:]


def variants(form):
    a, b, c = coefficients(form)
    if form[0] & 12:
        yield "junk after the flag", form[:1] + rng.randbytes(99)
        yield "other flags beside the flag", patched(form, 0, form[0] | 0xF3)
        yield "both flags", patched(form, 0, 12)
        yield "spelt out", spell(a, b)
    else:
        last = 99 - form[1]
        g = int.from_bytes(form[last - form[1] - 1:last], "little")
        for more in (1, 2 * g, rng.randrange(256)):
            yield "inflated b0", patched(form, last, form[last] + more)
        yield "size of g", patched(form, 1, rng.choice([form[1] + 1, 31, 32, 255]))
        yield "flag flipped", patched(form, 0, form[0] ^ 1 << rng.randrange(8))
        at = rng.randrange(2, 100)
        yield "bit flipped", patched(form, at, form[at] ^ 1 << rng.randrange(8))
        start, end = rng.choice([(2, 66), (66, 98), (98, 99)])
        yield "field emptied", form[:start] + bytes(end - start) + form[end:]
        yield "exact Euclid", spell(a, b)
        yield "Euclid stopped elsewhere", spell(a, b, rng.choice([-1, 1]))
    yield "not reduced: a and c swapped", spell(c, -b)
    yield "not reduced: b shifted", spell(a, b + 2 * a * rng.choice([-3, -1, 1, 2]))
    yield "inverse", spell(a, -b)
    yield "tiny numbers", bytes([rng.randrange(4), 0, rng.randrange(1, 9), *bytes(63),
                                 rng.randrange(1, 4), *bytes(31), rng.randrange(1, 5), rng.randrange(8)])


def record(name, p):
    try:
        valid = chiavdf.verify_wesolowski(D, p["x"], p["y"], p["pi"], p["t"])
    except (RuntimeError, ValueError):
        valid = False
    short = {k: b64(p[k].rstrip(b"\0")) for k in ("x", "y", "pi")}
    print(json.dumps({"name": name, "valid": valid, "t": p["t"], **short}, separators=(",", ":")))


def mutate(name, p, places):
    record(name, p)
    for t in (p["t"] + 1, 2**64 - 1):
        record(f"{name}, another t", {**p, "t": t})
    for place in places:
        for change, form in variants(p[place]):
            if form and form != p[place]:
                record(f"{name}, {place}: {change}", {**p, place: form})


def proofs(rounds):
    every = ("x", "y", "pi")
    identity = patched(ripening.GENERATOR, 0, 4)
    mutate("first step", prove(ripening.GENERATOR, 1), every)
    mutate("from the identity", prove(identity, 300), ["y"])
    for _ in range(rounds):
        mutate("small pi", prove(ripening.GENERATOR, rng.randrange(264, 273)), ["pi"])
    rare = {
        "Euclid overshoots": lambda y: spell(*coefficients(y)[:2]) != y,
        "g of two octets": lambda y: y[1] == 1,
        "g above 1": lambda y: y[1] == 0 and y[98] > 1,
        "c fits the field of a": lambda y: coefficients(y)[2] < 2**512,
    }
    x = prove(ripening.GENERATOR, 100)["y"]
    for i in range(rounds):
        for name, wanted in rare.items():
            while not wanted((p := prove(x, 300))["y"]):
                x = p["y"]
            mutate(name, p, ["y"] if i < 2 else every)
            x = p["y"]
            record(f"{name}, as the start", prove(x, rng.randrange(1, 600)))


def spellings():
    p = prove(ripening.GENERATOR, 1)
    y, good = b64(p["y"]), ripening.Segment(1, p["y"], p["pi"]).to_dict()
    odd = [{"t": t} for t in (
        1.0, 1.9, 0.9, -1, True, False, None, [1], "1", "+1", "-1", "01", "0_1", "0__1", "_1", "1_", "+_1", "+ 1",
        " 1\n", "\u30001", "\x1c1", "١", "1.0", "", "0" * 4300 + "1", 2, 2**63, 2**64 - 1, 1e19, math.nan, -2**70)]
    odd += [{"y": v} for v in (y + "==", y + "=", y[:-1] + "B", y[:8] + "****" + y[8:], y[:8] + "é" + y[8:], y[:-1], 7, None)]
    objects = [{"alg": "vdf-cg1", "segments": [good | change]} for change in [*odd, {"more": 1}]]
    objects += [{"alg": "vdf-cg1", "segments": s} for s in (None, good, [[]], ["t"], [{"t": 1, "y": y}])]
    objects += [{"alg": "VDF-CG1", "segments": [good]}, {"segments": [good]}, [good], None]
    for value in objects:
        verdict = "syntax"
        try:
            chain = ripening.Chain.from_manifest(value)
            verdict = "ripening"
            ripening.verify(KEY, chain)
            verdict = "valid"
        except ripening.RipeningError:
            pass
        print(json.dumps({"ripening": value, "verdict": verdict}))
    for shape in ("vdf-cg1;t=7;y=%s", " vdf-cg1;\tt=007;\u2003y=%s\n", "vdf-cg1; t=0; y=%s", "vdf-cg1; t=४२; y=%s",
                  "vdf-cg1; t=18446744073709551615; y=%s", "vdf-cg1; t=+7; y=%s", "vdf-cg1; t=7; y=%s==",
                  "vdf-cg1; t=7; y=%sA", "vdf-cg1; t=7; y=%s; x=1", "vdf-cg1; y=%s; t=7", "vdf-cg2; t=7; y=%s"):
        try:
            point = ripening.format_header(*ripening.parse_header(shape % y))
        except ripening.RipeningError:
            point = ""
        print(json.dumps({"header": shape % y, "verdict": point}))


def speed():
    p = prove(prove(ripening.GENERATOR, 100)["y"], 1000)
    seconds = timeit.timeit(lambda: chiavdf.verify_wesolowski(D, p["x"], p["y"], p["pi"], p["t"]), number=200)
    print(f"segment: {seconds / 200 * 1000:.2f} ms")
    seconds = timeit.timeit(lambda: [ripening.discriminant(bytes([i]) + bytes(31)) for i in range(50)], number=1)
    print(f"discriminant: {seconds / 50 * 1000:.2f} ms")


if __name__ == "__main__":
    {"proofs": proofs, "spellings": spellings, "speed": speed}[sys.argv[1]](*map(int, sys.argv[2:]))
