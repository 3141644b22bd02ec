"""Parse source with tree-sitter, for its definitions and its comments."""

import importlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

# A grammar's package and the function that gives it, with the suffixes that it reads.
_GRAMMARS = {
    "bash.language": ".sh .bash",
    "c.language": ".c",
    "c_sharp.language": ".cs",
    "cpp.language": ".h .cc .cpp .cxx .hh .hpp .hxx .cu",
    "go.language": ".go",
    "java.language": ".java",
    "javascript.language": ".js .jsx .mjs .cjs",
    "kotlin.language": ".kt .kts",
    "php.language_php": ".php",
    "python.language": ".py .pyi",
    "ruby.language": ".rb .rake",
    "rust.language": ".rs",
    "swift.language": ".swift",
    "typescript.language_typescript": ".ts .mts .cts",
    "typescript.language_tsx": ".tsx",
}
_BY_SUFFIX = {suffix: grammar for grammar, suffixes in _GRAMMARS.items() for suffix in suffixes.split()}

# Types of node, across the grammars.
_FUNCTIONS = frozenset(
    """function_definition function_declaration generator_function_declaration function_item function_expression
    method method_definition method_declaration singleton_method constructor_declaration macro_definition
    preproc_function_def arrow_function generator_function lambda func_literal""".split()
)
_TYPES = frozenset(
    """class class_definition class_declaration abstract_class_declaration class_specifier interface_declaration
    enum_declaration enum_item enum_specifier struct_declaration struct_item struct_specifier union_item
    union_specifier record_declaration annotation_type_declaration trait_declaration trait_item protocol_declaration
    object_declaration type_alias_declaration typealias_declaration alias_declaration type_definition type_spec
    type_alias type_item module mod_item internal_module impl_item""".split()
)
_VALUES = frozenset(
    """assignment assignment_expression variable_assignment variable_declarator pair declaration field_declaration
    field_definition public_field_definition property_declaration property_element property_signature method_signature
    function_signature function_signature_item method_elem protocol_function_declaration const_spec var_spec const_item
    const_element static_item enumerator enum_variant enum_constant enum_entry enum_case enum_assignment
    enum_member_declaration preproc_def alias""".split()
)
_NAMED = _FUNCTIONS | _TYPES | _VALUES
_NAME_FIELDS = ("name", "declarator", "left", "key", "property", "attribute")
_UNLABELLED = frozenset({"const_element", "property_declaration", "variable_declaration", "enum_entry"})
_NAME_HOLDERS = ("identifier", "name", "_declarator", "variable_declaration")
_PREAMBLES = ("comment", "decorator", "attribute_item")
_DOCSTRINGS, _QUOTES = ("string", "expression_statement"), (b'"""', b"'''")
_LONGEST_NAME = 120
_DEEPEST_TRAIL = 6


@dataclass(frozen=True, slots=True)
class Definition:
    """A name that source gives to something. Lines are counted from 0."""

    name: str
    line: int
    lines: range
    """All of it, with the comments and decorators above it."""
    trail: tuple[str, ...]
    """Its own name, after those of the definitions around it."""
    is_value: bool
    """A constant, variable, field or mere declaration, as opposed to a function or a type."""


@dataclass
class Parsed:
    """What the parser found in a file. A definition comes before those within it."""

    definitions: list[Definition] = field(default_factory=list)
    comment_lines: set[int] = field(default_factory=set)


def has_grammar(path: str) -> bool:
    return PurePosixPath(path.lower()).suffix in _BY_SUFFIX


def parse(path: str, text: str) -> Parsed:
    """Nothing is found without a grammar. The daemon calls this through `ParserProcess`."""
    found = Parsed()
    if not (grammar := _BY_SUFFIX.get(PurePosixPath(path.lower()).suffix)):
        return found
    source = text.encode()
    tree = Parser(_language(grammar)).parse(source)
    pending: list[tuple[Node, tuple[str, ...], bool, int]] = [(tree.root_node, (), False, 0)]
    while pending:
        parent, trail, in_function, parent_start = pending.pop()
        preamble, taken = range(parent_start, parent.start_point[0]), -1
        for node in parent.named_children:
            kind, first, last = node.type, node.start_point[0], _last_line(node)
            start = preamble.start if preamble.stop >= first else first
            if kind.endswith("comment") or (kind in _DOCSTRINGS and source.startswith(_QUOTES, node.start_byte)):
                found.comment_lines.update(range(first, last + 1))
            if kind.endswith(_PREAMBLES):
                preamble = range(start, last + 1) if first > taken else preamble
                continue
            preamble, taken, inner = range(-1, -1), last, trail
            if kind in _NAMED and (definition := _definition(node, source, range(start, last + 1), trail)):
                if not (definition.is_value and in_function):
                    found.definitions.append(definition)
                inner = trail if definition.is_value else definition.trail
            if last > first or not in_function:
                pending.append((node, inner, in_function or kind in _FUNCTIONS, start))
    return found


@cache
def _language(grammar: str) -> Language:
    package, function = grammar.split(".")
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row if column else max(row - 1, node.start_point[0])


def _definition(node: Node, source: bytes, lines: range, trail: tuple[str, ...]) -> Definition | None:
    kind, field_of = node.type, node.child_by_field_name
    if kind.endswith("_specifier") and not field_of("body"):  # A mere mention, as in `struct stat st`.
        return None
    if not (named := _name_of(field_of("type") if kind == "impl_item" else node)):
        return None
    if not (name := _text(named, source)):
        return None
    value = field_of("value") or field_of("right")
    is_value = kind in _VALUES and not (value and (value.type in _FUNCTIONS or value.type == "class"))
    owner = _text(_owner_of(node, named), source)
    trail = (*trail, *filter(None, [owner]), name)[-_DEEPEST_TRAIL:]
    adds_to_a_type = kind == "impl_item" or (kind in _FUNCTIONS and trail[-2:] == (name, name))  # Or constructs it.
    return Definition("" if adds_to_a_type else name, named.start_point[0], lines, trail, is_value)


def _name_of(node: Node | None) -> Node | None:
    """The identifier at the end of the chain of fields that leads to a name."""
    while node and node.named_child_count:
        following = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
        if not following and node.type == "generic_type":
            following = node.child_by_field_name("type")
        if not following and (node.type in _UNLABELLED or node.type.endswith(("_declarator", "_name", "pattern"))):
            following = next((child for child in node.named_children if child.type.endswith(_NAME_HOLDERS)), None)
        node = following
    return node if node and node.type not in _NAMED else None


def _owner_of(node: Node, named: Node) -> Node | None:
    """The type of a method that is defined outside it, as in Go and C++."""
    if (receiver := node.child_by_field_name("receiver")) and receiver.named_child_count:
        owner = receiver.named_children[0].child_by_field_name("type")
        while owner and owner.named_child_count:
            owner = owner.named_children[0]
        return owner
    return named.parent.child_by_field_name("scope") if node.type == "function_definition" and named.parent else None


def _text(node: Node | None, source: bytes) -> str:
    """Empty unless it is one short word."""
    if not node or node.end_byte - node.start_byte > _LONGEST_NAME:
        return ""
    words = source[node.start_byte : node.end_byte].decode(errors="ignore").split()
    return words[0] if len(words) == 1 else ""
