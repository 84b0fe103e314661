"""The flags of docs/reference.md, from the command line's parser."""

import argparse
from collections.abc import Iterator

from kube_vitals import flags

_FLAGS = """## Flags

Defaults are in parentheses. Durations are written `30s`, `5m` or `1h30m`. A list flag may be repeated, or given values
with commas between them. A wrong flag or kubeconfig ends a command with status 2. An unreachable API server does not
end `serve`, which reports it in `kubevitals_input_up`.

`--namespaces` and `--resources.*` do not stop webhook configurations from being read, and `--resources.*` does not
affect leader locks. `--no-collector.informers` hides those metrics, but keeps the watches that finalizers need.
"""


def section() -> str:
    return "\n".join([_FLAGS, *_commands()])


def _commands() -> Iterator[str]:
    """Each flag is listed under the first command that takes it."""
    [commands] = (action for action in flags.parser()._actions if isinstance(action, argparse._SubParsersAction))
    listed = {"help", "version"}
    for name, command in commands.choices.items():
        own = [action for action in command._actions if action.dest not in listed]
        yield f"### `kube-vitals {name}`\n\n{command.description}{_shared(command, listed)}\n"
        yield "".join(f"- `{_usage(action)}`: {str(action.help) % vars(action)}\n" for action in own)
        if name == "serve":
            listed |= {action.dest for action in own}


def _shared(command: argparse.ArgumentParser, listed: set[str]) -> str:
    dests = {action.dest for action in command._actions} & listed
    if "namespaces" in dests:
        return " It also takes the flags of `serve`, except `--web.*`, `--audit.*` and `--owner-labels`."
    return " It also takes `--kubeconfig`, `--context`, `--as` and `--as-group`." * ("context" in dests)


def _usage(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else action.metavar
    return "=".join(map(str, filter(None, [", ".join(action.option_strings), value])))
