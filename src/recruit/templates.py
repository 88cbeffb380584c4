"""Where Recruit's own templates are: inside the package when it came as a wheel, else in the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
STACKS = _PACKAGE / "stacks" if (_PACKAGE / "stacks").is_dir() else _PACKAGE.parents[1]
