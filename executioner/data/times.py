"""Dates and times, to and from their messages."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

from executioner.common import wire
from executioner.errors import ConversionError

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_ZONE_FILE = re.compile(r"(?:^|/zoneinfo/)([A-Z]\w+/[\w/+-]+)$")


def encode(value: date | timedelta, out: wire.Value) -> None:
    # pandas subclasses these types, with nanoseconds.
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise ConversionError("it has nanoseconds, which a datetime or timedelta cannot hold; use to_numpy()")
    if isinstance(value, timedelta):
        out.timedelta.seconds = value.days * 86400 + value.seconds
        out.timedelta.microseconds = value.microseconds
    elif isinstance(value, datetime):
        _encode_datetime(value, out.datetime)
    else:
        out.date = value.toordinal() - _EPOCH.toordinal()


def _encode_datetime(value: datetime, out: wire.DateTime) -> None:
    out.local_microseconds = (datetime.combine(value.date(), value.time()) - _EPOCH) // _MICROSECOND
    out.fold = bool(value.fold)
    if (offset := value.utcoffset()) is None:
        return
    if offset.microseconds:
        raise ConversionError(f"its UTC offset of {offset} is not in whole seconds")
    out.offset_seconds = offset.days * 86400 + offset.seconds
    out.zone = zone_name(value)


def zone_name(value: datetime) -> str:
    """Empty if it has only an offset. zoneinfo, pytz and dateutil each keep the name in their own way."""
    zone = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
    if isinstance(zone, str):
        return zone
    found = _ZONE_FILE.search(str(getattr(value.tzinfo, "_filename", "")))
    return found[1] if found else ""


def encode_time(value: time, out: wire.TimeOfDay) -> None:
    out.microseconds = (datetime.combine(_EPOCH, value, None) - _EPOCH) // _MICROSECOND
    if value.tzinfo is not None:
        if (offset := value.utcoffset()) is None or offset.microseconds:
            raise ConversionError(f"its zone {value.tzinfo} has no fixed offset in whole seconds; use a datetime")
        out.offset_seconds = offset.days * 86400 + offset.seconds


def _decode_time(message: wire.TimeOfDay) -> time:
    if (moment := _EPOCH + timedelta(microseconds=message.microseconds)).date() != _EPOCH.date():
        raise ValueError(f"{message.microseconds} microseconds are not within a day")
    zone = timezone(timedelta(seconds=message.offset_seconds)) if message.HasField("offset_seconds") else None
    return moment.time().replace(tzinfo=zone)


def decode(kind: str, value: wire.Value) -> date | time | timedelta:
    try:
        if kind == "time":
            return _decode_time(value.time)
        if kind == "date":
            return _EPOCH.date() + timedelta(days=value.date)
        if kind == "timedelta":
            return timedelta(seconds=value.timedelta.seconds, microseconds=value.timedelta.microseconds)
        return _decode_datetime(value.datetime)
    except (OverflowError, ValueError) as error:
        raise ConversionError(f"Python cannot hold this {kind}: {error}") from None


def _decode_datetime(message: wire.DateTime) -> datetime:
    local = (_EPOCH + timedelta(microseconds=message.local_microseconds)).replace(fold=int(message.fold))
    if not message.HasField("offset_seconds"):
        return local
    offset = timedelta(seconds=message.offset_seconds)
    if not message.zone:
        return local.replace(tzinfo=timezone(offset) if offset else UTC)
    return in_zone(local, offset, message.zone)


def in_zone(local: datetime, offset: timedelta, zone: str) -> datetime:
    """The offset says which of two equal wall times is meant."""
    import zoneinfo

    try:
        zoned = local.replace(tzinfo=zoneinfo.ZoneInfo(zone))
    except (zoneinfo.ZoneInfoNotFoundError, OSError):
        raise ConversionError(f"Python does not know the time zone {zone!r}; install tzdata") from None
    for candidate in (zoned, zoned.replace(fold=1 - zoned.fold)):
        if candidate.utcoffset() == offset:
            return candidate
    raise ConversionError(f"Python's rules for {zone} give {local} another offset than the sender's {offset}")
