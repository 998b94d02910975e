"""R's algebra of terms: what + - * : / ^ and %in% make of the variables."""

from collections.abc import Iterable
from typing import NamedTuple

from ccreport.errors import InputError
from ccreport.formula import size
from ccreport.formula.functions import is_offset
from ccreport.formula.syntax import Call, Chain, Literal, Name, Node, Parentheses, Unary, deparse, shown

Term = frozenset[int]
_Ordered = dict[Term, None]


class Terms(NamedTuple):
    """Variables in order of first mention, and terms, lowest order first, as sets of their positions."""

    variables: tuple[Node, ...]
    terms: tuple[Term, ...]
    offsets: tuple[Node, ...]
    intercept: bool

    def used(self) -> list[int]:
        """Positions of the variables that are left in some term."""
        return sorted(set[int]().union(*self.terms))


def expand(right: Node) -> Terms:
    algebra = _Algebra()
    terms = sorted(algebra.terms(right, adding=True), key=len)
    return Terms(tuple(algebra.variables), tuple(terms), tuple(algebra.offsets.values()), algebra.intercept)


class _Algebra:
    def __init__(self) -> None:
        self.variables: list[Node] = []
        self.positions: dict[str, int] = {}
        self.offsets: dict[str, Node] = {}
        self.intercept = True
        self.products = 0

    def terms(self, node: Node, adding: bool, offset_allowed: bool = True) -> _Ordered:
        match node:
            case Literal(float(number)) if number in (0, 1):
                self.intercept = adding == (number == 1)
                return {}
            case Call() if is_offset(node):
                if not offset_allowed:
                    raise InputError(f"{shown(node)} must be a term of its own, added with '+'.")
                self.offsets[deparse(node)] = node
                return {}
            case Name() | Call():
                position = self.positions.setdefault(deparse(node), len(self.variables))
                if position == len(self.variables):
                    self.variables.append(node)
                return {frozenset([position]): None}
            case Parentheses(inner) | Unary("+", inner):
                return self.terms(inner, adding, offset_allowed)
            case Unary("-", inner):
                self.terms(inner, not adding, offset_allowed=False)
                return {}
            case Chain(_, ("+" | "-", *_)):
                return self._sum(node, adding, offset_allowed)
            case Chain((base, exponent), ("^",)):
                return self._power(node, self._operand(base, adding), exponent)
            case Chain(operands, operators) if set(operators) <= {"*", "/", ":", "%in%"}:
                result = self._operand(operands[0], adding)
                for operator, operand in node.steps():
                    result = self._combined(operator, result, self._operand(operand, adding))
                return result
            case Chain(_, ("|" | "||", *_)):
                raise InputError(
                    f"Random effects such as ({shown(node)}) are not fitted. Enter the grouping column as "
                    "a term, or write I(a | b) if you mean 'or'."
                )
            case Literal(str(text)):
                raise InputError(f"{shown(node)} is text, not a column. Write {shown(Name(text))}.")
            case Literal():
                raise InputError(
                    f"{shown(node)} is not a term. Put arithmetic inside I(), as in I(age/10), and a "
                    "column's name in backticks if it starts with a digit or holds punctuation."
                )
        raise InputError(f"{shown(node)} is not a term. Put it inside I(), or compute it as a column.")

    def _sum(self, node: Chain, adding: bool, offset_allowed: bool) -> _Ordered:
        result = self.terms(node.operands[0], adding, offset_allowed)
        for operator, operand in node.steps():
            if operator == "+":
                result |= self.terms(operand, adding, offset_allowed)
                size.TERMS.check(len(result))
            else:
                for term in self.terms(operand, not adding, offset_allowed=False):
                    result.pop(term, None)
        return result

    def _operand(self, node: Node, adding: bool) -> _Ordered:
        terms = self.terms(node, adding, offset_allowed=False)
        if not terms:  # R would drop the other operand too, without a word
            raise InputError(f"{shown(node)} holds no term to interact with. Put arithmetic inside I().")
        return terms

    def _combined(self, operator: str, left: _Ordered, right: _Ordered) -> _Ordered:
        if operator == ":":
            return self._crossed(left, right)
        if operator == "%in%":
            return self._crossed(left, {Term().union(*right): None})
        if operator == "/":
            result = left | self._crossed([Term().union(*left)], right)
        else:
            result = left | right | self._crossed(left, right)
        size.TERMS.check(len(result))
        return result

    def _power(self, node: Node, base: _Ordered, exponent: Node) -> _Ordered:
        order = exponent.value if isinstance(exponent, Literal) else None
        if not (isinstance(order, float) and order.is_integer() and order >= 2):
            raise InputError(
                f"In {shown(node)}, '^' gives the order of interactions, which must be 2 or more and "
                f"whole. For a power, write I({shown(node)})."
            )
        if len(base) == 1:
            raise InputError(
                f"In R, {shown(node)} is not a power: the '^' is ignored. Write I({shown(node)})."
            )
        result = base
        for _ in range(int(order) - 1):
            previous, result = result, self._crossed(base, result)
            if list(previous) == list(result):
                break
        return result

    def _crossed(self, left: Iterable[Term], right: _Ordered) -> _Ordered:
        result: _Ordered = {}
        for term in left:
            self.products += len(right)
            size.EXPANSION.check(self.products)
            result |= dict.fromkeys(term | other for other in right)
            size.TERMS.check(len(result))
        size.INTERACTION.check(max(map(len, result)))
        return result
