"""`larder report`, `diff` and `replay`, on traces that Larder did not write."""

import json
import random
from collections import Counter

from commands import (
    ALLOCATE,
    FREE,
    PLACES,
    CommandTest,
    shelves_of,
    trace_bytes,
    trace_record,
)

MIB = 2**20


def held(sizes):
    """A trace that holds `sizes`, by shelf, all at once."""
    return trace_bytes(
        trace_record(ALLOCATE, key=key, size=size, label=b"v", shelf=shelf)
        for key, (shelf, size) in enumerate(sizes.items())
    )


def made_and_freed(label, size, key=1):
    common = {"place": 1, "key": key, "size": size, "label": label, "element": b"double"}
    return [trace_record(ALLOCATE, **common), trace_record(FREE, **common)]


class TraceTest(CommandTest):
    def write(self, name, content):
        (self.folder / name).write_bytes(content)
        return name


class Report(TraceTest):
    def test_it_agrees_with_a_model(self):
        chance = random.Random(1)
        records, live, now, peak, at_peak = [], {}, Counter(), Counter(), {}
        for time in range(6000):
            key = chance.randrange(300) * 64
            if key in live:
                shelf, place, size = live.pop(key)
                kind, change = FREE, -size
            else:
                shelf = chance.choice(["", "a", "a/b", "a/b/c", "a-", "d/e"])
                place, size = chance.randrange(2), chance.randrange(1, 10**6)
                live[key] = (shelf, place, size)
                kind, change = ALLOCATE, size
            records.append(
                trace_record(kind, place=place, time=time, key=key, size=size, shelf=shelf.encode())
            )
            before = peak["", PLACES[place]]
            names = shelf.split("/") if shelf else []
            for depth in range(len(names) + 1):
                line = ("/".join(names[:depth]), PLACES[place])
                now[line] += change
                peak[line] = max(peak[line], now[line])
            if now["", PLACES[place]] > before:
                at_peak[PLACES[place]] = now.copy()
        report = self.printed("report", self.write("t", trace_bytes(records)))
        shelves = shelves_of(report)
        for (path, place), most in peak.items():
            figures = shelves[path][place]
            self.assertEqual(
                (figures["live"], figures["peak"], figures["at_peak"]),
                (now[path, place], most, at_peak[place][path, place]),
            )
        for name, place in report["places"].items():
            self.assertEqual(sum(view["bytes"] for view in place["at_peak"]), peak["", name])
            self.assertEqual(max(each["total"] for each in place["timeline"]), peak["", name])
            self.assertLessEqual(len(place["timeline"]), 1026)

    def test_labels_stay_text(self):
        label = b"</script><b>\x1b[2J\xff"
        self.write("t", trace_bytes(made_and_freed(label, 8) * 2))
        self.larder("report", "t", "--output=r.html")
        self.assertNotIn("</script><b>", (self.folder / "r.html").read_text())
        for command in ("report", "replay"):
            self.assertIn(r"\x1b[2J\xff", self.larder(command, "t").stdout)
        shown = self.printed("replay", "t")["labels"][0]["label"]
        self.assertEqual(shown, label.decode(errors="replace"))

    def test_bad_traces_are_named(self):
        good = held({b"a": 1, b"b": 2})
        twice = trace_bytes([trace_record(ALLOCATE)] * 2)
        for content, named in (
            (b"", "Larder trace"),
            (b"some other file entirely", "Larder trace"),
            (good[:12], "truncated"),
            (trace_bytes([], version=3), "version 3.*upgrade"),
            (good[:16] + b"\x07" + good[17:], "damaged at byte 16"),
            (held({b"a": 2**63}), "damaged at byte 16"),
            (twice, "damaged at byte 64"),
        ):
            self.write("t", content)
            for words, status in ((["report"], 1), (["replay"], 1), (["diff", "t"], 2)):
                self.assertRegex(self.larder(*words, "t", status=status).stderr, named)
        self.assertIn("No such file", self.larder("report", "absent", status=1).stderr)
        self.assertIn(
            "trace itself",
            self.larder("report", "t", "--output=t", "--format=text", status=2).stderr,
        )

    def test_a_truncated_trace_is_read_as_far_as_it_goes(self):
        self.write("t", held({b"a": 1, b"b": 2})[:100])
        result = self.larder("report", "t", "--format", "json")
        self.assertIn("truncated at byte 100", result.stderr)
        self.assertEqual(json.loads(result.stdout)["places"]["host"]["peak"], 1)
        self.assertIn("truncated", self.larder("replay", "t").stderr)
        self.assertRegex(self.larder("diff", "t", "t", status=2).stderr, "truncated.*--partial")
        self.assertIn("No shelf grew", self.larder("diff", "t", "t", "--partial").stdout)


