"""Evaluates C's expressions, types and declarations, on terms."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Mapping
from itertools import count

from ...terms import FALSE, TRUE, Term
from ..floats import frexp
from .library import LIBRARY, overflows
from .numbers import (
    DOUBLE,
    INT,
    SIZE,
    Arithmetic,
    Number,
    Scalar,
    UntranslatableError,
    common_type,
    integer,
    of_truth,
    truth,
    widened,
)
from .objects import (
    Composite,
    Key,
    Object,
    Pointer,
    Union,
    as_number,
    assigned,
    blank,
    merged,
    read,
    reinterpreted,
    size_of,
    zeroed,
)
from .syntax import TYPE_NAMES, Syntax, basic_type, literal, parse

Store = dict[int, Object]
_LONGEST_ARRAY = 256
_OVERFLOWS = {"add_overflow": "+", "sub_overflow": "-", "mul_overflow": "*"}


def kind_of(node: Syntax) -> str:
    return type(node).__name__


class Expressions(ABC):
    """Both arms of a choice are evaluated, and their variables merged afterwards."""

    def __init__(self, c: Arithmetic, helpers: Mapping[str, str]) -> None:
        self.c = c
        self.helpers = helpers
        self.store: Store = {}
        self.names: ChainMap[str, int] = ChainMap()
        self._cells = count()

    @abstractmethod
    def call(self, function: Syntax, arguments: list[Object]) -> Object: ...

    def _helper(self, name: str, what: str) -> Syntax:
        if name not in self.helpers:
            raise UntranslatableError(f"{what} {name}")
        return parse(self.helpers[name], self.helpers)

    def allocate(self, value: Object, name: str = "") -> Pointer:
        self.store[cell := next(self._cells)] = value
        if name:
            self.names[name] = cell
        return Pointer(cell)

    def load(self, place: Pointer) -> Object:
        value = read(self.c, self.store[place.cell], place.path)
        if isinstance(value, Number) and value.unset is not FALSE:
            self.c.traps_if(value.unset)
            return value._replace(unset=FALSE)
        return value

    def put(self, place: Pointer, value: Object) -> None:
        self.store[place.cell] = assigned(self.c, self.store[place.cell], place.path, value)

    def join(self, condition: Term, if_true: Store, if_false: Store) -> Store:
        shared = (cell for cell in if_true if cell in if_false)
        return {cell: merged(self.c, condition, if_true[cell], if_false[cell]) for cell in shared}

    def branch(self, condition: Term, *arms: Callable[[], object]) -> None:
        """An arm that jumps away leaves `live` false."""
        c = self.c
        if condition.op == "const":
            arms[not condition.detail]()
            return
        live, store, ends = c.live, self.store, []
        for test, arm in zip((condition, ~condition), arms, strict=True):
            c.live, self.store = (start := live & test), dict(store)
            arm()
            ends.append((c.live, self.store, c.live is start))
        (first, of_first, is_whole), (second, of_second, is_also_whole) = ends
        c.live = live if is_whole and is_also_whole else first | second
        if "const" in (first.op, second.op):
            self.store = of_second if first.op == "const" else of_first
        else:
            self.store = self.join(condition, of_first, of_second)

    def of_type(self, node: Syntax) -> Object:
        kind = kind_of(node)
        if kind in ("Typename", "TypeDecl", "Decl", "Typedef"):
            return self.of_type(node.type)
        if kind == "IdentifierType":
            if (name := node.names[0]) in TYPE_NAMES:
                return blank(TYPE_NAMES[name])
            if name in self.helpers:
                return self.of_type(self._helper(name, "the type"))
            return blank(INT if name == "void" else basic_type(node.names))
        if kind == "ArrayDecl":
            return self._array(node, self.number(node.dim).require_known("an array's length"))
        if kind == "Enum":
            return blank(INT)
        if kind == "PtrDecl":
            return Pointer(-1)
        if kind not in ("Struct", "Union"):
            raise UntranslatableError(f"a type with a {kind}")
        if node.decls is None:
            declared = self._helper(node.name, "the type")
            while kind_of(declared) != kind:
                declared = declared.type
            node = declared
        if node.decls is None or any(member.bitsize for member in node.decls):
            raise UntranslatableError(f"the type {node.name}")
        parts: dict[Key, Object] = {member.name: self.of_type(member) for member in node.decls}
        if kind == "Struct":
            return Composite(parts)
        members = {str(name): as_number(part).type for name, part in parts.items()}
        return Union(members, blank(Scalar("u", max(8, *(t.bits for t in members.values())))))

    def _array(self, node: Syntax, length: int) -> Composite:
        if length > _LONGEST_ARRAY:
            raise UntranslatableError(f"an array of {length} elements")
        return Composite(dict.fromkeys(range(length), self.of_type(node.type)))

    def declared(self, node: Syntax) -> Object:
        """The first value of a variable, or that of a compound literal."""
        type_ = node.type.type if kind_of(node.type) == "Typename" else node.type
        is_open = kind_of(type_) == "ArrayDecl" and type_.dim is None
        value = self._array(type_, len(node.init.exprs)) if is_open else self.of_type(type_)
        return value if node.init is None else self._initialised(value, node.init)

    def _initialised(self, value: Object, init: Syntax) -> Object:
        if kind_of(init) != "InitList":
            return assigned(self.c, value, (), self.value(init))
        if isinstance(value, Number | Pointer):
            return self._initialised(value, init.exprs[0])
        keys: list[Key] = list(value.parts if isinstance(value, Composite) else value.members)
        value, position = zeroed(value), 0
        for item in init.exprs:
            if kind_of(item) == "NamedInitializer":
                (label,), item = item.name, item.expr
                is_member = isinstance(keys[0], str)
                position = keys.index(label.name if is_member else self.number(label).known)  # type: ignore[arg-type]
            path, position = (keys[position],), position + 1
            part = self._initialised(read(self.c, value, path), item)
            value = assigned(self.c, value, path, part)
        return value

    def _global(self, name: str) -> Object:
        if name in ("true", "false"):
            return integer(name == "true")
        inner = node = self._helper(name, "the name")
        while hasattr(inner, "type"):
            inner = inner.type
        if kind_of(inner) == "Enum" and getattr(node, "name", None) != name:
            value = -1
            for member in inner.values.enumerators:
                given = member.value and self.number(member.value).require_known("an enumerator")
                value = value + 1 if member.value is None else given
                if member.name == name:
                    return integer(value)
        if kind_of(node) != "Decl" or "const" not in node.quals or node.init is None:
            raise UntranslatableError(f"the global {name}")
        return self.declared(node)

    def _pointer(self, node: Syntax) -> Pointer:
        if not isinstance(value := self.value(node), Pointer):
            raise UntranslatableError("a pointer that is computed")
        return value

    def place(self, node: Syntax) -> Pointer:
        kind = kind_of(node)
        if kind == "ID":
            is_local = node.name in self.names
            return (
                Pointer(self.names[node.name])
                if is_local
                else self.allocate(self._global(node.name))
            )
        if kind == "StructRef":
            whole = self.place(node.name) if node.type == "." else self._pointer(node.name)
            return whole.to(node.field.name)
        if kind == "ArrayRef":
            array = self.place(node.name)
            if isinstance(held := read(self.c, self.store[array.cell], array.path), Pointer):
                array = held
            return array.to(self.number(node.subscript))
        if kind == "UnaryOp" and node.op == "*":
            return self._pointer(node.expr)
        return self.allocate(self.value(node))

    def number(self, node: Syntax) -> Number:
        return as_number(self.value(node))

    def value(self, node: Syntax) -> Object:
        kind = kind_of(node)
        if kind in ("ID", "StructRef", "ArrayRef") or (kind == "UnaryOp" and node.op == "*"):
            value = self.load(place := self.place(node))
            return place if isinstance(value, Composite) and 0 in value.parts else value
        if kind == "Constant":
            return literal(node)
        if kind == "Cast":
            if isinstance(model := self.of_type(node.to_type), Pointer):
                raise UntranslatableError("a cast of a pointer")
            return assigned(self.c, model, (), self.value(node.expr))
        if kind == "UnaryOp":
            return self._unary(node)
        if kind == "BinaryOp":
            return self._binary(node)
        if kind == "TernaryOp":
            return self._choice(node)
        if kind == "Assignment":
            value, place = self.value(node.rvalue), self.place(node.lvalue)
            if node.op != "=":
                value = self.c.binary(node.op[:-1], as_number(self.load(place)), as_number(value))
            self.put(place, value)
            return self.load(place)
        if kind == "FuncCall" and kind_of(node.name) == "ID":
            arguments = [self.value(argument) for argument in node.args or ()]
            return self._named_call(node.name.name, arguments)
        if kind == "ExprList":
            return [self.value(part) for part in node.exprs][-1]
        if kind == "CompoundLiteral":
            return self.declared(node)
        raise UntranslatableError(f"an expression with a {kind}")

    def _unevaluated(self, node: Syntax) -> Object:
        """For its type alone."""
        if kind_of(node) == "Typename":
            return self.of_type(node)
        live, store = self.c.live, self.store
        self.c.live, self.store = FALSE, dict(store)
        value = self.load(self.place(node))
        self.c.live, self.store = live, store
        return value

    def _unary(self, node: Syntax) -> Object:
        if node.op == "sizeof":
            return integer(size_of(self._unevaluated(node.expr)), SIZE)
        if node.op == "&":
            return self.place(node.expr)
        if node.op[-2:] not in ("++", "--"):
            return self.c.unary(node.op, self.number(node.expr))
        old = as_number(self.load(place := self.place(node.expr)))
        self.put(place, self.c.binary(node.op[-1], old, integer(1)))
        return old if node.op[0] == "p" else self.load(place)

    def _binary(self, node: Syntax) -> Number:
        left = self.number(node.left)
        if node.op not in ("&&", "||"):
            return self.c.binary(node.op, left, self.number(node.right))
        first, second = truth(left), [TRUE]
        goes_on = first if node.op == "&&" else ~first
        self.branch(goes_on, lambda: second.append(truth(self.number(node.right))), lambda: None)
        return of_truth(first & second[-1] if node.op == "&&" else first | second[-1])

    def _choice(self, node: Syntax) -> Number:
        condition, nodes = truth(self.number(node.cond)), (node.iftrue, node.iffalse)
        found: dict[int, Number] = {}
        self.branch(
            condition,
            lambda: found.setdefault(0, self.number(nodes[0])),
            lambda: found.setdefault(1, self.number(nodes[1])),
        )
        arms = [found.get(n) or as_number(self._unevaluated(nodes[n])) for n in (0, 1)]
        type_ = common_type(arms[0].type, arms[1].type)
        first, *second = (self.c.convert(arm, type_) for arm in found.values())
        return as_number(merged(self.c, condition, first, second[0])) if second else first

    def _named_call(self, name: str, arguments: list[Object]) -> Object:
        plain = name.removeprefix("__builtin_")
        if plain == "nir_const_value_as_float":
            value, bits = arguments[0], as_number(arguments[1]).require_known("a float's size")
            term = as_number(read(self.c, value, (f"u{bits}",))).term
            return Number(DOUBLE, term)
        if plain in LIBRARY:
            types, function = LIBRARY[plain]
            numbers = zip(map(as_number, arguments), types, strict=True)
            return function(self.c, *(self.c.convert(x, t) if t else x for x, t in numbers))
        if plain in ("memset", "memcpy", "frexp", "frexpf", *_OVERFLOWS):
            return self._through_a_pointer(plain, arguments)
        if kind_of(function := self._helper(name, "a call of")) != "FuncDef":
            raise UntranslatableError(f"a call of {name}")
        return self.call(function, arguments)

    def _through_a_pointer(self, name: str, arguments: list[Object]) -> Object:
        c, place = self.c, arguments[0 if name.startswith("mem") else -1]
        if not isinstance(place, Pointer):
            raise UntranslatableError(f"a call of {name} on a pointer that is computed")
        old, source = read(c, self.store[place.cell], place.path), arguments[1]
        if name in _OVERFLOWS:
            a, b = map(as_number, arguments[:2])
            self.put(place, c.binary(_OVERFLOWS[name], c.convert(a, SIZE), c.convert(b, SIZE)))
            return overflows(_OVERFLOWS[name], c, a, b, as_number(old))
        if name.startswith("frexp"):
            x = c.convert(as_number(arguments[0]), Scalar("f", 32 if name == "frexpf" else 64))
            significand, exponent = frexp(widened(x.term, x.term.bits))
            self.put(place, Number(INT, exponent))
            return Number(x.type, significand)
        is_whole = as_number(arguments[2]).known == size_of(old)
        if is_whole and name == "memset" and as_number(source).known == 0:
            self.put(place, zeroed(old))
        elif is_whole and name == "memcpy" and isinstance(source, Pointer):
            self.put(place, reinterpreted(c, as_number(self.load(source)), as_number(old).type))
        else:
            raise UntranslatableError(f"a {name} of part of an object")
        return place
