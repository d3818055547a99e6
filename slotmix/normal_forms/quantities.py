"""Numbers, and amounts of money."""

import decimal
import functools
import re
from typing import Any

from slotmix.normal_forms import lexicon
from slotmix.normal_forms.lexicon import UNCLEAR, Lexicon

_FILLERS = "for of partyof tablefor groupof just only exactly para pour für per voor somos"
# After a number, these make it another one, a range or no count at all.
_MODIFIERS = (
    "dozen dozens hundred hundreds half halves quarter quarters pair pairs couples plus more less "
    "extra other others max min maximum minimum ish st nd rd th m b bn mn lakh lakhs crore billion "
    "billions grand third thirds am pm h hr hrs mins sec secs km mi kg g lb lbs oz ft cm mm "
    "percent docena docenas douzaine douzaines dutzend dúzia dúzias dozzine más 多 半 几 幾 "
    "来 余 打 以上 以下 以内 左右 点 點 時 이상 이하 hundert thousands fewer below above odd "
    "something"
)
_UNITS = "second minute hour week month year kilometer mile meter inch kilogram gram pound liter"
_CODES = "USD EUR GBP CHF JPY CNY INR CAD AUD NZD BRL MXN PLN RUB KRW THB IDR VND SEK NOK DKK TWD"
# A sign or word that several currencies share tells only that this is money.
_CURRENCIES = {
    **{f"¤{code}": code for code in _CODES.split()},
    "¤": "$ ¥ dollar dollars dólar dólares bucks peso pesos franc francs rupee rupees 元 块 块钱",
    "¤USD": "usd us$ usdollars 美元",
    "¤EUR": "eur € euro euros евро 欧元",
    "¤GBP": "gbp £ pound pounds quid",
    "¤BRL": "brl r$ reais",
    "¤CNY": "cny rmb yuan",
    "¤INR": "inr ₹",
    "¤JPY": "jpy yen 円 日元",
    "¤KRW": "krw ₩ 원",
    "¤PLN": "pln zł",
    "¤RUB": "rub ₽ руб рублей",
    "¤THB": "thb ฿ baht บาท",
}
_NUMBER = r"(?P<minus>- )?(?P<digits>\d[\d.,']*(?: \d{3}\b[.,\d]*)*)(?: ×(?P<scale>\d+))?"
_COUNTED = r"(?P<noun> [^\d\s?×¤]{2,}|(?: [^\W\d_a-z][^\w\s]?){1,4})?"
_GROUPED = r"[1-9]\d{0,2}([.,' ])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,](\d+))?"


def number(text: str) -> int | float | None:
    """4 for "four people". None for "4 or 5", "over 4", "2 weeks" and "1,500", which may be 1.5."""
    match = re.fullmatch(_NUMBER + _COUNTED, _read(text, _number_words()))
    return _value(match, whole=bool(match["noun"])) if match else None


def amount(text: str) -> dict[str, Any] | None:
    """The `amount`, and its `currency` as an ISO code, or None if that is not plain, as with $."""
    text = re.sub(r"^[-−]([^\d\s-]{1,3} ?)(?=\d)", r"\1 -", text)  # -$5 is $ -5.
    symbols = _read(text, _amount_words())
    match = re.fullmatch(rf"(?:¤\w* )?{_NUMBER}(?: ¤\w*)?", symbols)
    codes = set(re.findall(r"¤(\w+)", symbols))
    # Three decimals are seen on the price of fuel or of a share, which is written in these ways.
    fuel = re.search(r"[$£] ?\d+\.\d|^\d,\d+ ?€", text)
    value = _value(match, whole=not fuel) if match and len(codes) < 2 else None
    return None if value is None else {"amount": value, "currency": min(codes, default=None)}


def has_currency(text: str) -> bool:
    symbols = _read(text, _amount_words())
    return "¤" in symbols and any(map(str.isdigit, symbols))


def _read(text: str, words: Lexicon) -> str:
    """Two numbers in a row, as in "one 200", must not pass for one with a space in it."""
    symbols = lexicon.read(text, words)
    grouped = re.search(r"\d \d{3}", symbols) and not re.search(r"\d\s\d{3}", text)
    return UNCLEAR if grouped else symbols


def _value(match: re.Match[str], whole: bool) -> int | float | None:
    """`whole` says that a lone mark before three digits is no decimal point."""
    digits = match["digits"]
    if grouped := re.fullmatch(_GROUPED, digits):
        lone = len(re.findall(r"\D", digits)) == 1 and grouped[1] in ".,"
        if lone and (match["scale"] or not (whole or digits.endswith("000"))):
            return None
        digits = digits.replace(grouped[1], "")
    if not re.fullmatch(r"(?!0\d\d)\d{1,15}(?:[.,]\d{1,9})?", digits):
        return None
    value = decimal.Decimal(digits.replace(",", ".")) * int(match["scale"] or 1)
    value = -value if match["minus"] else value
    return int(value) if value == int(value) else float(value)


@functools.cache
def _amount_words() -> Lexicon:
    scales = [("k", "×1000")]
    counts = (count * 10**power for count in (1, 2, 5) for power in (3, 4, 6, 8))
    for phrase, value in lexicon.spelled("number,::compact-long", counts):
        if match := re.fullmatch(r"(\d+)(\D+)", phrase):
            scales.append((match[2], f"×{value // int(match[1])}"))
    # Languages disagree on what a billion is.
    vast = lexicon.spelled("number,::compact-long", (n * 10**p for n in (1, 2, 5) for p in (9, 12)))
    unclear = lexicon.of((re.sub(r"\d", "", phrase), UNCLEAR) for phrase, _ in vast)
    fixed = lexicon.listed({"": _FILLERS, UNCLEAR: _MODIFIERS, **_CURRENCIES})
    return {**unclear, **lexicon.of(scales), **lexicon.numbers(), **fixed}


@functools.cache
def _number_words() -> Lexicon:
    """A slot may mix weeks with days, or miles with kilometres, so a measure is no number.

    Nor is an ordinal a noun that is counted, in "twenty-first" or "two fifths".
    """
    styles = (f"number,::unit/{unit} unit-width-full-name" for unit in _UNITS.split())
    phrases = [phrase for style in styles for phrase, _ in lexicon.spelled(style, (1, 2, 5))]
    ordinals = lexicon.spelled("spellout,%spellout-ordinal", range(1, 21), "en")
    phrases += [phrase + plural for phrase, _ in ordinals for plural in ("", "s")]
    return {**lexicon.of((re.sub(r"\d", "", p), UNCLEAR) for p in phrases), **_amount_words()}
