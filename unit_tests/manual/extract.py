"""Makes one source file of the C++ in some pages. A fragment becomes a function of its own.

usage: extract.py OUTPUT PAGE...
"""

import re
import sys
from pathlib import Path

output, *pages = map(Path, sys.argv[1:])
text = '#include "given.hpp"\n'
for page in pages:
    markdown = page.read_text()
    for block in re.finditer(r"^```cpp\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE):
        line = markdown.count("\n", 0, block.start(1)) + 1
        text += "".join(re.findall(r"^#include.*\n", block[1], re.MULTILINE))
        code = f'#line {line} "{page}"\n' + re.sub(r"^#include.*", "", block[1], flags=re.MULTILINE)
        if "int main(" not in code:
            name = page.stem.lower().replace("-", "_")
            # A device's kernel cannot use global variables.
            head = f"void {name}_{line}([[maybe_unused]] Field u, [[maybe_unused]] Field next)"
            code = f"namespace manual {{\n{head} {{{{\n{code}}}}}\n}}\n"
        text += code
output.write_text(text)
