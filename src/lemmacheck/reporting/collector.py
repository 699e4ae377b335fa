"""Collects the results of a pytest run into a report. Under xdist each is attached to its test's report."""

import os
from collections.abc import Generator
from itertools import pairwise
from typing import Any

import pytest

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.listeners import Role, listeners
from lemmacheck.properties.engine.results import Result
from lemmacheck.reporting.outputs import PAGE_FILE, require_output_directory
from lemmacheck.reports.contents import ReportPart
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.proofs import Proofs
from lemmacheck.reports.prose import format_count
lazy from lemmacheck.reporting.publishing import publish_parts

OPTION = "--lemmacheck-report"
REPORT_ATTRIBUTE = "lemmacheck_parts"
"""The attribute of a `TestReport` that holds its test's results, each a `ReportPart` as JSON."""


class ResultCollector:
    """The pytest plugin that writes a report into `directory`. It raises `UsageError` if it may not."""

    def __init__(self, config: pytest.Config, directory: str) -> None:
        self.config, self.output_directory = config, config.invocation_params.dir / directory
        is_separate_argument = (OPTION, directory) in pairwise(map(str, config.invocation_params.args))
        if is_separate_argument and self._contains_tests():
            raise pytest.UsageError(
                f"{OPTION} took {directory}, which holds tests, as its output directory. To run those tests, "
                f"put {directory} before the option. To write there, use {OPTION}={directory}."
            )
        try:
            require_output_directory(self.output_directory)
        except SetupError as error:
            raise pytest.UsageError(f"{OPTION}: {error}") from None
        self.current_test: pytest.Item | None = None
        self.pending_parts: list[str] = []
        self.received_parts: list[tuple[str, str]] = []
        self.failed_without_result: set[str] = set()
        self.summary_line = ""
        listeners.append(self._record_result)
        config.add_cleanup(lambda: listeners.remove(self._record_result))

    def _contains_tests(self) -> bool:
        return any(any(self.output_directory.rglob(each)) for each in self.config.getini("python_files"))

    def _record_result(self, result: Result | Proofs, role: Role) -> None:
        origin, test = "", self.current_test
        if test is not None:
            role = "faulty" if test.get_closest_marker("lemmacheck_faulty") else role
            # The node id that `pytest` accepts in the directory where it was started.
            path = os.path.relpath(test.path, self.config.invocation_params.dir)
            origin = f"{path}::{test.nodeid.partition('::')[2]}"
        if isinstance(result, Result):
            part = ReportPart(entries=[Entry(role=role, origin=origin, result=result)])
        elif role == "faulty":
            return
        else:
            part = ReportPart(proofs=result)
        self.pending_parts.append(part.model_dump_json())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self.current_test = item
        try:
            return (yield)
        finally:
            self.current_test = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self.pending_parts:
            setattr(report, REPORT_ATTRIBUTE, self.pending_parts)
            self.pending_parts = []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.received_parts += [(report.nodeid, part) for part in getattr(report, REPORT_ATTRIBUTE, [])]
        if report.failed and not hasattr(report, REPORT_ATTRIBUTE):
            self.failed_without_result.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_usage_error = session.exitstatus == pytest.ExitCode.USAGE_ERROR
        if hasattr(self.config, "workerinput") or self.config.option.collectonly or is_usage_error:
            return
        # Sorted by node id, so that the order does not depend on xdist's scheduling.
        texts = [text for _, text in sorted(self.received_parts, key=lambda item: item[0])]
        parts = [ReportPart.model_validate_json(text) for text in (*texts, *self.pending_parts)]
        try:
            published = publish_parts([*parts, self._describe_omissions(session)], self.output_directory)
        except SetupError as error:
            self.summary_line, session.exitstatus = str(error), pytest.ExitCode.USAGE_ERROR
        else:
            count = format_count(len(published.entries), "result")
            self.summary_line = f"{published.verdict}, {count}, {self.output_directory / PAGE_FILE}"

    def _describe_omissions(self, session: pytest.Session) -> ReportPart:
        is_interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED
        is_stopped = bool(is_interrupted or session.shouldfail or session.shouldstop)
        left_out = ["the tests after pytest stopped."] if is_stopped else []
        if failed := sorted(self.failed_without_result):
            count = format_count(len(failed), "test")
            left_out.append(f"{count} that failed with no result, such as {failed[0]}.")
        return ReportPart(left_out=left_out, unfinished=is_stopped)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary_line:
            terminalreporter.write_sep("-", f"lemmacheck report: {self.summary_line}")
