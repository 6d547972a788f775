"""The base class of `fitness` and `constraints` entries, and the formula terms that every encoding accepts.

The term types for groups are in `genlore_core.groups.terms`. docs/architecture.md shows how to add one.
"""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from genlore_core.spec.base import SpecModel, Text


class Term(SpecModel):
    """A term type's key with its argument, and its options."""

    # Each subclass is a term type. Its first field is its key and argument; the others are its options.
    term_type: ClassVar[str] = ""

    weight: Annotated[float, Field(ge=0, le=1e12)] = 1
    """The weight of this fitness term in the score."""
    priority: Annotated[int, Field(ge=-(2**31), lt=2**31)] = 0
    """The tier of this fitness term. Any gain in a higher tier outranks every lower one."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        cls.term_type = next((name for name in cls.model_fields if name not in Term.model_fields), "")

    @classmethod
    def list_options(cls) -> list[str]:
        """Return the names of the term type's own options, which exclude `weight` and `priority`."""
        return [name for name in cls.model_fields if name != cls.term_type and name not in Term.model_fields]

    @model_validator(mode="after")
    def _validate_argument(self) -> Self:
        if self.argument == ():
            raise ValueError(f"{self.term_type} needs at least one column")
        return self

    @property
    def argument(self) -> Any:
        return getattr(self, self.term_type)

    @property
    def argument_text(self) -> str:
        """The argument as results show and store it. A mapping is reduced to its size."""
        argument = self.argument
        if isinstance(argument, dict):
            return "1 item" if len(argument) == 1 else f"{len(argument)} items"
        if isinstance(argument, list | tuple):
            return ", ".join(map(str, argument)).rstrip()
        return str(argument).rstrip()

    @property
    def reads_history(self) -> bool:
        """Whether compiling the term needs the collection's published groupings."""
        return False

    @property
    def label(self) -> str:
        """The term's name in results. It is stored, so its format must not change."""
        return f"{self.term_type}: {self.argument_text}".strip()


class Maximize(Term):
    maximize: Text
    """A formula to maximise."""


class Minimize(Term):
    minimize: Text
    """A formula to minimise."""


class Require(Term):
    require: Text
    """A formula that should be true."""
    per: Text | None = None
    """`group.COLUMN`, to pool the groups that have the same value in that column."""


FORMULA_TERM_TYPES: dict[str, type[Term]] = {
    term_class.term_type: term_class for term_class in (Maximize, Minimize, Require)
}
"""The term types that each encoding compiles with its own formula scope."""
