"""Print a pip constraint that pins each dependency to the lower bound in pyproject.toml."""

import tomllib
from itertools import chain

from generated import ROOT

project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
extras = [requirements for name, requirements in project["optional-dependencies"].items() if name != "dev"]
for requirement in chain(project["dependencies"], *extras):
    print(requirement.partition(",")[0].replace(">=", "=="))
