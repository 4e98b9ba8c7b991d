"""What counts as growth and as churn, in traces of version 1 that Larder did not write."""

import itertools
import random

from commands import ALLOCATE, ENTER, FREE, LEAVE, CommandTest, trace_bytes, trace_record


class Script:
    def __init__(self):
        self.records, self.live, self.keys, self.time = [], {}, itertools.count(), 0

    def add(self, kind, **fields):
        self.time += 1000
        self.records.append(trace_record(kind, time=self.time, **fields))

    def make(self, label, size=8000, region=""):
        key = next(self.keys)
        self.live[key] = {
            "key": key,
            "label": label.encode(),
            "size": size,
            "region": region.encode(),
        }
        self.add(ALLOCATE, **self.live[key])
        return key

    def drop(self, *keys):
        for key in keys:
            self.add(FREE, **self.live.pop(key))

    def loop(self, count, region="step"):
        for index in range(count):
            if region:
                self.add(ENTER, label=region.encode())
            yield index
            if region:
                self.add(LEAVE)


class Steps(CommandTest):
    def setUp(self):
        super().setUp()
        self.script = Script()

    def found(self):
        self.script.drop(*self.script.live)
        (self.folder / "trace").write_bytes(trace_bytes(self.script.records))
        self.script = Script()
        return sorted(
            (each["kind"], each["label"]) for each in self.printed("report", "trace")["findings"]
        )

    def test_a_set_up_is_no_growth(self):
        for region in ("", "block"):
            for block in self.script.loop(40, region):
                self.script.make(f"block_{block}")
            list(self.script.loop(50))
            self.assertEqual(self.found(), [])

    def test_nor_is_one_before_steps_that_cannot_be_seen(self):
        for block in range(100):
            self.script.make(f"block_{block}")
        self.script.time += 10**9
        self.assertEqual(self.found(), [])

    def test_nor_a_warm_up_or_a_last_output(self):
        for step in self.script.loop(100):
            if step < 10:
                self.script.make(f"cache {step}")
            for part in range(20 if step == 99 else 0):
                self.script.make(f"output {part}")
        self.assertEqual(self.found(), [])

    def test_nor_a_basis_that_each_solve_builds_again(self):
        for _ in self.script.loop(3, "solve"):
            self.script.drop(
                *[self.script.make(f"v{i}") for i in self.script.loop(30, "iteration")]
            )
        self.assertNotIn(("growth", "v#"), self.found())

    def test_temporaries_of_random_sizes_are_only_churn(self):
        for seed in range(12):
            chance = random.Random(seed)
            for _ in self.script.loop(200, "step" * (seed % 2)):
                self.script.drop(
                    self.script.make("a", chance.randrange(8, 10**5)), self.script.make("b")
                )
            self.assertEqual(self.found(), [("churn", "a"), ("churn", "b")], seed)

    def test_a_few_calls_from_different_regions_are_no_churn(self):
        for regions, expected in (("abcdef", []), ("123456", [("churn", "keys")])):
            for region in regions:
                self.script.drop(self.script.make("keys", region=region))
            self.assertEqual(self.found(), expected)

    def test_churn_in_an_earlier_loop_counts_if_it_is_dear(self):
        for size, expected in ((8000, []), (2**23, [("churn", "work")])):
            for _ in self.script.loop(50, "equilibrate"):
                self.script.drop(self.script.make("work", size))
            list(self.script.loop(500))
            self.assertEqual(self.found(), expected)

    def test_a_rare_buffer_is_no_churn(self):
        for step in self.script.loop(1000):
            if step % 10 == 0:
                self.script.drop(self.script.make("output", 2**23))
        self.assertEqual(self.found(), [])

    def test_growth_is_seen_by_a_temporary_alone(self):
        for step in self.script.loop(30, ""):
            self.script.drop(self.script.make("work"))
            self.script.make(f"t={step / 8}")
        self.assertEqual(self.found(), [("churn", "work"), ("growth", "t=#")])

    def test_growth_is_seen_with_nothing_else(self):
        for step in range(100):
            self.script.make(f"history_{step}")
        self.assertEqual(self.found(), [("growth", "history_#")])

    def test_growth_of_several_a_step_among_temporaries_of_one_label(self):
        for _ in self.script.loop(40):
            temporary = self.script.make("v")
            for _ in self.script.loop(20, "inner"):
                pass
            self.script.make("v")
            self.script.make("v")
            self.script.drop(temporary)
        self.assertEqual(self.found(), [("growth", "v")])

    def test_growth_in_every_tenth_step_before_an_output(self):
        for step in self.script.loop(200):
            if step % 10 == 0:
                self.script.make(f"snapshot_{step}")
        list(self.script.loop(20, "write"))
        self.assertEqual(self.found(), [("growth", "snapshot_#")])

    def test_a_leak_in_a_closed_trace(self):
        for index in range(3):
            del self.script.live[self.script.make(f"lost{index}")]
        self.assertEqual(self.found(), [("leak", "lost#")])
