"""Reads names, descriptions and queries: their words, their action, and an API's phrases."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import pairwise

from toolcast import names

ROOT_LETTERS = 6
STOP_WORDS = frozenset(
    "a about an and any are as at be been but by can could did do does for from give had has have "
    "how i if in into is it its let like me my need of on or our please s should so some tell than "
    "that the their them then there these this to us using want was we were what when where which "
    "who why will with would you your".split()
)
FILLER_WORDS = frozenset(["detail", "details", "info", "information"])  # As in "get order details".

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CJK = f"{_HAN}\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"  # Han, kana and Hangul.
_TOKEN = re.compile(rf"([{_CJK}]+)|[^\W_{_CJK}]+")
_HAN_CHARACTER = re.compile(f"[{_HAN}]")


def search_words(text: str) -> list[str]:
    """Return a text's words in lower case, without numbers.

    Chinese and Japanese have no spaces, and Korean joins particles to its words. In these
    languages every pair of neighbouring characters counts as a word, as does each Han character.
    """
    words: list[str] = []
    for token in _TOKEN.finditer(unicodedata.normalize("NFKC", text)):
        if run := token[1]:
            words += [*map("".join, pairwise(run)), *_HAN_CHARACTER.findall(run)] or [run]
        else:
            word = token[0]
            is_one_word = word.isupper() or word[1:].islower()  # As `2FA` and `K8s` are.
            parts = [word] if is_one_word else names.words(word)
            words += [part.casefold() for part in parts if not part.isdigit()]
    return words


def singular(word: str) -> str:
    """Return the singular of a regular English plural, and any other word as it is."""
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    return word[:-2] if word.endswith(("sses", "tuses", "xes", "ches", "shes")) else word[:-1]


def is_plural(word: str) -> bool:
    return singular(word) != word


def roots_of(words: Iterable[str]) -> frozenset[str]:
    """Return the words' beginnings, which `approve` and `approvals` share, without stop words."""
    return frozenset(_root(word) for word in words if word not in STOP_WORDS)


@lru_cache(maxsize=4096)
def _root(word: str) -> str:
    return singular(word)[:ROOT_LETTERS].removesuffix("e")


# A query and a tool may name one action by different verbs. An underscore joins a phrasal verb.
_VERBS = {
    "list": "list enumerate browse 列出 列表 一覧",
    "search": "search find query lookup look_up 搜索 查找 検索",
    "get": "get fetch retrieve read show view inspect describe download 获取 查询 查看 取得 表示",
    "create": "create add new make insert post register upload send set_up "
    "创建 新建 添加 作成 追加 登録",
    "update": "update edit modify change patch replace set rename move mark close reopen "
    "更新 修改 编辑 変更 編集",
    "delete": "delete remove destroy erase drop purge clear detach revoke kick get_rid "
    "删除 移除 削除",
    "cancel": "cancel stop abort terminate end 取消 停止 中止",
    "enable": "enable activate turn_on",
    "disable": "disable deactivate turn_off",
    "check": "check test verify validate",
    "retry": "retry rerun",
}
_ACTION_OF = {verb: action for action, verbs in _VERBS.items() for verb in verbs.split()}
READING = {"list", "search", "get", "read"}  # "read" stands for any of the other three.
_QUESTION_WORDS = set(
    "what which who whose when where why how is are was were did does do has have".split()
)


def is_verb(word: str) -> bool:
    return singular(word) in _ACTION_OF


def action_asked(words: Sequence[str]) -> str | None:
    """Return the action that a query asks for, if it is a question or has a verb at one end."""
    if not words:
        return None
    if words[0] in _QUESTION_WORDS:
        return "read"
    significant = [word for word in words if word not in STOP_WORDS] or words
    candidates = ["_".join(words[:2]), significant[0], significant[-1], *_not_english(words)]
    action = next((_ACTION_OF[word] for word in candidates if word in _ACTION_OF), None)
    if action == "get" or (action is None and len(words) == 1):
        return "list" if is_plural(words[-1]) and words[-1] not in FILLER_WORDS else "get"
    return action


