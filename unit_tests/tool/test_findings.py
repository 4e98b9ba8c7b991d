"""Findings and their call sites, of a program with known flaws."""

import os
import signal
import unittest
from pathlib import Path

from browser import in_browser, needs_browser
from commands import CommandTest, shelves_of
from programs import needs_ledger

SOURCE = Path(__file__).with_name("faulty_program.cpp")
PLACE = "device" if os.environ["DEVICE"] else "host"
IS_SANITIZED = os.environ["IS_SANITIZED"] == "1"


def line_of(comment):
    (line,) = [
        n
        for n, text in enumerate(SOURCE.read_text().splitlines(), 1)
        if text.endswith(f"// {comment}")
    ]
    return line


def kinds_of(report):
    return sorted((each["kind"], each["label"]) for each in report["findings"])


def labels_of(views):
    return {view["label"] for view in views}


@needs_ledger
class FindingsTest(CommandTest):
    def study(self, *flaws, name="run", **more):
        """The run's own report, whose findings those of its trace must match."""
        options = ["--report", f"{name}.json", "--trace", f"{name}.trace"]
        self.result = self.watch("FAULTY", *flaws, options=options, **more)
        own, self.retold = self.saved(f"{name}.json"), self.printed("report", f"{name}.trace")
        keys = ("kind", "label", "place", "bytes", "count", "region", "site")
        found = [
            sorted(str([each[key] for key in keys]) for each in report["findings"])
            for report in (own, self.retold)
        ]
        self.assertEqual(*found)
        return own

    def assert_site(self, thing, comment):
        site = thing["site"]
        self.assertIn("faulty::", site["function"])
        if os.environ["HAS_LINES"] == "1":
            self.assertEqual(
                (Path(site["file"]).name, site["line"]), (SOURCE.name, line_of(comment))
            )

    def only(self, kind, label, *flaws):
        report = self.study(*flaws)
        self.assertEqual(kinds_of(report), [(kind, label)])
        return report["findings"][0]


class Kinds(FindingsTest):
    def test_a_steady_program_has_none(self):
        for flaws in ([], ["regions"]):
            report = self.study(*flaws)
            self.assertEqual((report["sought_findings"], report["findings"]), (True, []))

    def test_growth_with_and_without_regions(self):
        for flaws in ([], ["regions"]):
            finding = self.only("growth", "history_#", "growth", *flaws)
            self.assertEqual((finding["bytes"], finding["place"]), (23 * 4000, PLACE))
            self.assert_site(finding, "growth")

    def test_growth_by_resizing(self):
        self.assertEqual(self.only("growth", "log", "append")["bytes"], 24 * 800)

    def test_churn(self):
        finding = self.only("churn", "work/flux", "churn")
        self.assertEqual((finding["count"], finding["bytes"]), (23, 160_000))
        self.assertGreater(finding["seconds"], 0)
        self.assert_site(finding, "churn")
        self.assertRegex(self.result.stderr, "churn: 'work/flux'.*pooling would save")

    def test_many_views_after_the_loop_hide_nothing(self):
        for flaws in ([], ["regions"]):
            report = self.study("churn", "growth", "probes", *flaws)
            self.assertEqual(kinds_of(report), [("churn", "work/flux"), ("growth", "history_#")])

    def test_pooled_temporaries_are_no_churn(self):
        self.run_program("FAULTY_POOLED", "churn", "growth", "zeroing", LARDER_REPORT="r.json")
        self.assertEqual(
            kinds_of(self.saved("r.json")), [("growth", "history_#"), ("zeroing", "saved")]
        )

    def test_a_leak_is_one_line(self):
        report = self.study("leak")
        self.assertEqual(kinds_of(report), [("growth", "lost #"), ("leak", "lost #")])
        (leak,) = [each for each in report["findings"] if each["kind"] == "leak"]
        self.assertEqual((leak["count"], leak["bytes"]), (24, 24 * 800))
        self.assert_site(leak, "leak")
        self.assertRegex(
            self.result.stderr, "24 still alive.*\n.*'lost #', 24 of them, by faulty::run"
        )
        self.assertNotIn("lost 1", self.result.stderr)

    def test_zeroing(self):
        finding = self.only("zeroing", "saved", "zeroing")
        self.assertEqual(finding["bytes"], 2**22)
        self.assert_site(finding, "zeroing")

    def test_repeated_copies(self):
        self.assertEqual(self.only("repeated_copy", "table", "upload")["count"], 22)
        finding = self.only("repeated_copy", "table", "download")
        self.assertEqual((finding["count"], finding["bytes"]), (24, 24 * 8000))
        self.assertIn("faulty::announce_copy<>(", finding["site"]["function"])

    def test_a_peak_of_a_resize(self):
        finding = self.only("resize_peak", "start", "resize")
        self.assertEqual(finding["bytes"], 2**22)
        self.assert_site(finding, "resize_peak")

    def test_the_worst_is_first_and_opens_the_report(self):
        self.watch("FAULTY", "growth", "resize", options=["--report", "r.txt"])
        self.assertRegex(
            (self.folder / "r.txt").read_text(),
            r"(?s)\AMemory report[^\n]*\n\nFindings[^\n]*\n  resize_peak:.*  growth:.*Shelves",
        )

    def test_a_dynamic_views_chunks_have_its_label(self):
        own = self.study("dynamic")
        for report in (own, self.retold):
            self.assertIn(("growth", "plasma/electrons"), kinds_of(report))
            chunks = [
                view["label"]
                for view in report["places"][PLACE]["at_peak"]
                if view["bytes"] == 8192
            ]
            self.assertEqual(sorted(chunks), 72 * ["plasma/electrons"] + 2 * ["plasma/ions"])
            self.assertGreaterEqual(shelves_of(report)["plasma"][PLACE]["at_peak"], 74 * 8192)


