"""Text about a value that is unknown during an export."""

from typing import Any, NoReturn

UNKNOWN = "<unknown until the model runs>"

_READERS = """
    __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __hash__ __len__ __getitem__ __iter__ __contains__
    count endswith find index isalnum isalpha isdecimal isdigit isnumeric lower partition replace
    rfind rindex rpartition rsplit split startswith swapcase title translate upper
"""


class UnknownText(str):
    """It may be printed, logged or raised, but nothing may depend on what it says."""

    def __bool__(self) -> bool:
        return True


def _refuse(text: UnknownText, *_: Any) -> NoReturn:
    raise TypeError(
        f"jit.save: the text {text!r} is not known until the program runs, and cannot be compared, "
        "looked up or taken apart; give the size in the InputSpec"
    )


for _name in _READERS.split():
    setattr(UnknownText, _name, _refuse)
