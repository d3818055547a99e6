"""Dates, and times of day."""

import collections
import contextlib
import datetime
import functools
import re
from collections.abc import Iterable

from slotmix.normal_forms import lexicon
from slotmix.normal_forms.lexicon import Lexicon

# `+1` is a day after today, `w` a weekday, and `~` another word of the calendar.
_DATE_WORDS = {
    "": "on for para the of de del le el den am il op er º o г года 年 日 号 號 년 일",
    "th": "st nd rd th",
    "m9": "sept",
    "w": "mon tue tues wed thu thur thurs fri sat sun 周一 周二 周三 周四 周五 周六 周日",
    "~": "week weekend month 周末",
    lexicon.UNCLEAR: "ammorgen demañana",  # Both say "in the morning".
    "days": "day days",
    "ago": "dayago daysago",
    "+0": "today tonight thisevening thisafternoon thismorning heute aujourd'hui hoy hoje oggi "
    "vandaag dziś dzisiaj bugün сегодня 今天 今晚 今日 오늘 วันนี้ आज اليوم hômnay hariini",
    "+1": "tomorrow morgen demain mañana amanhã domani jutro yarın завтра 明天 明日 내일 พรุ่งนี้ "
    "غدا ngàymai besok",
    "+2": "dayaftertomorrow übermorgen après-demain pasadomañana dopodomani overmorgen "
    "послезавтра 后天 後天 明後日 모레",
    "+-1": "yesterday gestern hier ayer ontem ieri gisteren wczoraj dün вчера 昨天 昨日 어제",
}
_YEAR, _DAY, _MONTH = r"(?P<y>(?:19|20)\d\d)", r"(?P<d>\d\d?)(?: th)?", r"(?P<m>\d\d?)"
_DATES = (
    rf"{_YEAR}[./-]{_MONTH}[./-]{_DAY}",
    rf"{_DAY}[./-]{_MONTH}[./-]{_YEAR}",
    rf"{_MONTH}[./-]{_DAY}[./-]{_YEAR}",
    rf"{_YEAR} m{_MONTH} {_DAY}",
    rf"{_DAY} m{_MONTH} {_YEAR}",
    rf"m{_MONTH} {_DAY}[ ,]{_YEAR}",
)
_RELATIVE = r"\+(-?\d)|in (\d\d?) days|(\d\d?) days from now|(?P<ago>\d\d?) ago"

# `@12@13` is a part of the day, by its hours.
_TIME_WORDS = {
    "": "sharp this 에 分 분 minutes",
    "at": "at for around about um à alas ala às as alle om o в",
    "h": "h o'clock uhr uur heure heures horas часов часа час 点 點 点钟 點鐘 時 时 시",
    "30": "半 반 ymedia etdemie emeia emezza",
    "15": "一刻 ycuarto etquart",
    "15 past": "quarterpast aquarterpast",
    "-15 past": "quarterto aquarterto",
    "30 past": "halfpast",
}
_PERIODS = {
    "am 午前 오전 早上 早晨 morning": range(12),
    "pm 午後 오후": range(12, 24),
    "afternoon": range(12, 18),
    "evening tonight 傍晚 今晚": range(18, 24),
    "noon midday midi mediodía": [12],
    "midnight minuit medianoche mitternacht": [0],
}
_TIMES = (
    r"(?P<h>\d\d?)(?:(?: ?: ?|\.| h | )(?P<m>[0-5]\d)(?::00)?)?(?: h)?",
    r"(?P<m>-15|[0-2]?\d|30) past (?P<h>\d\d?)(?: h)?",
)


def date(text: str, today: datetime.date | None = None) -> str | None:
    """As 2027-03-04. None for "4 March", "03/04/2027" and "Friday"; "tomorrow" needs `today`."""
    symbols = re.sub(r"\bw\b", "", lexicon.read(text, _date_words())).strip()
    if today and (relative := re.fullmatch(_RELATIVE, symbols)):
        days = int(next(filter(None, relative.groups())))
        return str(today + datetime.timedelta(-days if relative["ago"] else days))
    readings = set()
    for match in filter(None, (re.fullmatch(form, symbols) for form in _DATES)):
        with contextlib.suppress(ValueError):
            readings.add(str(datetime.date(*map(int, match.group("y", "m", "d")))))
    return readings.pop() if len(readings) == 1 else None


