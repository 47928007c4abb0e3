"""What `import paddle` finds under `umiak run`: a module that puts umiak in its own place."""

import os
import sys

import umiak

del sys.modules[__name__]
umiak.install_as_paddle()
if "UMIAK_REPORT" in os.environ:
    from umiak._alias import report

    report.start()
