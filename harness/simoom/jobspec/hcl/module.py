"""The top level of a job file: its variables, its locals and its one job."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simoom.errors import BadInput
from simoom.jobspec.hcl.body import Block, attributes_of, blocks_of
from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.conversion import convert
from simoom.jobspec.hcl.evaluate import Evaluator
from simoom.jobspec.hcl.syntax import Node, parse, parse_expression
from simoom.jobspec.hcl.tokens import Document
from simoom.jobspec.hcl.type_syntax import written_type
from simoom.jobspec.hcl.types import ANY, COLLECTIONS, Type, converts
from simoom.jobspec.hcl.values import Lacking, Unfit, from_plain, type_of
from simoom.jobspec.hcl_in_json import parse_json_values
from simoom.jobspec.json_text import is_json
from simoom.jobspec.source import JobSource
from simoom.suggestions import did_you_mean
from simoom.text_files import read_text

_TOP_LEVEL = ("job", "variable", "variables", "locals")
_VARIABLE_KEYS = ("type", "default", "description", "sensitive", "nullable")
_COMPOUND = (*COLLECTIONS, "tuple", "object")
_LITERAL = re.compile(r'-?\d+(\.\d+)?|true|false|null|".*"|\[.*\]|\{.*\}', re.ASCII | re.DOTALL)


@dataclass(frozen=True)
class _Variable:
    where: str
    default: Node | None
    type: Node | None = None
    validations: tuple[Block, ...] = ()


class Module:
    def __init__(self, source: JobSource, body: Node) -> None:
        self.evaluator = Evaluator(source.folder, {"var": self._variable, "local": self._local})
        self.variables: dict[str, _Variable] = {}
        self._source = source
        self._locals: dict[str, Node] = {}
        self._variable_values: dict[str, Any] = {}
        self._local_values: dict[str, Any] = {}
        self._open_locals: list[str] = []
        self._jobs: list[Block] = []
        for name, node in attributes_of(body).items():
            raise BadInput(f"{node.where}: {name!r} stands outside the job block")
        for block in blocks_of(body, {}, self.evaluator):
            self._declare(block)

    def job(self) -> Block:
        """Gives the variables and locals their values first."""
        if len(self._jobs) != 1:
            start = f"{self._source.name}:{self._source.first_line}"
            where = self._jobs[1].node.where if self._jobs else start
            raise BadInput(f"{where}: a job file holds one job block, not {len(self._jobs)}")
        self._assign_variables()
        for name, variable in self.variables.items():
            for validation in variable.validations:
                self._validate(name, validation)
        for name in self._locals:
            self._local(name)
        return self._jobs[0]

    def _declare(self, block: Block) -> None:
        where, attributes = block.node.where, attributes_of(block.body)
        if block.name not in _TOP_LEVEL:
            hint = did_you_mean(block.name, _TOP_LEVEL)
            raise BadInput(f"{where}: no top-level block is called {block.name!r}{hint}")
        if block.name == "job":
            self._jobs.append(block)
        elif block.name == "locals":
            self._locals |= attributes  # As in Nomad, a later block wins.
        elif block.name == "variables":
            for name, node in attributes.items():
                self._add_variable(name, _Variable(node.where, node))
        elif len(block.labels) != 1:
            raise BadInput(f"{where}: a variable block takes one name")
        else:
            for key in (key for key in attributes if key not in _VARIABLE_KEYS):
                cause = f"a variable has no setting called {key!r}"
                raise BadInput(f"{where}: {cause}{did_you_mean(key, _VARIABLE_KEYS)}")
            rules = tuple(blocks_of(block.body, {}, self.evaluator))
            variable = _Variable(where, attributes.get("default"), attributes.get("type"), rules)
            self._add_variable(block.labels[0], variable)

    def _add_variable(self, name: str, variable: _Variable) -> None:
        if name in self.variables:
            raise BadInput(f"{variable.where}: variable {name!r} is declared twice")
        self.variables[name] = variable

    def _variable(self, name: str) -> Any:
        if name not in self.variables:
            raise self._undeclared("variable", name, self.variables)
        if name not in self._variable_values:
            raise Lacking(f"variable {name!r} has no default, and no value was given")
        return self._variable_values[name]

    def _local(self, name: str) -> Any:
        if name not in self._locals:
            raise self._undeclared("local", name, self._locals)
        if name in self._open_locals:
            cycle = " -> ".join([*self._open_locals[self._open_locals.index(name) :], name])
            raise BadInput(f"{self._locals[name].where}: locals depend on themselves: {cycle}")
        if name not in self._local_values:
            self._open_locals.append(name)
            self._local_values[name] = self.evaluator.attempt(self._locals[name], {})
            self._open_locals.pop()
        return self._local_values[name]

    def _undeclared(self, what: str, name: str, declared: Collection[str]) -> Unfit:
        self.evaluator.budget.spend(2 * len(declared))
        return Unfit(f"no {what} is called {name!r}{did_you_mean(name, declared)}")

    def _assign_variables(self) -> None:
        for name in self._source.variables:
            if name not in self.variables:
                cause = f"the job declares no variable called {name!r}"
                where = self._jobs[0].node.where
                raise BadInput(f"{where}: {cause}{did_you_mean(name, self.variables)}")
        from_files = {
            name: (value, where)
            for path in self._source.var_files
            for name, value, where in self._read_var_file(path)
        }
        for name, variable in self.variables.items():
            try:
                self._assign(name, variable, from_files.get(name))
            except (Unfit, Runaway) as error:
                from_file = name in from_files and name not in self._source.variables
                where = from_files[name][1] if from_file else variable.where
                raise BadInput(f"{where}: variable {name!r}: {error}") from None

    def _assign(self, name: str, variable: _Variable, from_file: tuple[Any, str] | None) -> None:
        value = self.evaluator.attempt(variable.default, {}) if variable.default else None
        walked = self.evaluator.budget.walked
        wanted = written_type(variable.type, True) if variable.type else type_of(walked(value))
        is_free = not variable.type and variable.default is not None and value is None
        if name in self._source.variables:
            value = self._given(name, self._source.variables[name], wanted, is_free)
        elif from_file:
            value = from_file[0]
        elif (text := os.environ.get(f"NOMAD_VAR_{name}")) is not None:
            value = self._given(name, text, wanted, is_free)
        elif not variable.default:
            return
        # A default's type binds less than a declared one: any list may replace a list.
        if not variable.type and _same_kind(given := type_of(walked(value)), wanted):
            wanted = wanted if converts(given, wanted) else ANY
        self._variable_values[name] = convert(walked(value), wanted)

    def _given(self, name: str, value: Any, wanted: Type, is_free: bool) -> Any:
        """As with `nomad job run -var`, text is an expression if a collection is wanted.

        So it is if the variable `is_free` to take any type, having only a null for its default.
        """
        is_expression = isinstance(value, str) and (
            _LITERAL.fullmatch(value) if is_free else wanted.name in _COMPOUND
        )
        if not is_expression:
            return from_plain(self.evaluator.budget.walked(value))
        expression = parse_expression(Document(value, f"the value of variable {name!r}", 1))
        return self.evaluator.value(expression, {})

    def _read_var_file(self, path: Path) -> Iterator[tuple[str, Any, str]]:
        document = Document(read_text(path), str(path), 1)
        body = parse_json_values(document) if is_json(document.text) else parse(document)
        for block in blocks_of(body, {}, self.evaluator):
            raise BadInput(f"{block.node.where}: a variables file holds only `name = value` lines")
        for name, node in attributes_of(body).items():
            yield name, self.evaluator.attempt(node, {}), node.where

    def _validate(self, name: str, validation: Block) -> None:
        rule = attributes_of(validation.body)
        if "condition" in rule and self.evaluator.attempt(rule["condition"], {}) is False:
            message = rule.get("error_message") and self.evaluator.attempt(
                rule["error_message"], {}
            )
            cause = message if isinstance(message, str) else "its validation failed"
            raise BadInput(f"{validation.node.where}: variable {name!r}: {cause}")


def _same_kind(first: Type, second: Type) -> bool:
    names = {first.name, second.name}
    return names <= {"tuple", "list", "set"} or names <= {"object", "map"}