def actions_named(name: Sequence[str], summary: Sequence[str]) -> set[str]:
    """Return the actions of the first verb in a tool's name, and of the verb of its summary."""
    verbs = [*[*filter(is_verb, name)][:1], *summary[:1], *_not_english(summary)]
    return {_ACTION_OF[singular(word)] for word in verbs if is_verb(word)}


def actions_of_route(method: str, last_segment: Sequence[str], named: Set[str]) -> set[str]:
    """Return what a route does by REST's conventions. A parameter is a segment with no words."""
    last_word = last_segment[-1] if last_segment else ""
    found = {_ACTION_OF[last_word]} if last_word in _ACTION_OF else set()
    match method:
        case "GET" if last_word and (is_plural(last_word) or "list" in named | found):
            return found | {"list", "search"}
        case "GET":
            return found | {"get"}
        case "DELETE":
            return found | {"delete"}
        case "PUT" | "PATCH":
            return found | {"update"}
        case "POST" if not named and not last_word:
            return {"update"}
        case "POST" if not named and is_plural(last_word):
            return {"create"}
    return found


def agreement(asked: str | None, performed: Set[str]) -> float:
    """Return 1 for the same action, 0.5 if both read or both write, and otherwise 0."""
    reads = not READING.isdisjoint(performed)
    if asked is None or (asked in READING) != reads:
        return float(asked in performed)
    return 1 if asked in performed or asked == "read" else 0.5


def _not_english(words: Sequence[str]) -> list[str]:
    """Return the words that count as verbs anywhere, since word order differs by language."""
    return [word for word in words if not word.isascii()]


_LONGEST_PHRASE = 3
_MIN_USES_FOR_INITIALS = 3
_ABBREVIATION = slice(4, 8)  # How many letters one may have.
# Capitals, or letters with no vowel, which are unlikely to be a word.
_INITIALS = re.compile(r"\b([A-Z]{2,3})s?\b|\b([b-df-hj-np-tv-z]{2,3}?)s?\b")


class Phrases:
    """Finds, for example, that `configmap` is `config map` and that `PR` is `pull request`."""

    def __init__(self, titles: Iterable[Sequence[str]]) -> None:
        """Each title is the words of a tool's name or summary."""
        uses: Counter[tuple[str, ...]] = Counter()
        self._words: set[str] = set()
        for title in titles:
            words = [singular(word) for word in title]
            self._words.update(words)
            uses.update(_phrases_in(words))
        self._by_joined: dict[str, tuple[str, ...]] = {}
        self._by_initials: dict[str, tuple[str, ...]] = {}
        for phrase, count in uses.most_common():
            self._by_joined.setdefault("".join(phrase), phrase)
            if count >= _MIN_USES_FOR_INITIALS and not is_verb(phrase[0]):
                self._by_initials.setdefault("".join(word[0] for word in phrase), phrase)

    def split(self, words: Iterable[str]) -> list[str]:
        """Return the words, with each one that is a joined phrase replaced by its parts."""
        return [part for word in words for part in self._by_joined.get(singular(word), [word])]

    def other_spellings(self, words: Sequence[str]) -> list[str]:
        """Return the API's words that join some of these or abbreviate one, as `repo` does."""
        joined = [singular("".join(phrase)) for phrase in _phrases_in(words)]
        starts = [word[:end] for word in words for end in range(len(word) - 2)[_ABBREVIATION]]
        return [word for word in [*joined, *starts] if word in self._words]

    def spelled_out(self, query: str) -> str:
        """Return the query, with a phrase in place of any initials that the API does not use."""

        def replacement(match: re.Match[str]) -> str:
            initials = (match[1] or match[2]).lower()
            is_word = initials in self._words or match[0].lower() in STOP_WORDS
            phrase = None if is_word else self._by_initials.get(initials)
            return " ".join([initials, *phrase]) if phrase else match[0]

        return _INITIALS.sub(replacement, query)


def _phrases_in(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for start in range(len(words)):
        for end in range(start + 2, min(start + _LONGEST_PHRASE, len(words)) + 1):
            phrase = tuple(words[start:end])
            if STOP_WORDS.isdisjoint(phrase) and "".join(phrase).isascii():
                yield phrase
