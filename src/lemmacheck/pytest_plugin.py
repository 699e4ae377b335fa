"""`pytest --lemmacheck-report=DIR`. Every pytest run loads this module, so it imports nothing until asked."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("lemmacheck").addoption(
        "--lemmacheck-report",
        nargs="?",
        const="lemmacheck-report",
        metavar="DIR",
        help="write a report of every lemmacheck check in this run (default directory: lemmacheck-report)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "lemmacheck_faulty: this test's subjects are meant to be refuted")
    if (directory := config.getoption("--lemmacheck-report")) is not None:
        from lemmacheck.reporting.collector import ResultCollector

        config.pluginmanager.register(ResultCollector(config, directory))
