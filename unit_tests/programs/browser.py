"""Opens a page in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
import unittest

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
needs_browser = unittest.skipUnless(BROWSER or os.environ.get("CI"), "Chromium is not installed")


def in_browser(folder, page, expression, actions=""):
    """The value of a JavaScript expression once the page has drawn itself."""
    probe = f"{actions}; document.body.dataset.probe = JSON.stringify({expression})"
    path = folder / "probed.html"
    path.write_text(page.replace("</body>", f"<script>{probe}</script></body>"))
    quiet = "gpu quic background-networking component-update sync".split()
    dom = subprocess.run(
        [BROWSER, "--headless", "--no-first-run", f"--user-data-dir={folder}/profile"]
        + [f"--disable-{feature}" for feature in quiet]
        + (["--no-sandbox"] if os.geteuid() == 0 else [])
        + ["--dump-dom", path.as_uri()],
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    ).stdout
    return json.loads(html.unescape(re.search('data-probe="([^"]*)"', dom)[1]))
