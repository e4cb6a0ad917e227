"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, message or setting that cannot be used. Its text names which, and why."""


def cause_of(error: BaseException) -> str:
    """Return an error's text as one line, or its kind if it has none."""
    return " ".join(str(error).split()) or type(error).__name__


@contextmanager
def blamed_on(source: object, *also: type[Exception]) -> Iterator[None]:
    """Name the file or topic in an InputError, and turn the errors in `also` into one."""
    caught: tuple[type[Exception], ...] = (InputError, *also)
    try:
        yield
    except caught as error:
        raise InputError(f"{source}: {cause_of(error).removeprefix(f'{source}: ')}") from error
