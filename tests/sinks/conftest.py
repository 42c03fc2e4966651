from pathlib import Path

import pytest

from roadweather.sinks import courier, ending, ledger, outbox, relay
from roadweather.sinks.relay import Sinks
from tests.sinks.parts import Receiver, fleet_of


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(courier, "_FIRST_WAIT", 0.01)
    monkeypatch.setattr("roadweather.sinks.target.Target.longest_wait", 0.05)
    monkeypatch.setattr(relay, "_TICK", 0.02)
    monkeypatch.setattr(ledger, "_RETRY_EVERY", 0.02)
    monkeypatch.setattr(outbox, "_LOOK_EVERY", 0.05)
    monkeypatch.setattr(ending, "_LIVE_PATIENCE", 20)


@pytest.fixture
def start():
    """Start sinks as the service does. All are closed after the test."""
    started = []

    def open_sinks(*rules, cameras=("pass",), **options):
        started.append(sinks := Sinks(**{"state": Path("state")} | options))
        sinks.set_cameras(cameras if hasattr(cameras, "cameras") else fleet_of(*cameras))
        sinks.set_rules(list(rules))
        return sinks

    open_sinks.started = started
    return open_sinks


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item):
    """A fixture would close them too late: output is not captured between a test's phases."""
    try:
        return (yield)
    finally:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ending, "_LIVE_PATIENCE", 0)
            patch.setattr(ending, "_REPLAY_PATIENCE", 0)
            for sinks in getattr(item.funcargs.get("start"), "started", []):
                sinks.close()


@pytest.fixture
def hook():
    with Receiver().serving() as receiver:
        yield receiver


@pytest.fixture(autouse=True)
def said(monkeypatch):
    """The sinks' warnings."""
    lines = []
    monkeypatch.setattr("roadweather.sinks.notices.log.warning", lambda _, text: lines.append(text))
    return lines
