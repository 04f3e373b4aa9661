"""Tells which action a query asks for and which a tool performs, whatever verb each uses."""

from collections.abc import Sequence, Set

from toolcast.search.words import FILLER_WORDS, STOP_WORDS, is_plural, singular

# An underscore joins the words of a phrasal verb.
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
