import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
SPECS = ROOT / "specs"
COMMAND = Path(sys.executable).with_name("genlore")


def read_code_blocks(page):
    """Return the language and text of each fenced block."""
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


class CliResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Server(NamedTuple):
    address: str
    kb: Path
    process: subprocess.Popen
    metrics: str | None = None


@contextmanager
def start_server(kb, *flags, **popen):
    command = [COMMAND, "serve", "--listen", "127.0.0.1:0", "--kb", kb, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            ready = process.stdout.readline()
            assert ready.startswith("Listening on "), "the server did not start"
            yield Server(ready.split()[2], kb, process, ready.split()[-1] if "--metrics" in flags else None)
        finally:
            process.kill()
