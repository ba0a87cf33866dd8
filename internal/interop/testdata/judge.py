"""Answers each line "FORMAT HEX" with what the reference makes of those octets, or "refused"."""
import json
import sys
from datetime import datetime, timedelta, timezone

from unseenet.core import article, crypto, encoding, groups, markup, reactions
from unseenet.node.server import wildmat

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

FORMATS = {
    "date": lambda raw: (article.parse_date(raw.decode()) - EPOCH) // timedelta(seconds=1),
    "expires": lambda raw: (groups.parse_expires(raw.decode()) - EPOCH) // timedelta(microseconds=1),
    "base64": lambda raw: encoding.b64decode(raw.decode()).hex(),
    "key": lambda raw: crypto.key_from_text(raw.decode()).hex(),
    "signature": lambda raw: crypto.sig_from_text(raw.decode()).hex(),
    "integer": lambda raw: int(raw.decode()),
    "number": lambda raw: groups.canonical_json(json.loads(raw.decode())),
    "canonical": lambda raw: groups.parse_canonical_json(raw.decode()) is not None,
    "wildmat": lambda raw: wildmat(*raw.decode().split(" ", 1)),
    "headers": lambda raw: article.Article.from_bytes(raw).canonical().hex(),
    "emoji": lambda raw: reactions.is_emoji(raw.decode()),
    "emoji-table": lambda raw: " ".join(sorted(set(markup.emoji_table().values()))),
}

for line in sys.stdin:
    name, _, digits = line.strip().partition(" ")
    judge, raw = FORMATS[name], bytes.fromhex(digits)
    try:
        verdict = str(judge(raw))
    except Exception:
        verdict = "refused"
    print(verdict)