class Sites(FindingsTest):
    def placed(self, **more):
        views = self.study(**more)["places"][PLACE]["at_peak"]
        return sum(view["site"] is not None for view in views if "block_" in view["label"])

    def test_they_are_sampled_by_bytes(self):
        self.assertEqual(self.placed(LARDER_CALL_SITES="all"), 12)
        self.assertEqual(self.placed(LARDER_CALL_SITES="off"), 0)
        self.assertEqual(self.placed(), 4)  # The first, second, fourth and eighth.
        self.assertIn(self.placed(LARDER_CALL_SITES="16000"), range(6, 11))

    def test_bad_settings_are_named(self):
        for name in ("LARDER_CALL_SITES", "LARDER_FINDINGS", "LARDER_RESIZE_IN_PLACE"):
            result = self.watch("FAULTY", status=2, **{name: "sometimes"})
            self.assertRegex(result.stderr, f"{name}.*accepts")


class Failures(FindingsTest):
    def assert_failure(self, report, cause):
        place = report["places"][PLACE]
        self.assertIn(cause, report["failure"])
        self.assertIn("late/last", labels_of(place["at_failure"]) - labels_of(place["at_peak"]))
        self.assertIn("start", labels_of(place["at_peak"]) - labels_of(place["at_failure"]))
        self.assertEqual(
            sum(view["bytes"] for view in place["at_failure"]), place["live_at_failure"]
        )
        self.assertEqual(kinds_of(report), [])

    @unittest.skipIf(IS_SANITIZED, "a sanitizer has these signals")
    def test_a_crash_writes_the_report(self):
        for flaw, number in (("abort", signal.SIGABRT), ("segv", signal.SIGSEGV)):
            self.watch("FAULTY", flaw, options=["--report", "r.json"], status=-number)
            self.assert_failure(self.saved("r.json"), f"signal {int(number)}")

    def test_a_killed_run_is_reported_from_its_trace(self):
        self.assert_failure(self.study("kill", status=-signal.SIGKILL), "broke off")
        self.assertRegex(
            self.larder("report", "run.trace").stdout,
            "(?s)Largest at the peak.*Live when.*late/last",
        )

    def test_a_refusal_outlasts_the_unwinding(self):
        result = self.run_program(
            "FAULTY_POOLED",
            "refusal",
            LARDER_BUDGETS="late=1MiB",
            LARDER_REPORT="r.json",
            LARDER_TRACE="r.trace",
        )
        self.assertIn("refused", result.stdout)
        for report in (self.saved("r.json"), self.printed("report", "r.trace")):
            self.assert_failure(report, "refused")
            self.assertEqual(report["places"][PLACE]["live"], [])


class Page(FindingsTest):
    @needs_browser
    def test_findings_are_listed_and_marked_on_the_timeline(self):
        flaws = ("growth", "resize", "regions")
        self.watch("FAULTY", *flaws, options=["--report", "r.html"])
        found = in_browser(
            self.folder,
            (self.folder / "r.html").read_text(),
            "{items: $$('#findings li').map(item => item.innerText),"
            " marks: $$('#timeline .finding').map(mark => mark.id),"
            " chosen: $$('.chosen').map(node => node.id).sort()}",
            "const $$ = query => [...document.querySelectorAll(query)];"
            "$$('#findings button')[1].click()",
        )
        self.assertEqual(found["marks"], ["mark-0", "mark-1"])
        self.assertEqual(found["chosen"], ["finding-1", "mark-1"])
        self.assertRegex(found["items"][1], "(?s)growth.*history_#.*faulty::run.*region step")


class Gates(FindingsTest):
    def test_report_fails_on_findings_and_peaks(self):
        self.study("churn")
        for file in ("run.json", "run.trace"):
            self.larder("report", file, "--fail-on", "Growth, resize-peak", "--max-peak", "9MiB")
            self.assertIn(
                "work/flux", self.larder("report", file, "--fail-on=any", status=1).stderr
            )
            self.assertIn(
                "is over 8", self.larder("report", file, "--max-peak=8MiB", status=1).stderr
            )
        self.assertIn(
            "churn, leak", self.larder("report", "run.json", "--fail-on=leek", status=2).stderr
        )

    def test_diff_fails_only_on_a_new_finding(self):
        self.study("churn", name="a")
        self.study("churn", "zeroing", name="b")
        result = self.larder("diff", "a.json", "b.trace")
        self.assertRegex(result.stdout, "New findings:\n  zeroing")
        self.assertNotIn("churn", result.stdout)
        self.larder("diff", "a.json", "b.trace", "--fail-on=any", status=1)
        self.larder("diff", "a.json", "b.trace", "--fail-on=churn,leak")
        self.larder("diff", "b.json", "a.trace", "--fail-on=any")

    def test_a_run_without_findings_cannot_pass(self):
        self.watch("FAULTY", options=["--report", "r.json"], LARDER_FINDINGS="off")
        self.assertIn(
            "did not seek", self.larder("report", "r.json", "--fail-on=any", status=2).stderr
        )
