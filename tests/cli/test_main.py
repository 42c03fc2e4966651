import tomllib

from tests.helpers import ROOT


def test_version(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").out == f"roadweather {version}\n"
