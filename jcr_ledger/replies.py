"""Prompts such as "yes" or "2", which mean nothing without the words that they answer."""

import re

_WORD = re.compile(r"[^\W_]+(?:'\w+)?|\+1|👍")
_YES = re.compile(
    r"(?:y|ye[spa]|yeah|yup|sure|agreed?|approved?|correct|exactly|absolutely|lgtm|sgtm|\+1|👍|go ahead|go for it"
    r"|do (?:it|that|so)|make it so|(?:sounds|looks) (?:good|great|right)|s[ií]|sim|oui|ja|да|tak|네|응)(?: |$)"
    r"|はい|好的|是的|可以|继续"
)
_OPTION = r"(?:1?\d|[a-e]|first|second|third|fourth|last|former|latter)"
_NAMES_OPTION = re.compile(
    rf"\b(?:option|approach|variant|plan) {_OPTION}\b|^\d (?:and|but|then|with|please|is|sounds)\b"
)
# Words that name no work of their own.
_EMPTY = re.compile(
    rf"{_OPTION}|o?k(?:ay)?|alright|right|fine|good|great|perfect|cool|nice|well|so|now|then|please|pls|plz|thanks?"
    r"|i|i'm|am|we|you|your|let'?s|let|us|the|and|or|to|with|of|on|for|in|as|is|are|just|too|also|until|one|ones"
    r"|it|that|this|them|these|those|all|both|each|everything|rest|remaining|above|next|again|ready|done|ahead|update|status"
    r"|go|going|do|continue|proceed|carry|keep|resume|retry|try|start|finish|complete|implement|implementation"
    r"|apply|fix|make|execute|run|ship|address|use|take|pick|recommended|suggested|proposed|optional"
    r"|(?:plan|step|phase|option|change|suggestion|recommendation|item|task|issue|finding)s?|fixes|work"
)
_POINTS_BACK = re.compile(r"\b(?:them|these|those|both|above|(?:recommend|suggest|propos)\w+)\b")
_LONGEST_YES, _FEW_WORDS, _VERY_FEW_WORDS = 200, 10, 4

_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s")
_LABELLED = re.compile(r"[\s#*-]*(?:option |approach )?\(?(\d{1,2}|[a-e])\**(?:[.):]| [-\N{EM DASH}(])", re.IGNORECASE)
_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4"}
_OFFER = re.compile(
    r"\?(?![\w`])|\N{FULLWIDTH QUESTION MARK}|\b(?:if you(?:.d| would)? (?:want|like|prefer)|want me to|let me know"
    r"|say the word|next steps|i can (?:also|now|next))\b"
)
_MARKUP = re.compile(r"</?[a-z_]+>|\*\*")
_HEADING = re.compile(r"^#{1,6} (.*?):?$", re.MULTILINE)
_RESERVATION = re.compile(r"\b(?:but|not|except|instead|only)\b")
_SENTENCE_END = re.compile(r"[.!] ")
_CLOSING_LINES = 12


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def is_reply(prompt: str, said_before: str | None) -> bool:
    """Whether a prompt only agrees, chooses or says to go on. `said_before` is how the agent ended its turn."""
    if len(prompt) > _LONGEST_YES or not (words := _words(prompt)):
        return False
    if all(map(_EMPTY.fullmatch, words)):
        return True
    line = re.sub(r"^(?:(?:o?k|okay|great|perfect|good|please) )+", "", " ".join(words))
    if _YES.match(line) or (said_before and _NAMES_OPTION.search(line)):
        return True
    if not said_before or prompt.rstrip().endswith("?") or len(prompt) > 8 * _FEW_WORDS:
        return False
    if len(words) <= _FEW_WORDS and _POINTS_BACK.search(line):
        return True
    # This holds in any language: a word or two after a question answer it.
    is_curt = len(words) <= _VERY_FEW_WORDS and len(prompt) <= 8 * _VERY_FEW_WORDS
    return is_curt and bool(_OFFER.search(_lines(said_before)[-1].lower()))


def without_markup(text: str) -> str:
    return _MARKUP.sub("", _HEADING.sub(r"\1:", text))


def _lines(text: str) -> list[str]:
    return [line for line in without_markup(text).splitlines() if line.strip()] or [""]


def answered_part(message: str, reply: str) -> str:
    """The part of an agent's message that a reply takes up: the options that it picks, or else the closing offer."""
    lines, words = _lines(message), _words(reply)
    if chosen := _options(lines, words):
        return "\n".join(chosen)
    closing = range(len(lines))[-_CLOSING_LINES:]
    at = next((at for at in reversed(closing) if _OFFER.search(lines[at].lower())), None)
    if at is None or "plan" in words:
        return "\n".join(lines)
    # "Shall I go on?" says little without what stands before it.
    if at and (_ITEM.match(lines[at]) or (len(lines[at]) < 50 and at == len(lines) - 1)):
        at -= 1
        while at and _ITEM.match(lines[at]):
            at -= 1
    elif offer := _OFFER.search(lines[at].lower()):
        lines[at] = lines[at][lines[at].rfind(". ", 0, max(0, offer.start() - 40)) + 1 :]
    return "\n".join(lines[at:]).strip()


def agreed_part(message: str, reply: str) -> str:
    """The option that a reply picks, or the offer that it says yes to. Empty for any other prompt."""
    if len(reply) > _LONGEST_YES or not (words := _words(reply)) or _RESERVATION.search(reply.lower()):
        return ""
    if not (_YES.match(" ".join(words)) or all(map(_EMPTY.fullmatch, words))):
        return ""
    closing = [line for line in _lines(message)[-_CLOSING_LINES:] if _OFFER.search(line.lower())]
    # A yes to "this, or that?" does not say which.
    offers = [_SENTENCE_END.split(line.strip())[-1] for line in closing[-1:] if " or " not in line]
    return "\n".join(_options(_lines(message), words) or offers)


def _options(lines: list[str], words: list[str]) -> list[str]:
    """Of several lists, the last is the one on offer."""
    labelled = {found[1].lower(): line.strip() for line in lines if (found := _LABELLED.match(line))}
    named = (_ORDINALS.get(word, word) for at, word in enumerate(words) if word != "a" or _is_label(words, at))
    return [labelled[name] for name in dict.fromkeys(named) if name in labelled]


def _is_label(words: list[str], at: int) -> bool:
    """Whether an "a" names an option, and is not the article."""
    return words[at + 1 : at + 2] in ([], ["and"], ["please"]) or words[at - 1 : at] == ["option"]
