"""Reading YAML that people typed: each syntax error is put in their terms, then stepped over to find more."""

import re
from itertools import islice
from typing import NamedTuple

from expander.core.syntax.patterns import glob_as_pattern
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.text import printable, quote
from expander.core.syntax.yaml_tree import Tree, YamlSyntaxError, documents

_REPAIR_BUDGET_CHARS = 2_000_000  # each repair parses the text again
_MOST_REPAIRS = 30
_ITEM = re.compile(r"(\s*+(?:- ++|(?:- ++)?[\w.-]++: ++)\[?)(\S.*)")
_LONGEST_RUN_ON = 100
_BARE_KEY = re.compile(r"( *+(?:- ++)?)(\w[\w.-]*+)( ++[^\s:#].*)?")
_GLOB = re.compile(r"(?<![^\s\[,])\*[^\s,\]]*")
_ODD_INDENT = re.compile(r"^[ -]*[\t\u00a0][\s-]*")


class Parsed(NamedTuple):
    """A value that was read with its file, and need not be read again."""

    source: str
    tree: Tree


def read_documents(text: str, problems: Problems, most: int | None = None) -> list[Tree]:
    """Reads YAML and reports its mistakes. Raises InputError at one that cannot be stepped over."""
    lines = text.split("\n")
    repairs_left = min(_MOST_REPAIRS, _REPAIR_BUDGET_CHARS // (len(text) + 1))
    while True:
        try:
            return list(islice(documents("\n".join(lines)), most))
        except YamlSyntaxError as error:
            number, message, repaired = _diagnose(error, lines)
            if repaired is None or repaired == lines[number - 1] or not repairs_left:
                raise InputError(message, number) from None
            problems.error(number, message)
            lines[number - 1] = repaired
            repairs_left -= 1


def read_document(value: str | Parsed, problems: Problems) -> Tree | None:
    """The first document alone, as the autoscaler reads a value."""
    if isinstance(value, Parsed):
        return value.tree
    trees = read_documents(value, problems, most=1)
    if trees and not problems.has_errors and (line := _second_document_line(value)):
        problems.warn(
            line, 'only the first YAML document is read, so this is ignored. Remove the "---" above.'
        )
    return trees[0] if trees else None


def _second_document_line(text: str) -> int | None:
    try:
        later = next(islice(documents(text), 1, 2), None) if "---" in text else None
    except InputError as error:
        return error.line
    return later.line if later and getattr(later, "text", None) != "" else None


def _diagnose(error: YamlSyntaxError, lines: list[str]) -> tuple[int, str, str | None]:
    """The line at fault, what to tell the user, and a stand-in for that line if one is safe."""
    problem = printable(str(error))
    unfinished = any(sign in problem for sign in ("expected ':'", "end of stream", "expected ','"))
    number = min(error.context_line if unfinished else error.line, len(lines))
    line = lines[number - 1]

    if indent := _ODD_INDENT.match(line):
        culprit = "a tab" if "\t" in indent[0] else "a no-break space"
        spaces = indent[0].replace("\t", "  ").replace("\u00a0", " ")
        return number, f"this line is indented with {culprit}. Use spaces.", spaces + line[indent.end() :]
    if line.startswith("```"):
        return number, "this is a Markdown code fence, which is not YAML. Remove the line.", ""
    for suspect in (number, number - 1):  # a key that it spoils runs on into the next line
        if suspect and "\u00a0" in lines[suspect - 1].partition("#")[0]:
            advice = "this line has a no-break space, as pasting from a web page leaves. Retype its spaces."
            return suspect, advice, lines[suspect - 1].replace("\u00a0", " ")
    if (item := _ITEM.fullmatch(line.rstrip())) and (message := _value_mistake(item[2], problem)):
        if (glob := _GLOB.search(item[2])) and _is_in_namespaces(lines, number):
            message = f"YAML takes a leading * for an alias. Put {quote(glob[0])} in single quotes."
        in_a_list = item[1].endswith("[") and _GLOB.search(item[2])
        return number, message, _GLOB.sub("x", line, count=1) if in_a_list else item[1].rstrip("[") + "x"
    if re.match(r"\s*+-[^\s-]", line):
        return number, 'a list item needs a space after its "-".', line.replace("-", "- ", 1)
    if "{{" in line:
        return number, _template_mistake(line.strip()), None
    if lacking := _lacks_a_colon(lines, number):
        return lacking
    if "expected ':'" in problem:
        return number, f'{quote(line.strip())} needs a ":" after it, or a "- " before it.', ""
    if unfinished:
        return number, f"a quote or bracket opened here is not closed properly ({problem}).", None
    return (
        number,
        f"{quote(line.strip())} does not fit here ({problem}). Check its indentation:"
        " keys of one map, and items of one list, must start in the same column.",
        None,
    )


def _lacks_a_colon(lines: list[str], number: int) -> tuple[int, str, str] | None:
    """Finds a key above the line at fault that a colon would mend. Such a key runs on into later lines."""
    for suspect in range(number, max(0, number - _LONGEST_RUN_ON), -1):
        if not (bare := _BARE_KEY.fullmatch(lines[suspect - 1].rstrip())):
            continue
        before, key, value = bare.groups("")
        below = next((line for line in lines[suspect:] if line.strip()), "")
        has_a_block = below.startswith((before + " ", before + "- ")) and "-" not in before
        if not (value or has_a_block):
            continue
        repaired = f"{before}{key}:{value}"
        try:
            list(documents("\n".join([*lines[: suspect - 1], repaired, *lines[suspect:number]])))
        except InputError:
            return None
        return suspect, f'{quote(key)} needs a ":" after it.', repaired
    return None


def _is_in_namespaces(lines: list[str], number: int) -> bool:
    """Whether the line is under `namespaces`, where a glob is right."""
    return "namespaces:" in next((line for line in reversed(lines[:number]) if ":" in line), "")


def _value_mistake(value: str, problem: str) -> str | None:
    value = value.split(" #")[0].rstrip()
    if (glob := _GLOB.search(value)) and ("alias" in problem or "alphabetic" in problem):
        return (
            f"{quote(glob[0])} is a glob, but patterns are regular expressions, and YAML takes a leading * for"
            f" an alias. Write {quote(glob_as_pattern(glob[0]))}."
        )
    if "escape" in problem or "hexdecimal" in problem:
        return f"in double quotes YAML takes a backslash for an escape. Put {printable(value)[:200]} in single quotes."
    if value.startswith("{{"):
        return _template_mistake(value)
    if value[:1] in ("@", "`", "%", "!", "&", "|", ">") and len(value) > 2:
        return f"YAML gives a leading {value[0]} a meaning of its own. Put {quote(value)} in single quotes."
    if re.search(r"\][^\s,\]}]", value) and "," not in value:
        return "YAML takes a leading [ for a list. Put this pattern in single quotes."
    return None


def _template_mistake(text: str) -> str:
    return f"{quote(text)} is a template that was never filled in. Render it first."
