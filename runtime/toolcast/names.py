"""Splits names into words, keeps them unique, and tells a credential or a cursor by its name."""

import difflib
import re
import sys
from collections.abc import Container, Iterable
from functools import lru_cache

_LOWER = r"[^\W\d_A-Z]"  # A letter outside ASCII never starts a new word.
# A run of capitals is one word, also with a plural s: listURLs, HTTPServer, getIPv6.
_WORD = re.compile(
    rf"[A-Z]{{2,}}(?:s|v[0-9]+)(?!{_LOWER})|[A-Z]+[0-9]*(?!{_LOWER})|[A-Z]?[^\W_A-Z]+"
)

# These match a name in snake case.
PAGE_NUMBERS = ("page", "page_number", "page_num", "page_no", "page_index", "current_page")
OFFSETS = ("offset", "skip", "start", "start_at", "start_index", "page_offset", "skip_count")
PAGE_SIZES = (
    *("limit", "max_results", "per_page", "page_size", "page_limit", "pagelen", "max_items"),
    *("top", "take"),
)
_POSITION = re.compile(
    r"(.*_)?(cursor|marker|offset|position|continuation)|skiptoken|continue|bookmark|scroll_id"
    r"|(.*_)?(page|paging|pagination|continuation|resumption|next|skip|start|starting|after)"
    r"_(token|key)"
    r"|page_info|(after|since|max)_id|since|last_evaluated_key"
    r"|((page|search|start|starting)_)?after|next_page|" + "|".join((*PAGE_NUMBERS, *OFFSETS))
)

_KINDS_OF_KEY = (
    "access|account|admin|api|app|application|auth|client|consumer|deploy|developer|encryption"
    "|functions?|hmac|licen[cs]e|master|private|secret|service|session|shared|signing|ssh"
    "|subscription|webhook"
)
_CREDENTIAL = re.compile(
    rf"(token|secret|passw(or)?ds?|pass(phrase|code)|({_KINDS_OF_KEY})_?key|api_?keys"
    r"|(^|_)(jwt|pwd|pat|bearer|credentials?|auth|authori[sz]ation|cookie|connection_string))"
    r"(_(value|header|string|pem|b64|base64|v?\d+))?$"
)
_CREDENTIAL_IN_HEADER = re.compile(
    r"(key|token|secret|passw(or)?d|signature|session_?(id)?|sessid)(_|$)"
    r"|(^|_)(o?auth(n|z|entication|ori[sz]ation)?|pass|passcode|sig|sid|hmac|otp|assertion)(_|$)"
)
_NOT_A_CREDENTIAL = re.compile(
    r"(^|_)(page|paging|pagination|next|prev|previous|continu[a-z]+|cursor|sync|resume|scroll|skip"
    r"|delta|idempotency|client|request|stop|eos|bos|pad)_?token$"
    r"|(^|_)(idempotency|sort|partition|routing|cache|public|project|tenant|space)_key$"
    r"|^(is|has|use|with|include|requires?)_"
    r"|_(email|user_id|(account|tenant|org)(_id)?|key_name|role|issuer|provider)$"
    r"|_(type|mode|method|scheme|region|environment)$"
)
_IDENTIFIER = re.compile(
    r"(^|_)(id|uuid|account|org|organi[sz]ation|project|tenant|workspace|team|customer|user"
    r"|domain|host|version|etag|match|sha|hash|commit|trace(parent|state)?|b3|baggage|idempotency_key)$"
)

_KNOWN_FORMAT = re.compile(
    r"^(?i:bearer|basic|token) +(?=\S*[\d=_]|\S+[A-Z])\S{8,}$"
    r"|\beyJ[\w-]{5,}\.[\w-]+\."  # A JSON Web Token.
    r"|://[^/@:\s]*:[^/@\s]+@"  # A URL with a password.
    r"|PRIVATE KEY-----"
    r"|\b([sr]k[-_]|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|whsec_|AKIA|AIza)[\w-]{8,}"
)
_OPAQUE = re.compile(r"[\w.~+/=:-]{16,}", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LONG_HEX = re.compile(r"[0-9a-f]{32}")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")


@lru_cache(maxsize=16_384)
def words(name: str) -> tuple[str, ...]:
    """Split a name in any casing into its words, which keep their case: `list`, `URLs`."""
    return tuple(_WORD.findall(name))


def snake(name: str) -> str:
    """Return a name in snake case: `nextPageToken` gives `next_page_token`."""
    return "_".join(words(name)).lower()


def unused(
    name: str, taken: Container[str], separator: str = "_", max_length: int = sys.maxsize
) -> str:
    """Return the name, with a number added if it is taken: `id`, `id_2`, `id_3`."""
    candidate, number = name[:max_length], 1
    while candidate in taken:
        number += 1
        suffix = f"{separator}{number}"
        candidate = name.rstrip("_")[: max_length - len(suffix)] + suffix
    return candidate


def nearest(name: str, known: Iterable[str], most: int = 3) -> str:
    """Return a sentence that suggests similar known names, or "" if there are none."""
    near = difflib.get_close_matches(name, list(known), n=most, cutoff=0.5)
    return f" Did you mean {' or '.join(near)}?" if near else ""


@lru_cache(maxsize=1024)
def is_position(name: str) -> bool:
    """Return whether a parameter's name says that it tells where a page starts."""
    return bool(_POSITION.fullmatch(snake(name[:100])))


def is_page_size(name: str) -> bool:
    """Return whether a parameter's name says that it limits the length of a page."""
    return snake(name[:100]) in PAGE_SIZES


def is_credential_name(name: str, *, is_header: bool = False) -> bool:
    """Say whether a name is a credential's, as `jwt` is, and `sort_key` and `page_token` are not.

    Among an API's arguments and fields, `key` or `signature` alone is ordinary data. With
    `is_header`, which is for what an application adds to its requests, such a word is enough.
    """
    name = snake(name)
    if is_header and name.endswith(("client_token", "request_token")):
        return True
    if _NOT_A_CREDENTIAL.search(name) or (is_position(name) and not is_header):
        return False
    return bool(_CREDENTIAL.search(name) or (is_header and _CREDENTIAL_IN_HEADER.search(name)))


def has_credential_format(value: str) -> bool:
    """Say whether a text has the format of a well-known credential, such as a JSON Web Token."""
    return bool(_KNOWN_FORMAT.search(value))


def looks_like_credential(value: str, name: str = "") -> bool:
    """Say whether a text has the format of a well-known credential, or is long and random.

    An identifier can be random too. So a UUID does not count, nor does a random value whose
    `name` is an identifier's, such as `Stripe-Account`.
    """
    if has_credential_format(value):
        return True
    if not _OPAQUE.fullmatch(value) or "://" in value or _UUID.search(value):
        return False
    changes = len(_CHANGE_OF_KIND.findall(value))  # Between letters and digits, or into capitals.
    is_random = changes >= max(4, len(value) / 6) or bool(changes and _LONG_HEX.search(value))
    return is_random and not _IDENTIFIER.search(snake(name))
