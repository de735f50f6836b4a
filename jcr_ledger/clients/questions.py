"""Questions that an agent puts to the person through a tool, and the answers in the tool's result."""

from collections.abc import Sequence
from contextlib import suppress

from jcr_ledger.clients.actions import Question
from jcr_ledger.clients.records import as_arguments


def answers_to(questions: Sequence[Question], result: str) -> list[tuple[str, str]]:
    """Each question that was answered, with its answer."""
    given = as_arguments(result).get("answers")
    found = (
        _in_json(given.get(each.key)) if isinstance(given, dict) else _in_sentence(each, questions, result)
        for each in questions
    )
    return [(question.text, answer) for question, answer in zip(questions, found, strict=True) if answer]


def _in_json(answer: object) -> str:
    """One text, or the options that were chosen."""
    chosen = answer.get("answers") if isinstance(answer, dict) else answer
    return ", ".join(each for each in (chosen if isinstance(chosen, list) else [chosen]) if isinstance(each, str))


def _in_sentence(question: Question, questions: Sequence[Question], result: str) -> str:
    """`"Which one?"="The first", "When?"="Now".` Quotes inside an answer are not escaped."""
    rest = result.partition(f'"{question.text}"="')[2]
    for other in questions:
        rest = rest.partition(f', "{other.text}"="')[0]
    with suppress(ValueError):
        return rest[: rest.rindex('"')]
    return ""
