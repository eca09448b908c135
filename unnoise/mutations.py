"""A reference sequence with its own numbering, and the substitutions that biologists write as A42G."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from unnoise.errors import InvalidRequest, quote

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
NUCLEOTIDES = "ACGTU"
_NUCLEOTIDE_CODES = NUCLEOTIDES + "RYSWKMBDHVNX-.*"
UNCHANGED = ("wt", "wildtype", "wild-type", "wild_type", "reference")
_MUTATION = re.compile(r"(?:p\.)?([^\d\s]?)([0-9]{1,9})(\S*)")
_LOOKS_LIKE_ONE = re.compile(r"(p\.)?[A-Za-z]{1,3}[0-9]+[A-Za-z*=-]")


def standard_symbols(alphabet: str) -> str:
    """Without gaps and codes for "unknown", where the alphabet is that of proteins or of DNA."""
    upper = alphabet.upper()
    if upper == alphabet and set(upper) <= set(_NUCLEOTIDE_CODES) and set("ACG") <= set(upper):
        return "".join(base for base in NUCLEOTIDES if base in alphabet)
    if upper == alphabet and len(set(AMINO_ACIDS) & set(alphabet)) >= 15:
        return "".join(residue for residue in AMINO_ACIDS if residue in alphabet)
    return alphabet


def looks_like_mutation(cell: str) -> bool:
    return bool(_LOOKS_LIKE_ONE.match(cell))


@dataclass(frozen=True)
class Reference:
    sequence: str
    first: int
    """The number of its first position."""

    def index(self, number: int) -> int:
        if not 0 <= number - self.first < len(self.sequence):
            raise InvalidRequest(
                f"position {number} is outside the reference, which runs from {self.first} to "
                f"{self.first + len(self.sequence) - 1}; --first-position renumbers it"
            )
        return number - self.first

    def indices(self, ranges: str) -> list[int]:
        """Of numbers and ranges, as in `40-45,57`."""
        found: list[int] = []
        for part in ranges.split(","):
            span = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-:]\s*([0-9]{1,9})\s*)?", part)
            if not span or int(span[1]) > int(span[2] or span[1]):
                raise InvalidRequest(f"{quote(part)} is not a position or a range such as 40-45")
            found += range(self.index(int(span[1])), self.index(int(span[2] or span[1])) + 1)
        return found

    def single_substitutions(self, symbols: str) -> Iterator[str]:
        for number, own in enumerate(self.sequence, self.first):
            yield from (f"{own}{number}{symbol}" for symbol in symbols if symbol != own)

    def changes(self, mutant: str) -> dict[int, str]:
        """The new symbol at each index that `A42G:L57P` names."""
        changes: dict[int, str] = {}
        if mutant.casefold() in UNCHANGED:
            return changes
        for mutation in re.split(r"[:,;/+\s]+", mutant.strip()):
            index, symbol = self._substitution(mutation)
            if changes.setdefault(index, symbol) != symbol:
                raise InvalidRequest(f"{quote(mutant)} changes position {index + self.first} twice")
        return changes

    def mutated(self, changes: dict[int, str]) -> str:
        symbols = list(self.sequence)
        for index, symbol in changes.items():
            symbols[index] = symbol
        return "".join(symbols)

    def _substitution(self, mutation: str) -> tuple[int, str]:
        if re.search(r"[0-9](\*|ter|stop|_$)", mutation, re.IGNORECASE):
            raise InvalidRequest(f"{quote(mutation)} is a stop codon; only substitutions can be scored")
        if re.search(r"del|ins|dup|fs|[0-9][-.]$|^[-\N{GREEK CAPITAL LETTER DELTA}]", mutation, re.IGNORECASE):
            raise InvalidRequest(f"{quote(mutation)} is an insertion or deletion; only substitutions can be scored")
        if not ((parts := _MUTATION.fullmatch(mutation)) and len(parts[1]) == len(parts[3]) == 1):
            raise InvalidRequest(f"{quote(mutation)} is not a substitution such as A42G, in one-letter codes")
        try:
            own = self.sequence[index := self.index(int(parts[2]))]
        except InvalidRequest as error:
            raise InvalidRequest(f"{quote(mutation)}: {error.detail}") from None
        if own.casefold() != parts[1].casefold():
            raise InvalidRequest(
                f"{quote(mutation)} disagrees with the reference, which has {own} at {parts[2]} when numbered from "
                f"{self.first}; --first-position renumbers it"
            )
        return index, own if parts[3] == "=" else parts[3].swapcase() if own != parts[1] else parts[3]