def time(text: str) -> str | None:
    """As 19:30. None for "7:30", which may be morning or evening, and for "after 7 pm"."""
    symbols = lexicon.read(text, _time_words())
    periods = [list(map(int, word.split("@")[1:])) for word in re.findall(r"(?:@\d+)+", symbols)]
    clock = re.sub(r"^(at\b ?)*", "", " ".join(re.sub(r"@\d+", "", symbols).split()))
    if re.search(r"\d, *\d", text):  # "7, 10 pm" is not 7:10.
        return None
    if not clock and periods in ([[0]], [[12]]):
        return f"{periods[0][0]:02}:00"
    if not (match := next(filter(None, (re.fullmatch(form, clock) for form in _TIMES)), None)):
        return None
    hour = int(match["h"])
    if periods:
        hours = {_hour_in(period, hour) for period in periods}
    else:  # Only a 24-hour clock has 19:30 and 07:30. A bare 19 may be minutes.
        hours = {hour if (hour > 12 or match["h"][0] == "0") and clock != match["h"] else None}
    if len(hours) > 1 or (found := hours.pop()) is None or hour > 23:
        return None
    return "{:02}:{:02}".format(*divmod((60 * found + int(match["m"] or 0)) % 1440, 60))


def is_like_date(text: str) -> bool:
    shape = rf"{_RELATIVE}|\bm\d|\bw\b|~|^\d+[./-]\d\d?[./-]\d+$|^\d\d?/\d\d$"
    return bool(re.search(shape, lexicon.read(text, _date_words())))


def is_like_time(text: str) -> bool:
    shape = r"\d ?: ?\d\d|\d h\b|\d past|(?<![@\d])\d+ @|@\d+ \d"
    return bool(re.search(shape, lexicon.read(text, _time_words())) or time(text))


def _hour_in(period: list[int], hour: int) -> int | None:
    """Of the two hours that a clock's face shows alike, the one that is plainly nearer a period."""
    (near, best), (far, _) = sorted(
        (min(min((own - other) % 24, (other - own) % 24) for other in period), own)
        for own in (hour % 12, hour % 12 + 12)
    )
    plain = near == 0 or (far - near > 1 and hour != 12)  # People disagree on 12 in the morning.
    return best if plain and (0 < hour <= 12 or best == hour) else None


@functools.cache
def _date_words() -> Lexicon:
    days = [datetime.date(2024, month, 15) for month in range(1, 13)]  # Each weekday is among them.
    names = [(phrase, "w") for phrase, _ in lexicon.spelled("date,EEEE", days)]
    for style in ("date,MMMM", "date,MMM", "date,LLLL"):
        names += [(phrase, f"m{day.month}") for phrase, day in lexicon.spelled(style, days)]
    ordinals = lexicon.spelled("spellout,%spellout-ordinal", range(1, 32), "en")
    names += [(phrase, f"{day} th") for phrase, day in ordinals]
    return {**lexicon.numbers(), **lexicon.of(names), **lexicon.listed(_DATE_WORDS)}


@functools.cache
def _time_words() -> Lexicon:
    hours = collections.defaultdict(set)
    moments = [datetime.datetime(2024, 1, 15, hour, 1) for hour in range(24)]
    for phrase, _ in lexicon.spelled("date,H|BBBB", moments):
        hour, name = phrase.split("|")  # The hour in ICU's time zone, which may not be Python's.
        hours[name].add(int(hour))
    periods = lexicon.of((name, _period(own)) for name, own in hours.items())
    fixed = {_period(own): names for names, own in _PERIODS.items()} | _TIME_WORDS
    return {**lexicon.numbers(), **periods, **lexicon.listed(fixed)}


def _period(hours: Iterable[int]) -> str:
    return "".join(f"@{hour}" for hour in sorted(hours))
