"""A drill's answer as an Allure result of its own, beside those of its runs."""

import uuid
from pathlib import Path

from allure_commons.logger import AllureFileLogger
from allure_commons.model2 import Label, Parameter, StatusDetails, TestResult
from allure_commons.types import LabelType
from allure_commons.utils import md5

from simoom.printable import printable
from simoom.report.allure.categories import message_for
from simoom.report.allure.results import STATUSES, add_categories
from simoom.report.answers import Answer, format_answer
from simoom.report.pages import render

_SUITE = "drills"


def add_answer(folder: Path, answer: Answer) -> None:
    identity, target = printable(answer.identity), printable(answer.target)
    # A known bug fails its own run, but not the drill.
    ending = "pass" if answer.ending == "known" else answer.ending
    case = TestResult(
        uuid=str(uuid.uuid4()),
        name=printable(answer.headline),
        fullName=f"{identity}::drill",
        testCaseId=md5(identity, _SUITE),
        historyId=md5(identity, target, _SUITE),
        status=STATUSES[ending],
        start=round(1000 * answer.finished_at),
        stop=round(1000 * answer.finished_at),
        parameters=[Parameter(name="target", value=target)],
        descriptionHtml=render("answer.html", answer=answer, timeline_of=None),
        labels=[
            Label(LabelType.FRAMEWORK, "simoom"),
            Label(LabelType.PARENT_SUITE, target),
            Label(LabelType.SUITE, _SUITE),
            Label(LabelType.FEATURE, _SUITE),
            Label(LabelType.STORY, target),
            Label("check", _SUITE),
        ],
    )
    case.titlePath = [target, _SUITE]
    if ending != "pass":
        message = message_for(ending, [answer.headline])
        case.statusDetails = StatusDetails(message=message, trace=format_answer(answer))
    AllureFileLogger(folder).report_result(case)
    add_categories(folder)
