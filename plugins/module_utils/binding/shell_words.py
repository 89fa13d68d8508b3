"""Split a command into words as a shell would, and refuse what only a shell could do.

It would otherwise reach the program as arguments, and something else would be proved than what was written. A command
may hold a secret, so a refusal names the kind of thing that it found, and never quotes.
"""

from __future__ import annotations

import re
import shlex

from ..errors import Refusal

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_EXPANSION = re.compile(r"`|\$[\w{(]")
# Inside an FFmpeg graph, a list of pixel formats and the query of a URL, these cannot have been meant for a shell.
_NOT_AN_OPERATOR = re.compile(
    r"(?<=\]);(?=.)|(?<=.);(?=\[)|format=\w[\w=]*(?:\|\w+)+|\?[\w.-]+=[^;&|<>]*(?:&[\w.-]+=[^;&|<>]*)+"
)
_SHELL_ONLY = {
    # No program's name starts with a hyphen, so such a line goes on with the command.
    r"\n\s*[^-\s]": ("a second line", "end each line of one command with a backslash"),
    r"^[A-Za-z_]\w*=": ("a variable before the program", "move it to env"),
    r"^\(|^(cd|export|source|set|exec|ulimit|umask|if|for|while|[.{!])(?![^\s'])": (
        "a shell's own command",
        "start with the program, and use chdir and env",
    ),
    r"(?<!\S)#": ("a comment", "quote the '#' if it is part of an argument"),
    r"(?<!\S)~(?![^\s'/])": ("'~'", "write the folder out"),
}


def split(cmd: str) -> list[str]:
    text = _QUOTED.sub(_for_shlex, cmd.replace("\r\n", "\n")).lstrip()
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = "".join(filter(str.isspace, text)), True, ""
    try:
        words = list(lexer)
    except ValueError as error:
        lack = "no closing quotation" if "quotation" in str(error) else "it ends in a backslash"
        raise Refusal(f"cmd cannot be split into words: {lack}.") from None
    _check(_QUOTED.sub(_blank, text), words)
    return words


def _for_shlex(quoted: re.Match[str]) -> str:
    """shlex joins no lines, and within double quotes it keeps the backslash before a $ or a `."""
    escapes = {"\\\n": "", "\\$": "\"'$'\"", "\\`": "\"'`'\""} if quoted[0][0] == '"' else {"\\\n": ""}
    return (
        quoted[0] if quoted[0][0] == "'" else re.sub(r"(?s)\\.", lambda each: escapes.get(each[0], each[0]), quoted[0])
    )


def _blank(quoted: re.Match[str]) -> str:
    """All that a shell would still do with it is to substitute, within double quotes."""
    return "'`'" if quoted[0][0] == '"' and _EXPANSION.search(re.sub(r"\\.", "", quoted[0])) else "''"


def _check(outline: str, words: list[str]) -> None:
    """The outline is the command with all that is quoted blanked out."""
    found = [advice for pattern, advice in _SHELL_ONLY.items() if re.search(pattern, outline)]
    for before, word in zip(["", *words], outline.split()):
        for bare in word.split("'"):
            operators = re.findall("[;&|<>]", _NOT_AN_OPERATOR.sub("", bare))
            found += [(repr(each), "quote it if it is part of an argument") for each in operators]
        if _EXPANSION.search(word) and not re.fullmatch(r"-[a-z]*c", before):  # After that comes a shell's script.
            found.append(("a substitution with '$' or '`'", "put it in single quotes if it is part of an argument"))
    for what, otherwise in found:
        raise Refusal(f"cmd is never run by a shell, so {what} would not work. Use `sh -c '...'`, or {otherwise}.")