class Diff(TraceTest):
    def grown(self, *words):
        lines = self.larder("diff", *words, status=1).stdout.splitlines()
        return {line.split()[0] for line in lines if line.endswith(" grew")}

    def test_the_threshold_decides_the_status(self):
        self.write("a", held({b"big": 1000_000, b"small": 100, b"gone": 500_000}))
        self.write("b", held({b"big": 1100_000, b"small": 200, b"new": 10}))
        self.assertEqual(self.grown("a", "b"), {"big", "small", "new"})
        self.assertEqual(self.grown("a", "b", "--threshold=10%"), {"small", "new"})
        self.assertEqual(self.grown("a", "b", "--threshold=100"), {"big"})
        self.assertEqual(self.grown("a", "b", "--threshold=9.9%,1kB"), {"big"})
        self.assertIn("No shelf grew", self.larder("diff", "a", "b", "--threshold=10%,1kB").stdout)
        self.assertEqual(self.grown("b", "a"), {"(all)", "gone"})

    def test_a_json_report_stands_for_its_trace(self):
        self.write("t", held({'a/"<é😀>\\'.encode(): 5, b"bad\xff": 7}))
        report = self.printed("report", "t")
        self.write("r.json", json.dumps(report, indent=2, sort_keys=True).encode())
        self.assertEqual(self.larder("diff", "t", "r.json").stdout, "No shelf grew.\n")
        for text, named in (
            (json.dumps(report)[:200], "truncated"),
            (json.dumps(report | {"version": 2}), "version 2"),
            ('{"a": 1}', "not a Larder report"),
            ('{"a":' + "[" * 100000, "nesting"),
        ):
            self.write("r.json", text.encode())
            self.assertIn(named, self.larder("diff", "t", "r.json", status=2).stderr)


class Replay(TraceTest):
    def setUp(self):
        super().setUp()
        records = made_and_freed(b"setup", 3 * MIB)
        for step in range(100):
            records += made_and_freed(b"flux", 4 * MIB)
            records += made_and_freed(b"list", 1000 + step) if step % 2 else []
        records += made_and_freed(b"output", 100 * MIB)
        self.write("t", trace_bytes(records))

    def test_it_counts_calls_and_labels(self):
        found = self.printed("replay", "t")
        device = found["places"]["device"]
        self.assertEqual((device["stock_calls"], device["peak_live"]), (304, 100 * MIB))
        self.assertLessEqual(device["pooled_calls"], 8)
        self.assertEqual(
            [(each["label"], each["reallocations"], each["resizes"]) for each in found["labels"]],
            [("flux", 99, 0), ("list", 49, 49)],
        )

    def test_it_follows_the_settings(self):
        unpooled = self.printed("replay", "t", LARDER_POOL="none")
        self.assertEqual(unpooled["places"]["device"]["pooled_calls"], 304)
        self.assertEqual(unpooled["settings"]["LARDER_POOL"], "device")
        limited = self.printed("replay", "t", "--capacity=100MiB", LARDER_POOL_LIMIT="50%")
        self.assertEqual(limited["places"]["device"]["refusals"], 1)
        self.assertEqual(limited["settings"]["LARDER_POOL_LIMIT"], "none")
        self.assertGreater(self.printed("replay", "t", "--busy")["places"]["device"]["waits"], 0)

    def test_its_advice_costs_nothing(self):
        found = self.printed("replay", "t")
        self.assertEqual(found["settings"]["LARDER_POOL_MAX_BLOCK_SIZE"], "4MiB")
        advised = self.printed("replay", "t", **found["settings"])
        for figure in ("pooled_calls", "peak_reserved"):
            self.assertLessEqual(
                advised["places"]["device"][figure], found["places"]["device"][figure]
            )

    def test_a_frequent_label_is_found_among_many(self):
        records = []
        for i in range(25_000):
            records += made_and_freed(b"often" if i % 100 == 0 else b"once %d" % i, 64)
        self.write("t", trace_bytes(records))
        self.assertRegex(
            self.larder("replay", "t").stdout, r"at least.*\n.*\n +'often' +device +249 "
        )
