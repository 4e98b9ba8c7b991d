"""Reports, read by Python's JSON parser and by a real browser."""

import json
import re

from browser import in_browser, needs_browser
from programs import ProgramTest, needs_ledger


@needs_ledger
class Reports(ProgramTest):
    def report(self, name, program, *arguments):
        self.run_program(program, *arguments, LARDER_REPORT=name)
        return (self.folder / name).read_text()

    def test_json_adds_up(self):
        report = json.loads(self.report("r.json", "SHELVES"))
        self.assertEqual((report["format"], report["version"]), ("larder-report", 1))
        device = report["places"]["device"]
        self.assertEqual(sum(view["bytes"] for view in device["at_peak"]), device["peak"])
        self.assertEqual(sum("krylov" in view["label"] for view in device["at_peak"]), 14)
        for memory in report["memories"]:
            parts = ("live", "idle", "context", "stack_reserve", "unexplained")
            self.assertEqual(sum(memory[part] for part in parts), memory["used"])

    def test_labels_stay_text(self):
        report = json.loads(self.report("r.json", "SCENARIOS", "hostile_labels"))
        labels = [view["label"] for view in report["places"]["device"]["at_peak"]]
        self.assertIn('a "quoted" \\ label\nwith a line', labels)
        self.assertIn("bad \ufffd\ufffd bytes/é", labels)
        self.assertLessEqual(max(map(len, labels)), 256)
        self.assertNotIn("\nwith a line", self.report("r.txt", "SCENARIOS", "hostile_labels"))
        self.assertNotIn("<img", self.report("r.html", "SCENARIOS", "hostile_labels"))

    def test_a_long_run_stays_small_and_keeps_its_peak(self):
        page = self.report("r.html", "SCENARIOS", "many_events")
        self.assertLess(len(page), 5_000_000)
        report = json.loads(re.search('type="application/json">(.*?)</script>', page, re.S)[1])
        timeline = report["places"]["device"]["timeline"]
        self.assertEqual(max(moment["total"] for moment in timeline), 1_001_000)
        self.assertLessEqual(len(report["shelves"]), 10_000)

    @needs_browser
    def test_the_page_draws_sorts_and_searches(self):
        page = self.report("r.html", "SHELVES")
        self.assertNotRegex(page, r"(src|href)=|url\(|@import")
        found = in_browser(
            self.folder,
            page,
            "{bands: $$('#timeline .band').length, peaks: $$('#timeline .peak').length,"
            " tiles: $$('#treemap .view').length, memories: $$('#memories tbody tr').length,"
            " labels: $$('#views tbody tr').map(row => row.cells[0].textContent)}",
            "const $$ = query => [...document.querySelectorAll(query)];"
            "$$('#search')[0].value = 'MULTIGRID';"
            "$$('#search')[0].dispatchEvent(new Event('input'));"
            "$$('#views th button')[0].click()",
        )
        self.assertEqual((found["bands"], found["peaks"], found["tiles"]), (5, 1, 22))
        self.assertGreaterEqual(found["memories"], 1)
        self.assertEqual(
            found["labels"], [f"multigrid/level of {n}" for n in (128, 256, 512, 1024)]
        )

    @needs_browser
    def test_the_page_runs_no_label(self):
        title, images, text = in_browser(
            self.folder,
            self.report("r.html", "SCENARIOS", "hostile_labels"),
            "[document.title, document.images.length, document.getElementById('views').innerText]",
        )
        self.assertEqual((title, images), ("Larder memory report", 0))
        self.assertIn("</script><script>document.title='run'</script>", text)
